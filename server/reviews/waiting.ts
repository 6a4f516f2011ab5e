import { reaches } from "../../tools/access.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { InputOf } from "../../tools/index.ts";
import type { Call, Handlers } from "../platform/call.ts";
import { asking } from "./asking.ts";
import type { Parts } from "./parts.ts";
import type { Reading } from "./report/reading.ts";
import { pageOfRound, type Round } from "./round.ts";
import { anyReviewTopic, reviewTopic } from "./store.ts";

const hints: Partial<Record<Round["status"], string>> = {
  open: "The review is still open. Call again with its reviewId, or go on: the answer will arrive as fromHuman.",
  closed: "It was closed unanswered: its box was stopped, or a newer one took its place.",
};

/** For a caller with no conversation id, to whom nothing can be addressed. */
const COME_BACK = "The review is still open. Call again with its reviewId to get the answer.";

const waitOf = ({ deadline, signal }: Call, waitSec = Number.POSITIVE_INFINITY) => ({
  deadline: Math.min(deadline, Date.now() + waitSec * 1000),
  signal,
});

/** A wait holds no box awake, and needs nothing but the round's id, so it can be resumed after a restart. */
export function waitingHandlers(parts: Parts, reading: Reading): Handlers<"sandbox_review" | "review_watch"> {
  const { rounds, topics, boxes, notes } = parts;
  const ask = asking(parts);

  /** A client that was started again has a new conversation id, and the answer must find it. */
  async function resume(round: Round, call: Call): Promise<Round> {
    if (!reaches(call.caller, round.boxId)) throw new SandboxError("not_found", "This box has no such review.");
    const { conversationId } = call;
    if (
      conversationId &&
      conversationId !== round.conversationId &&
      (await notes.standsIn(call, round.conversationId))
    ) {
      await rounds.update(round.id, { conversationId }, ["open"]);
    }
    return round;
  }

  async function roundFor(input: InputOf<"sandbox_review">, call: Call): Promise<Round> {
    const { accountId } = call.caller;
    const box = input.id && (await boxes.find(accountId, input.id));
    if (input.reviewId) return resume(await rounds.find(accountId, input.reviewId), call);
    if (!box) throw new SandboxError("invalid_argument", "id: required, unless reviewId is given");
    return boxes.use(box, (open) => ask(open, input, call), call.conversationId ?? null);
  }

  return {
    async sandbox_review(input, call) {
      const wait = waitOf(call, input.waitSec);
      const asked = await roundFor(input, call);
      const { id, accountId } = asked;
      const readSettled = () =>
        rounds.find(accountId, id).then((round) => (round.status === "open" ? undefined : round));
      // An agent whose page is broken should mend it, not wait for the person to find out.
      const isBroken = !input.reviewId && asked.warning && input.waitSec === undefined;
      const { status, reportId } = (!isBroken && (await topics.until(reviewTopic(id), readSettled, wait))) || asked;
      const result = {
        ok: true as const,
        reviewId: id,
        shareUrl: call.origin + pageOfRound(asked),
        outcome: status === "open" ? ("timed_out" as const) : status,
        warning: (!input.reviewId && asked.warning) || undefined,
        hint: status === "open" && !call.conversationId ? COME_BACK : hints[status],
      };
      if (!reportId) return result;
      const more = await reading.enclosuresOf(reportId, call);
      const fromHuman = await notes.ofReport(accountId, reportId);
      await notes.takeAs(call, (note) => note.reportId === reportId);
      return { ...result, reportId, fromHuman, ...more };
    },

    async review_watch({ reviewIds, waitSec, openedWithinSec = Number.POSITIVE_INFINITY }, call) {
      const { accountId } = call.caller;
      const look = async () => {
        // In this order, since a round is settled only after its notes are stored.
        const open = await rounds.openAmong(accountId, reviewIds);
        const isAnyOpen = open.some(({ createdAt }) => Date.now() - createdAt < openedWithinSec * 1000);
        const isWanted = (note: { reviewId: string | null }) => reviewIds.includes(note.reviewId ?? "");
        const fromHuman = call.signal.aborted ? [] : await notes.take(accountId, isWanted, call.answerIds?.[0]);
        return fromHuman.length || !isAnyOpen ? { fromHuman, isAnyOpen } : undefined;
      };
      return (
        (await topics.until(anyReviewTopic(accountId), look, waitOf(call, waitSec))) ?? {
          fromHuman: [],
          isAnyOpen: true,
        }
      );
    },
  };
}
