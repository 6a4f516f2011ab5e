// What is kept of runs: long patches, the last disks, and the last results.
import { sendPath } from "../../boxd/protocol/files.ts";
import { RUNS_KEPT, type RunResult } from "../../tools/schedules.ts";
import type { Call } from "../platform/call.ts";
import { DAY_MS } from "../platform/time.ts";
import type { Parts, Result } from "./parts.ts";
import type { Run } from "./tables.ts";

const PATCH = {
  name: "changes.patch",
  maxBytes: 64 * 2 ** 20,
  keepMs: 366 * DAY_MS,
  room: "schedules' patches",
} as const;

/** Resolves to its `patchId`. */
export async function savePatch({ boxes, downloads }: Parts, boxId: string, path: string): Promise<string> {
  return boxes.use(await boxes.get(boxId), async ({ link, accountId }) => {
    const { bytes } = await link.open(sendPath, { path, as: "download" });
    return (await downloads.save({ origin: "", caller: { accountId } }, { ...PATCH, content: bytes })).id;
  });
}

export function resultOf({ downloads }: Parts, run: Run, call: Call): RunResult {
  const { patchId: id, ...result }: Result = JSON.parse(run.result);
  return { ...result, patchUrl: id && downloads.urlOf(call, { id, name: PATCH.name }).url };
}

/** Deletes the runs that have ended, but for the newest `kept`. */
export async function prune({ db, downloads }: Parts, scheduleId: string, kept = RUNS_KEPT): Promise<void> {
  const newest = db.selectFrom("scheduleRuns").select("id").where("scheduleId", "=", scheduleId);
  const closed = db.deleteFrom("scheduleRuns").where("scheduleId", "=", scheduleId).where("occupies", "is", null);
  const older = closed.where("id", "not in", newest.orderBy("dueAt", "desc").limit(kept));
  for (const { result } of await older.returning("result").execute()) {
    const { patchId }: Result = JSON.parse(result);
    if (patchId) await downloads.discard(patchId);
  }
}

/** A frequent schedule must not fill the machine with disks. One that somebody has restored since is theirs. */
export async function dropOldDisks({ db, boxes }: Parts, scheduleId: string, kept: number): Promise<void> {
  const runs = db.selectFrom("scheduleRuns").select(["id", "boxId", "keptUntil"]).where("scheduleId", "=", scheduleId);
  const withDisks = await runs.where("keptUntil", "is not", null).orderBy("createdAt", "desc").execute();
  for (const { id, boxId, keptUntil } of withDisks.slice(kept)) {
    const box = await boxes.get(`${boxId}`);
    if (box.keptUntil === keptUntil) await boxes.dropDisk(box.id, "A later run of its schedule took its place.");
    await db.updateTable("scheduleRuns").set({ keptUntil: null }).where("id", "=", id).execute();
  }
}
