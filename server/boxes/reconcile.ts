// Makes the records and the machines agree. Either may be ahead, since a process can die between any two lines.
import type { MachineState } from "../drivers/driver.ts";
import { log } from "../platform/log.ts";
import type { Parts } from "./parts.ts";
import { CUT_SHORT, hasEnded } from "./rules.ts";

const RETRY_MS = 5000;
const STARTS_AGAIN = "The next call starts it again, with its files.";

/** Takes over what an earlier run left, and from then on what other replicas leave. */
export function takeOver(parts: Parts): Promise<void> {
  function again(): void {
    if (parts.stopping.aborted) return;
    reconcile(parts, false).catch((err) => {
      log.error({ err }, "Taking over boxes failed");
      setTimeout(again, RETRY_MS).unref();
    });
  }
  parts.replicas.onLoss(again);
  return reconcile(parts, true);
}

/** It touches only what this replica holds, or nobody did. */
async function reconcile(parts: Parts, isFirst: boolean): Promise<void> {
  const { store, host, pool, replicas, heirs } = parts;
  /** A machine with no box may be one that this replica is just making. */
  const isAbandoned = async (id: string) => (isFirst || !replicas.holds(id)) && replicas.claim(id);

  for (const id of await store.spares()) {
    if (!(await isAbandoned(id))) continue;
    const box = await store.lookUp(id);
    if (!box) await pool.discard(id);
    else await (box.status === "starting" ? giveUp(parts, id) : store.removeSpare(id));
  }
  const boxes = await store.withDisks();
  const own = [];
  for (const box of boxes) {
    // One that is starting here must not boot before all that its start asked for is stored.
    if (await (box.status === "starting" ? isAbandoned(box.id) : replicas.claim(box.id))) own.push(box);
  }
  for (const heir of heirs) await heir(own);

  const machines = await host.driver.list();
  await Promise.all(own.map(({ id }) => inherit(parts, id, machines.get(id) ?? "off")));
  for (const { id } of boxes) machines.delete(id);
  for (const [id, state] of machines) {
    if (state === "off" || !(await isAbandoned(id))) continue;
    const box = await store.lookUp(id);
    // Its disk stays: a disk that no record claims may be the only copy of somebody's work.
    if (!box || hasEnded(box)) await host.driver.stop(id);
  }
}

/** Ends a half-made box, which may lack its egress rules. A retry of its start then makes another. */
export async function giveUp({ store, lifecycle }: Parts, id: string): Promise<void> {
  await store.update(id, { requestId: null });
  await lifecycle.stop(id, 0, CUT_SHORT);
  await store.removeSpare(id);
}

const inherit = ({ store, host, lifecycle }: Parts, id: string, state: MachineState) =>
  lifecycle.steady(id, async (box) => {
    const { status, statusReason, changedAt } = box;
    // A call has got to it first.
    if (lifecycle.isLinked(id)) return;
    if (hasEnded(box)) return state === "off" ? undefined : host.driver.stop(id);
    if (state === "off" && status !== "starting") {
      const since = status === "frozen" ? changedAt : Date.now();
      await store.move(id, "frozen", {
        statusReason: statusReason ?? `Its machine is off. ${STARTS_AGAIN}`,
        changedAt: since,
      });
    } else if (status !== "frozen") lifecycle.adopt(box);
    // The record comes before a freeze, and a box that was paused must not run on.
    else if (state === "running")
      await host.driver.freeze(id).catch((err) => log.error({ err }, `Freezing ${id} failed`));
  });

/** Tells of a machine that ended by itself. A call may have started it again already. */
export async function mourn({ store, lifecycle, replicas }: Parts, id: string, reason: string): Promise<void> {
  if (!replicas.holds(id) || !(await store.lookUp(id))) return;
  await lifecycle.steady(id, async ({ status }) => {
    if (status !== "ready") return;
    await store.addStep(id, "restart", { summary: reason, ok: false });
    if (!lifecycle.isLinked(id)) await store.move(id, "frozen", { statusReason: `${reason} ${STARTS_AGAIN}` });
  });
}
