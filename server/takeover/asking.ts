// The agent's side. Its wait holds no box awake, and needs nothing but the database, so it resumes after a restart.
import type { OutputOf } from "../../tools/index.ts";
import { endedError, hasEnded } from "../boxes/index.ts";
import type { Box, Call, Handlers } from "../platform/call.ts";
import { keyedLock } from "../platform/keyed-lock.ts";
import { HOUR_MS, iso } from "../platform/time.ts";
import { noteIdOf, type Parts } from "./parts.ts";
import { isOpen, OPEN, pageOf, takeoverTopic } from "./store.ts";
import type { Takeover } from "./tables.ts";

const hints: Partial<Record<Takeover["status"], string>> = {
  waiting: "Nobody has opened it yet. Give the person takeoverUrl, and call again to go on waiting.",
  held: "The person has the screen. Call again to go on waiting.",
  expired: "The link ran out, or the box was stopped, before the screen was handed back. Calling again asks anew.",
};

/** Another request must not be answered with the end of an earlier one. */
const awaitsTelling = (last: Takeover, ask: string) =>
  !last.toldAt && (!ask || ask === last.ask) && Date.now() < last.expiresAt + HOUR_MS;

function resultOf(takeover: Takeover, { origin }: Call): OutputOf<"sandbox_takeover"> {
  const { status, note, holder, expiresAt } = takeover;
  return {
    takeoverUrl: origin + pageOf(takeover),
    outcome: status === "waiting" || status === "held" ? "timed_out" : status,
    note: note ?? undefined,
    holder: holder ?? undefined,
    expiresAt: isOpen(takeover) ? iso(expiresAt) : undefined,
    hint: hints[status],
  };
}

export function askingHandler({ store, topics, boxes, notes, secrets }: Parts): Handlers["sandbox_takeover"] {
  const lock = keyedLock();

  async function resumeOrBegin(box: Box, ask: string, conversationId: string | null): Promise<Takeover> {
    const [last] = await store.ofBox(box.id, 1);
    if (last && !isOpen(last) && awaitsTelling(last, ask)) return last;
    if (hasEnded(box)) throw endedError(box);
    await boxes.touch(box, conversationId);
    if (!last || !isOpen(last)) return store.begin(box, conversationId, ask);
    await store.update(last.id, OPEN, { ask: ask || last.ask, conversationId });
    return last;
  }

  return async ({ note = "", waitSec = Number.POSITIVE_INFINITY }, call) => {
    const { box, signal, conversationId = null } = call;
    const deadline = Math.min(call.deadline, Date.now() + waitSec * 1000);
    const ask = (await secrets.maskerOf(box.accountId)).text(note.trim());
    const { id } = await lock(box.id, () => resumeOrBegin(box, ask, conversationId));
    const read = () => store.find(box.accountId, id);
    const readSettled = () => read().then((takeover) => (isOpen(takeover) ? undefined : takeover));
    const takeover = (await topics.until(takeoverTopic(box.id), readSettled, { deadline, signal })) ?? (await read());
    if (!isOpen(takeover) && !signal.aborted) {
      await store.update(id, [takeover.status], { toldAt: Date.now() });
      // A note that came after time ran out is not in this result, and must still ride on it as fromHuman.
      if (takeover.note) await notes.take(box.accountId, (unread) => unread.id === noteIdOf(id), call.answerIds?.[0]);
    }
    return resultOf(takeover, call);
  };
}
