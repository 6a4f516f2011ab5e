import { SandboxError } from "../../tools/errors.ts";
import type { Context } from "../platform/context.ts";
import { newId } from "../platform/ids.ts";
import { boxChanged, inboxChanged } from "../platform/news.ts";
import { DAY_MS } from "../platform/time.ts";
import type { Round, RoundRow } from "./round.ts";

export type NewRound = Pick<Round, "accountId" | "boxId" | "conversationId" | "kind" | "what" | "subject"> &
  Partial<Pick<Round, "target" | "path" | "pictureId">>;

/** Notified when a round is answered or closed, or its link is revoked. */
export const reviewTopic = (roundId: string): string => `review:${roundId}`;
/** The same, for any round of an account. */
export const anyReviewTopic = (accountId: string): string => `reviews:${accountId}`;

const MAX_WAITING_SHOWN = 1000;
const SETTLED_SHOWN = 10;

const roundOf = (row: RoundRow): Round => ({ ...row, target: JSON.parse(row.target) });

export function createRoundStore({ topics, ...context }: Context, onBegin: (round: Round) => Promise<unknown>) {
  const db = context.db.withTables<{ rounds: RoundRow }>();
  const rounds = db.selectFrom("rounds").selectAll();
  const open = rounds.where("status", "=", "open");
  const all = async (query: typeof rounds) => (await query.execute()).map(roundOf);

  function announce({ id, accountId, boxId }: RoundRow): void {
    topics.notify(reviewTopic(id));
    topics.notify(anyReviewTopic(accountId));
    inboxChanged(topics, accountId);
    if (boxId) boxChanged(topics, boxId);
  }

  /** With `from`, only a round of such a status changes. */
  async function update(id: string, changes: Partial<Omit<Round, "target">>, from?: Round["status"][]): Promise<void> {
    const query = db.updateTable("rounds").set(changes).where("id", "=", id);
    const changed = await (from ? query.where("status", "in", from) : query).returningAll().executeTakeFirst();
    if (changed) announce(changed);
  }

  const openOn = (accountId: string, subject: string) =>
    all(open.where("accountId", "=", accountId).where("subject", "=", subject));

  return {
    update,
    openOn,

    /** Its id serves as a token too. It then stands in the token's place, so that no page learns the real one. */
    async byToken(token: string): Promise<Round | undefined> {
      const [round] = await all(rounds.where((eb) => eb.or([eb("token", "=", token), eb("id", "=", token)])));
      return round && { ...round, token };
    },

    /** Those of these rounds that are on one subject, whatever has become of them. */
    onSubjectAmong: (subject: string, ids: string[]) =>
      all(rounds.where("subject", "=", subject).where("id", "in", ["", ...ids])),

    ofBox: (boxId: string, limit: number) =>
      all(rounds.where("boxId", "=", boxId).orderBy("createdAt", "desc").limit(limit)),
    /** A design only shows on a box, and outlives it. */
    openOnBox: (boxId: string) => all(open.where("boxId", "=", boxId).where("kind", "<>", "design")),
    openSince: (accountId: string, time: number) =>
      all(open.where("accountId", "=", accountId).where("createdAt", ">=", time)),
    openAmong: (accountId: string, ids: string[]) =>
      all(open.where("accountId", "=", accountId).where("id", "in", ["", ...ids])),

    async find(accountId: string, id: string): Promise<Round> {
      const [round] = await all(rounds.where("id", "=", id).where("accountId", "=", accountId));
      if (round) return round;
      throw new SandboxError("not_found", `There is no review ${id}.`, "Use the reviewId of an earlier result.");
    },

    async forInbox(accountId: string): Promise<Round[]> {
      const newest = rounds.where("accountId", "=", accountId).orderBy("createdAt", "desc");
      const waiting = await all(newest.where("status", "=", "open").limit(MAX_WAITING_SHOWN));
      return [...waiting, ...(await all(newest.where("status", "in", ["report", "done"]).limit(SETTLED_SHOWN)))];
    },

    /** Tells those who wait for a subject's rounds, or show them, once `work` has deleted them. */
    async whileDeleting(accountId: string, subject: string, work: () => Promise<void>): Promise<void> {
      const doomed = await rounds.where("accountId", "=", accountId).where("subject", "=", subject).execute();
      await work();
      for (const row of doomed) announce(row);
    },

    /** Opens a round, in the place of any on the same subject. */
    async begin({ target = null, path = "/", pictureId = null, ...given }: NewRound): Promise<Round> {
      const older = await openOn(given.accountId, given.subject);
      const createdAt = Date.now();
      const row: RoundRow = {
        ...given,
        id: newId(given.kind === "design" ? "dsn_" : "rev_"),
        target: JSON.stringify(target),
        path,
        token: newId("", 32),
        sharedUntil: createdAt + DAY_MS,
        status: "open",
        reportId: null,
        warning: null,
        pictureId,
        createdAt,
      };
      await db.insertInto("rounds").values(row).execute();
      announce(row);
      await onBegin(roundOf(row));
      for (const { id } of older) await update(id, { status: "closed" }, ["open"]);
      return roundOf(row);
    },
  };
}

export type RoundStore = ReturnType<typeof createRoundStore>;
