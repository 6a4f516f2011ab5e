import { SandboxError } from "../../tools/errors.ts";
import type { Boxes, Inheritance } from "../boxes/index.ts";
import { endedError, hasEnded } from "../boxes/index.ts";
import type { Driver } from "../drivers/driver.ts";
import type { Box } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { newId } from "../platform/ids.ts";
import { HOUR_MS, inBackground } from "../platform/time.ts";
import type { SnapshotRow, SnapshotTables } from "./tables.ts";

const SNAPSHOT_PREFIX = "snap-";
const MAX_SNAPSHOTS = 100;
/** Times --box-disk-gib, for an account's snapshots together, and for a disk with all that it inherited. */
const MAX_DISKS = 5;
/** Far longer than any copy takes. */
const ABANDONED_MS = 6 * HOUR_MS;

export const inheritanceIn = ({ inheritance }: SnapshotRow): Inheritance => JSON.parse(inheritance);

export function requireDisk(box: Box): void {
  if (hasEnded(box) && !box.keptUntil) throw endedError(box);
}

/** Keeps the records and the driver's snapshots in step. The record comes first and goes last, so none is orphaned. */
export function createSnapshotStore({ replicas, settings, ...context }: Context, boxes: Boxes, driver: Driver) {
  const db = context.db.withTables<SnapshotTables>();
  const maxGib = MAX_DISKS * settings.boxDiskGib;
  const keptBy = (accountId: string) =>
    db.selectFrom("snapshots").selectAll().where("accountId", "=", accountId).where("dueAt", "is", null);
  const update = (id: string, changes: Partial<SnapshotRow>) =>
    db.updateTable("snapshots").set(changes).where("id", "=", id).execute();

  const copyDisk = replicas.atHolder("snapshots save", (boxId, snapshotId: string) =>
    boxes.steady(boxId, async (box) => {
      requireDisk(box);
      return driver.snapshot(boxId, snapshotId);
    }),
  );

  async function discard(id: string): Promise<void> {
    await driver.deleteSnapshot(id);
    await db.deleteFrom("snapshots").where("id", "=", id).execute();
  }

  /** One that nobody is shown, for the caller to keep or discard. */
  async function take(box: Box, name: string | null = null): Promise<SnapshotRow> {
    // Its disk may not be there yet.
    if (box.status === "starting") await boxes.use(box, async () => {});
    const [id, createdAt] = [newId(SNAPSHOT_PREFIX), Date.now()];
    const inheritance = JSON.stringify(await boxes.inheritanceOf(box));
    const dueAt = createdAt + ABANDONED_MS;
    const row = { id, accountId: box.accountId, boxId: box.id, name, inheritance, bytes: 0, createdAt, dueAt };
    await db.insertInto("snapshots").values(row).execute();
    try {
      const bytes = await copyDisk(box.id, id);
      if (bytes <= maxGib * 2 ** 30) return { ...row, bytes };
      // Else a line of forks, each within its own limit, could fill the machine.
      const message = `This box's disk, with all that it inherited, is over the limit of ${maxGib} GiB for a copy.`;
      throw new SandboxError("over_limit", message, "Nothing was saved. Start a new box, and sync what it needs.");
    } catch (error) {
      inBackground("Discarding half a snapshot", discard(id));
      throw error;
    }
  }

  replicas.repeat("Clearing away unfinished snapshots", HOUR_MS, async () => {
    const due = await db.selectFrom("snapshots").select("id").where("dueAt", "<=", Date.now()).execute();
    for (const { id } of due) await discard(id);
  });

  async function requireRoom(accountId: string, moreBytes = 0): Promise<void> {
    const kept = await keptBy(accountId).clearSelect().select("bytes").execute();
    const isTooLarge = kept.reduce((sum, { bytes }) => sum + bytes, moreBytes) > maxGib * 2 ** 30;
    if (kept.length < MAX_SNAPSHOTS && !isTooLarge) return;
    const message = `An account's limit is ${isTooLarge ? `${maxGib} GiB of` : MAX_SNAPSHOTS} snapshots.`;
    throw new SandboxError("over_limit", message, 'Delete some with sandbox_snapshot {action: "delete"}.');
  }

  return {
    take,
    discard,

    async save(box: Box, name?: string): Promise<SnapshotRow> {
      await requireRoom(box.accountId);
      const row = await take(box, name);
      await replicas.lock(`snapshots ${box.accountId}`, async () => {
        await requireRoom(box.accountId, row.bytes).catch((error) => discard(row.id).then(() => Promise.reject(error)));
        await update(row.id, { bytes: row.bytes, dueAt: null });
      });
      return row;
    },

    /** Another account's is as absent as one that never was. */
    async find(accountId: string, id: string): Promise<SnapshotRow> {
      const row = await keptBy(accountId).where("id", "=", id).executeTakeFirst();
      if (row) return row;
      const hint = 'Find its snapshotId with sandbox_snapshot {action: "list"}.';
      throw new SandboxError("not_found", `There is no snapshot ${id}.`, hint);
    },

    list(accountId: string, boxId?: string): Promise<SnapshotRow[]> {
      const query = keptBy(accountId).orderBy("createdAt", "desc");
      return (boxId ? query.where("boxId", "=", boxId) : query).execute();
    },

    async delete({ id }: SnapshotRow): Promise<void> {
      await update(id, { dueAt: Date.now() });
      await discard(id);
    },
  };
}

export type SnapshotStore = ReturnType<typeof createSnapshotStore>;
