// What happens to boxes while nobody calls: freezing and expiry.
import type { Driver } from "../drivers/driver.ts";
import type { Database } from "../platform/database.ts";
import { log } from "../platform/log.ts";
import { repeat } from "../platform/time.ts";
import type { Parts } from "./parts.ts";
import { giveUp } from "./reconcile.ts";
import { type CpuSample, CUT_SHORT, isBusy, KEEP_AFTER_NEGLECT_MS } from "./rules.ts";
import { createBoxStore } from "./store.ts";
import type { BoxRow } from "./tables.ts";

/** Far longer than a start takes to store what it was asked for. */
const ABANDONED_MS = 15_000;

export function keepUp(parts: Parts): void {
  const { settings, stopping, store, lifecycle, extensions, replicas } = parts;
  const [idleMs, neglectMs] = [settings.idleSec * 1000, settings.stopAfterSec * 1000];
  let samples = new Map<string, CpuSample>();

  async function freezeIfIdle(box: BoxRow, earlier: CpuSample | undefined): Promise<void> {
    const { id } = box;
    if (lifecycle.isInUse(id)) return;
    if (!lifecycle.linkIfAwake(id)) return lifecycle.adopt(box);
    const seen = await lifecycle.glance(id);
    if (!seen) return;
    const sample = { at: Date.now(), cpuSec: seen.cpuSec };
    samples.set(id, sample);
    if (seen.foreground || (earlier && isBusy(earlier, sample))) await store.update(id, { lastUsedAt: sample.at });
    else if (earlier) await lifecycle.freeze(id, seen, ({ lastUsedAt }) => Date.now() - lastUsedAt >= idleMs);
  }

  async function stopIfNeglected(box: BoxRow): Promise<void> {
    const isWanted = ({ status, changedAt }: BoxRow) => status !== "frozen" || Date.now() - changedAt < neglectMs;
    if ((await extensions.ask((extension) => extension.isAwaited?.(box))).includes(true)) return;
    await lifecycle.stop(box.id, KEEP_AFTER_NEGLECT_MS, "Nobody used it for too long.", isWanted);
  }

  /** Its start failed, as on a full disk, and could not clear up. It would run, and hold a seat, for good. */
  async function settleStart(box: BoxRow): Promise<void> {
    if (lifecycle.isInUse(box.id)) return;
    if ((await store.spares()).includes(box.id)) await giveUp(parts, box.id);
    else lifecycle.adopt(box);
  }

  repeat("Looking after boxes", Math.min(idleMs / 8, 15_000), stopping, async () => {
    const earlier = samples;
    samples = new Map();
    const isOwn = ({ id }: BoxRow) => replicas.holds(id);
    const now = Date.now();
    // Sampling starts halfway to the limit, so that there are two samples to compare when it is reached.
    const due = await store.leftAlone({
      starting: now - ABANDONED_MS,
      ready: now - idleMs / 2,
      frozen: now - neglectMs,
    });
    const expired = (await store.keptUntil(now)).filter(isOwn);
    const tend = (box: BoxRow) => {
      if (box.status === "starting") return settleStart(box);
      return box.status === "ready" ? freezeIfIdle(box, earlier.get(box.id)) : stopIfNeglected(box);
    };
    const outcomes = await Promise.allSettled([
      ...due.filter(isOwn).map(tend),
      ...expired.map((box) => lifecycle.dropDisk(box.id, box.statusReason ?? undefined)),
    ]);
    for (const outcome of outcomes)
      if (outcome.status === "rejected") log.error({ err: outcome.reason }, "Upkeep failed");
  });
}

/** For when no service runs. Resolves to the number of boxes that it stopped. */
export async function stopAllBoxes(db: Database, driver: Driver): Promise<number> {
  const store = createBoxStore(db);
  const machines = await driver.list();
  // A database that was lost must not keep machines running.
  const hasRecords = (await db.introspection.getTables()).some(({ name }) => name === "boxes");
  const [live, spares] = hasRecords ? [await store.live(), await store.spares()] : [[], []];
  const changes = { statusReason: "The service was taken down.", keptUntil: Date.now() + KEEP_AFTER_NEGLECT_MS };
  const isSpare = (id: string) =>
    spares.includes(id) && !live.some((box) => box.id === id && box.status !== "starting");
  const halfMade = { statusReason: CUT_SHORT, requestId: null };
  for (const { id } of live) await store.move(id, "stopped", isSpare(id) ? halfMade : changes);
  await Promise.all([...machines.keys()].map((id) => (isSpare(id) ? driver.purge(id) : driver.stop(id))));
  for (const id of spares) await store.removeSpare(id);
  await driver.close();
  return live.length;
}
