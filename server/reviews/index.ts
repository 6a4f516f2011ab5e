// An agent asks a person to look (asking, waiting). The person comes by a link (link/) and sends a report (report/),
// whose words reach the agent as notes.
import type { Card } from "../../tools/app.ts";
import { thumbnailUrlOf } from "../app/index.ts";
import type { Call, Caller, Handlers } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { Extensions } from "../platform/extensions.ts";
import { guardedBy } from "../platform/guard.ts";
import { iso } from "../platform/time.ts";
import { createOverlay } from "./link/overlay.ts";
import { pageRouter } from "./link/pages.ts";
import { createPeople } from "./link/people.ts";
import type { Dependencies, Parts } from "./parts.ts";
import { createReading } from "./report/reading.ts";
import { sendingHandler } from "./report/sending.ts";
import { createReportStore, reportMigrations } from "./report/store.ts";
import { createTranscripts } from "./report/transcripts.ts";
import { isOpenToGuests, pageOfRound, type Round, roundMigrations } from "./round.ts";
import { createRoundStore } from "./store.ts";
import { waitingHandlers } from "./waiting.ts";

export { pageOfRound, type Round };
export const reviewMigrations = { ...roundMigrations, ...reportMigrations };

const cardOf = (round: Round, caller: Caller): Card => ({
  id: round.id,
  kind: round.kind === "design" ? "design" : "review",
  isWaiting: round.status === "open",
  title: round.what,
  detail: round.path === "/" ? undefined : round.path,
  warning: round.warning ?? undefined,
  href: pageOfRound(round, caller),
  pictureUrl: round.pictureId ? thumbnailUrlOf(round.pictureId) : undefined,
  boxId: round.boxId ?? undefined,
  sharedUntil: isOpenToGuests(round) ? iso(round.sharedUntil) : undefined,
  at: iso(round.createdAt),
});

export function createReviews(context: Context, dependencies: Dependencies) {
  const { app, boxes, notes } = dependencies;
  const extensions = new Extensions<{ opened(round: Round): Promise<void> }>();
  const rounds = createRoundStore(context, (round) => extensions.ask(({ opened }) => opened(round)));
  const parts: Parts = { ...context, ...dependencies, rounds, reports: createReportStore(context.db) };
  const people = createPeople(parts);
  const overlay = createOverlay(parts, people);
  const transcripts = createTranscripts(parts);
  const reading = createReading(parts, transcripts);
  const send = sendingHandler(parts, people, overlay, transcripts);

  const handlers: Handlers<"sandbox_review" | "sandbox_report" | "review_watch" | "review_revoke"> = {
    ...waitingHandlers(parts, reading),
    sandbox_report: reading.sandbox_report,
    async review_revoke({ reviewId }, { caller }) {
      await rounds.update((await rounds.find(caller.accountId, reviewId)).id, { sharedUntil: 0 });
      return { ok: true };
    },
  };

  boxes.extend({
    isAwaited: async ({ id }) => (await rounds.openOnBox(id)).length > 0,
    async stopped({ id }) {
      const closedReviews = (await rounds.openOnBox(id)).map((round) => round.id);
      for (const roundId of closedReviews) await rounds.update(roundId, { status: "closed" }, ["open"]);
      return closedReviews.length ? { closedReviews } : {};
    },
  });

  app.extend({
    cards: async ({ caller }) => (await rounds.forInbox(caller.accountId)).map((round) => cardOf(round, caller)),
    async timeline({ id }, limit, call) {
      const cards = (await rounds.ofBox(id, limit)).map((round) => cardOf(round, call.caller));
      const asked = cards.map(({ at, kind, title, href }) => ({ at, kind, summary: title, href }));
      return [...asked, ...(await reading.timelineOf(id, limit, call))];
    },
  });

  return {
    handlers,
    router: pageRouter(parts, people, overlay).put("/r/:token/reports/:reportId", guardedBy("signature"), send),
    extend: extensions.add,
    find: rounds.find,
    whileDeleting: rounds.whileDeleting,
    admit: people.admit,
    begin: rounds.begin,
    openSince: rounds.openSince,

    /** The unread answers on a subject, for a conversation that goes on with it and that they could not find. */
    async takeAnswersOn(subject: string, call: Call) {
      const answered = await rounds.onSubjectAmong(subject, await notes.unreadReviewIds(call.caller.accountId));
      return notes.takeAs(call, ({ reviewId }) => answered.some(({ id }) => id === reviewId));
    },
  };
}

export type Reviews = ReturnType<typeof createReviews>;
