// Holds the service's records against the ledger. They are read from its database, since tools show only the newest.
import { copyFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { BoxTables } from "../../server/boxes/tables.ts";
import type { NoteTables } from "../../server/notes/tables.ts";
import { openSqlite } from "../../server/platform/database.ts";
import type { World } from "./world.ts";

/** The service may hand a note over just after the adapter that asked for it has died. */
const AFTERMATH_MS = 2000;

/** A copy, once the service is down: libsql would keep the soak's disk open past its unmount. */
export function copyRecords({ service, scratch }: World) {
  for (const name of readdirSync(service.data).filter((file) => file.startsWith("service.db")))
    copyFileSync(join(service.data, name), join(scratch, name));
  return openSqlite(join(scratch, "service.db")).withTables<BoxTables & NoteTables>();
}

export type Records = ReturnType<typeof copyRecords>;

export async function judgeRecords({ ledger }: World, db: Records): Promise<void> {
  for (const { id, steps } of ledger.boxes) {
    const rows = await db.selectFrom("steps").select("summary").where("boxId", "=", id).execute();
    for (const step of steps) {
      const index = rows.findIndex(({ summary }) => summary.includes(step));
      if (index < 0) ledger.violate("step lost", `${id} ${step}`);
      else rows.splice(index, 1);
    }
    ledger.count("checked steps", steps.length);
  }

  for (const text of ledger.notes) {
    const rows = await db.selectFrom("notes").select("deliveredAt").where("text", "=", text).execute();
    const at = rows[0]?.deliveredAt ?? 0;
    const diedWithAdapter = ledger.adapterDeaths.some(
      ({ agent, from, to }) => text.startsWith(`${agent}-`) && from <= at && at <= to + AFTERMATH_MS,
    );
    if (diedWithAdapter && !ledger.heard.has(text)) ledger.count("notes that died with an adapter");
    if (rows.length !== 1) ledger.violate(rows.length ? "note stored twice" : "note lost", text);
    else if (!ledger.heard.has(text) && !diedWithAdapter)
      ledger.violate("note not delivered", `${text}${at ? ", though it is marked so" : ""}`);
    ledger.count("checked notes");
  }

  // Every box that was acknowledged has been purged by now.
  const withDisks = db.selectFrom("boxes").where((box) => box("status", "<>", "stopped").or("keptUntil", ">", 0));
  for (const { id, name } of await withDisks.selectAll().execute()) ledger.violate("stray box", `${id}, named ${name}`);
}
