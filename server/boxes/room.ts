import { setTimeout as sleep } from "node:timers/promises";
import { SandboxError } from "../../tools/errors.ts";
import type { Parts } from "./parts.ts";

/** A driver deletes in the background, and tells nobody when it is done. */
const DELETION = { ms: 10_000, everyMs: 100 };

/** The first of `ids` that together hold more than `bytes`. None if all of them would not do. */
async function enoughOf(ids: string[], bytes: number, bytesOf: (id: string) => Promise<number>) {
  let sum = 0;
  for (const [index, id] of ids.entries()) {
    sum += await bytesOf(id);
    if (sum > bytes) return ids.slice(0, index + 1);
  }
  return [];
}

/** Deletes the disks of boxes that were stopped on purpose, as few as give the machine its reserve back. */
export function makeRoom({ replicas, store, host: { driver }, lifecycle }: Parts, spared: (string | undefined)[]) {
  const shortfall = async () => -(await driver.room()).diskBytes;
  return replicas.lock("boxes room", async () => {
    const bytes = await shortfall();
    if (bytes < 0) return;
    // A box that failed, or that the service stopped, has a reason. Nobody has given its work up.
    const kept = await store.keptUntil(Number.MAX_SAFE_INTEGER);
    const ids = kept.flatMap(({ id, statusReason }) => (statusReason || spared.includes(id) ? [] : id));
    const doomed = await enoughOf(ids, bytes, (id) => driver.diskBytes(id).catch(() => 0));
    for (const id of doomed) await lifecycle.dropDisk(id, "Its disk was deleted to make room.");
    for (const end = Date.now() + DELETION.ms; (await shortfall()) >= 0; await sleep(DELETION.everyMs)) {
      if (doomed.length && Date.now() < end) continue;
      const hint = "Nothing ran. Free some space on it, as by sandbox_stop with purge on boxes that are done.";
      throw new SandboxError("machine_full", "The machine's disk is nearly full.", hint);
    }
  });
}
