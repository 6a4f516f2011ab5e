// Deletes the history that is past --history-days. What has a shorter life is its own feature's to delete.
import { setImmediate as breathe } from "node:timers/promises";
import type { Audit } from "../audit/index.ts";
import type { Context } from "../platform/context.ts";
import { DAY_MS, HOUR_MS, iso } from "../platform/time.ts";
import { forgetBoxes } from "./boxes.ts";
import { forgetDesign, forgetDesignVersions } from "./designs.ts";
import type { HistoryDb, HistoryTables } from "./tables.ts";

async function forgetRecords(db: HistoryDb, before: number): Promise<void> {
  const month = iso(before).slice(0, "YYYY-MM".length);
  for (const table of ["boxUsage", "accountUsage"] as const)
    await db.deleteFrom(table).where("month", "<", month).execute();
  await db
    .deleteFrom("feedback")
    .where("sequence", "<", before * 1000)
    .execute();
  await db.deleteFrom("invitations").where("expiresAt", "<", before).execute();
  const removed = db.selectFrom("members").select("id").where("removedAt", "<", before);
  for (const table of ["passwords", "passkeys"] as const)
    await db.deleteFrom(table).where("memberId", "in", removed).execute();
}

export function enforceHistory({ blobs, replicas, settings, stopping, ...context }: Context, audit: Audit) {
  const db = context.db.withTables<HistoryTables>();

  /** Each batch is small, since SQLite holds up every call while it works. */
  async function untilDone(batch: () => Promise<number>): Promise<void> {
    while (!stopping.aborted && (await batch()) > 0) await breathe();
  }

  const sweeps: Record<string, (before: number) => Promise<void>> = {
    boxes: (before) => untilDone(() => forgetBoxes(db, before)),
    designs: (before) => untilDone(() => forgetDesignVersions(db, blobs, before)),
    records: (before) => forgetRecords(db, before),
    async "audit entries"(before) {
      for (const { id } of await db.selectFrom("accounts").select("id").execute())
        await untilDone(() => audit.prune(id, before));
    },
  };
  for (const [what, sweep] of Object.entries(sweeps)) {
    replicas.repeat(`Forgetting ${what} past the history`, HOUR_MS, async () => {
      await context.listening;
      await sweep(Date.now() - settings.historyDays * DAY_MS);
    });
  }
  return { forgetDesign: (designId: string) => forgetDesign(db, blobs, designId) };
}
