import { sql } from "kysely";
import type { Step } from "../../tools/define.ts";
import { SandboxError } from "../../tools/errors.ts";
import { compiledOnce, type Database } from "../platform/database.ts";
import { nextSequence } from "../platform/ids.ts";
import { iso } from "../platform/time.ts";
import { mayFollow, type StoredStatus } from "./rules.ts";
import { type BoxRow, type BoxTables, hasDisk, notStopped } from "./tables.ts";

const PAGE_SIZE = 50;
const STEPS_SHOWN = 30;
const MAX_SUMMARY_LENGTH = 300;

const stepOf = ({ sequence, kind, summary, note, ok }: BoxTables["steps"]) => ({
  at: iso(sequence / 1000),
  kind,
  summary,
  note: note ?? undefined,
  ok: ok === 1,
});

export function createBoxStore(database: Database, onMove?: (box: BoxRow) => Promise<unknown>) {
  const db = database.withTables<BoxTables>();
  const boxes = db.selectFrom("boxes").selectAll();
  const withDisks = boxes.where(hasDisk);
  const byId = compiledOnce(({ id }: { id: string }) => boxes.where("id", "=", id));
  const setUsed = compiledOnce(({ id, lastUsedAt }: Pick<BoxRow, "id" | "lastUsedAt">) =>
    db.updateTable("boxes").set({ lastUsedAt }).where("id", "=", id),
  );
  const insertStep = compiledOnce(({ boxId, sequence, kind, summary, note, ok }: BoxTables["steps"]) =>
    db.insertInto("steps").values({ boxId, sequence, kind, summary, note, ok }),
  );
  const lookUp = async (id: string): Promise<BoxRow | undefined> => (await byId(db, { id })).rows[0];

  return {
    lookUp,

    async get(id: string): Promise<BoxRow> {
      const box = await lookUp(id);
      if (box) return box;
      throw new Error(`Box ${id} is not on record.`);
    },

    /** Another account's box is as absent as one that never was. */
    async find(accountId: string, id: string): Promise<BoxRow> {
      const box = await lookUp(id);
      if (box?.accountId === accountId) return box;
      throw new SandboxError("not_found", `There is no box ${id.slice(0, 64)}.`, "Find its id with sandbox_list.");
    },

    byRequest: (accountId: string, requestId: string) =>
      boxes.where("accountId", "=", accountId).where("requestId", "=", requestId).executeTakeFirst(),

    live: () => boxes.where(notStopped).where("status", "<>", "failed").execute(),

    /** The boxes that are in one of these statuses, and have been left alone since its time. */
    leftAlone: (since: Record<"starting" | "ready" | "frozen", number>) =>
      boxes
        .where(notStopped)
        .where((box) =>
          box.or([
            box("status", "=", "starting").and("changedAt", "<=", since.starting),
            box("status", "=", "ready").and("lastUsedAt", "<=", since.ready),
            box("status", "=", "frozen").and("changedAt", "<=", since.frozen),
          ]),
        )
        .execute(),

    withDisks: () => withDisks.execute(),

    /** The most recently used, of all the account's or of those among `ids`. */
    withDisksIn(accountId: string, limit: number, ids?: string[]) {
      const query = withDisks.where("accountId", "=", accountId).orderBy("lastUsedAt", "desc").limit(limit);
      return (ids ? query.where("id", "in", ids) : query).execute();
    },

    async countLive(accountId?: string): Promise<number> {
      let query = db.selectFrom("boxes").select(db.fn.countAll().as("count")).where(notStopped);
      if (accountId) query = query.where("accountId", "=", accountId);
      return Number((await query.executeTakeFirstOrThrow()).count);
    },

    /** Stopped and failed boxes whose disk is kept until `time` at most, the soonest to go first. */
    keptUntil: (time: number) => boxes.where("keptUntil", "<=", time).orderBy("keptUntil").limit(100).execute(),

    async page(accountId: string, all: boolean, cursor: string | undefined) {
      let query = boxes.where("accountId", "=", accountId);
      if (!all) query = query.where(notStopped);
      if (cursor) {
        const [, usedAt, id] = /^(\d{1,15}):(.+)$/.exec(cursor) ?? [];
        if (!id) throw new SandboxError("invalid_argument", "cursor: not one that sandbox_list gave.");
        query = query.where((eb) => eb(eb.refTuple("lastUsedAt", "id"), "<", eb.tuple(Number(usedAt), id)));
      }
      const rows = await query
        .orderBy("lastUsedAt", "desc")
        .orderBy("id", "desc")
        .limit(PAGE_SIZE + 1)
        .execute();
      const last = rows.length > PAGE_SIZE ? rows[PAGE_SIZE - 1] : undefined;
      return { rows: rows.slice(0, PAGE_SIZE), nextCursor: last && `${last.lastUsedAt}:${last.id}` };
    },

    insert: (box: BoxRow) => db.insertInto("boxes").values(box).execute(),

    update: (id: string, changes: Partial<BoxRow>) =>
      db.updateTable("boxes").set(changes).where("id", "=", id).execute(),

    markUsed: (id: string) => setUsed(db, { id, lastUsedAt: Date.now() }),

    /** Resolves to the box as it then is, or to nothing when its status does not allow the move. */
    async move(id: string, status: StoredStatus, changes: Partial<BoxRow> = {}) {
      const box = await db
        .updateTable("boxes")
        .set({ status, statusReason: null, changedAt: Date.now(), frozenActivity: null, keptUntil: null, ...changes })
        .where("id", "=", id)
        .where("status", "in", mayFollow[status])
        .returningAll()
        .executeTakeFirst();
      if (box) await onMove?.(box);
      return box;
    },

    addStep: (boxId: string, kind: string, { summary, ok }: Step, note?: string) =>
      insertStep(db, {
        boxId,
        sequence: nextSequence(),
        kind,
        summary: summary.length > MAX_SUMMARY_LENGTH ? `${summary.slice(0, MAX_SUMMARY_LENGTH)}…` : summary,
        note: note ?? null,
        ok: Number(ok),
      }),

    async lastSteps(boxId: string, limit = STEPS_SHOWN) {
      const query = db.selectFrom("steps").selectAll().where("boxId", "=", boxId);
      return (await query.orderBy("sequence", "desc").limit(limit).execute()).reverse().map(stepOf);
    },

    async lastStepOfEach(ids: string[]) {
      const last = sql<number>`(select max(sequence) from steps where "boxId" = boxes.id)`;
      const rows = await db
        .selectFrom("boxes")
        .innerJoin("steps", (join) => join.onRef("steps.boxId", "=", "boxes.id").on("steps.sequence", "=", last))
        .selectAll("steps")
        .where("boxes.id", "in", ids)
        .execute();
      return new Map(rows.map((row) => [row.boxId, stepOf(row)]));
    },

    addSpare: (id: string) => db.insertInto("spares").values({ id }).execute(),
    removeSpare: (id: string) => db.deleteFrom("spares").where("id", "=", id).execute(),
    spares: async () => (await db.selectFrom("spares").select("id").execute()).map(({ id }) => id),
  };
}

export type BoxStore = ReturnType<typeof createBoxStore>;
