// What a person and an agent write to each other. A note is stored first, and then rides on the agent's next result.
import { mayCall, reaches } from "../../tools/access.ts";
import { SandboxError } from "../../tools/errors.ts";
import { catalog } from "../../tools/index.ts";
import type { NoteView } from "../../tools/notes.ts";
import type { App } from "../app/index.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Conversations } from "../conversations/index.ts";
import { eachDay } from "../platform/allowances.ts";
import type { Box, Call, Caller, Handlers } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import type { Secrets } from "../secrets/index.ts";
import { createNoteStore, type Unread } from "./store.ts";

export type { NewNote } from "./store.ts";
export { noteMigrations } from "./tables.ts";

const THREADS_IN_STATUS = 20;
/** A thread is always shown whole. */
const MAX_REPLIES = 200;

/** A note is handed over once, so a dashboard that only looks on must not use it up. */
const isAgent = (caller: Caller) =>
  !caller.isPerson && catalog.some((tool) => tool.effect !== "read" && !tool.scope && mayCall(caller, tool));

interface Dependencies {
  app: App;
  boxes: Boxes;
  conversations: Conversations;
  secrets: Secrets;
}

export function createNotes(context: Context, { app, boxes, conversations, secrets }: Dependencies) {
  const store = createNoteStore(context, secrets);
  const countNote = eachDay(10_000, "notes");

  async function threadOf(box: Box, noteId: string) {
    const note = await store.find(box.accountId, noteId);
    const id = note.replyTo ?? note.id;
    if ((await store.countReplies(id)) < MAX_REPLIES) return { ...note, id };
    throw new SandboxError("over_limit", `A thread has at most ${MAX_REPLIES} replies.`, "Leave replyTo out.");
  }

  /** Whether this call may stand in for the conversation that asked: it is that one, or that one has gone. */
  const standsIn = async ({ caller, conversationId }: Call, askerId: string | null) =>
    askerId === conversationId || !(await conversations.isOpen(caller.accountId, askerId));

  /** Takes what `isWanted` picks, but leaves the answer to a review for an asker who is still there. */
  async function takeAs(call: Call, isWanted: (note: Unread) => boolean): Promise<NoteView[]> {
    const { accountId } = call.caller;
    const ids = new Set<string>();
    for (const note of (await store.unread(accountId)).filter(isWanted)) {
      if (!note.reviewId || (await standsIn(call, note.conversationId))) ids.add(note.id);
    }
    return call.signal.aborted ? [] : store.take(accountId, ({ id }) => ids.has(id), call.answerIds?.[0]);
  }

  /** The unread notes that are meant for this conversation, and those on the box of this call if it holds that box. */
  async function takeFor(call: Call, boxId?: unknown): Promise<NoteView[]> {
    const { caller, conversationId } = call;
    const unread = await store.unread(caller.accountId);
    if (!unread.length || !isAgent(caller)) return [];
    const box = typeof boxId === "string" && unread.some((note) => note.boxId === boxId) && (await boxes.get(boxId));
    const held = box && box.conversationId === (conversationId ?? null) ? box.id : undefined;
    return takeAs(call, (note) => note.conversationId === conversationId || note.boxId === held);
  }

  const handlers: Handlers<"sandbox_say" | "note_send" | "note_list" | "note_take"> = {
    async sandbox_say({ replyTo, resolve, text }, { box, client, caller }) {
      if (resolve && !replyTo) throw new SandboxError("invalid_argument", "replyTo: required with resolve");
      if (replyTo) {
        const first = await threadOf(box, replyTo);
        const { accountId, boxId } = first;
        if (!reaches(caller, boxId)) throw new SandboxError("not_found", "This box has no such note.");
        const author = client?.split("/")[0] ?? "Agent";
        await countNote(accountId);
        await store.add([
          { accountId, boxId, replyTo: first.id, text, author, writer: "agent", deliveredAt: Date.now() },
        ]);
        if (resolve) await store.setResolved(first, true);
      } else await store.setStatusLine(box.id, (await secrets.maskerOf(box.accountId)).text(text));
      return { ok: true };
    },

    async note_send({ text, replyTo }, { box, caller }) {
      const { accountId, conversationId } = box;
      const first = replyTo ? await threadOf(box, replyTo) : undefined;
      const note = { accountId, boxId: box.id, conversationId, replyTo: first?.id ?? null, text };
      await countNote(accountId);
      const [noteId = ""] = await store.add([{ ...note, author: caller.name, writer: "member" }]);
      if (first) await store.setResolved(first, false);
      return { noteId };
    },

    note_list: async ({ id, limit }) => ({ threads: await store.threadsOf(id, limit) }),
    note_take: async (_, call) => ({ fromHuman: await takeFor(call) }),
  };

  boxes.extend({
    async status({ id }) {
      const notes = await store.threadsOf(id, THREADS_IN_STATUS);
      return notes.length ? { notes } : {};
    },
  });

  app.extend({
    async describe(shown) {
      const lines = await store.statusLinesOf(shown.map(({ id }) => id));
      return ({ id }) => ({ statusLine: lines.get(id) });
    },
    async timeline({ id }, limit) {
      const threads = await store.threadsOf(id, limit);
      return threads.map(({ at, text, author, reportId }) => ({
        at,
        kind: reportId ? "report" : "note",
        summary: text,
        author,
      }));
    },
  });

  /** The rounds with an answer that no agent has read. */
  const unreadReviewIds = async (accountId: string) => [
    ...new Set((await store.unread(accountId)).flatMap(({ reviewId }) => reviewId ?? [])),
  ];

  return {
    handlers,
    standsIn,
    takeAs,
    takeFor,
    unreadReviewIds,
    add: store.add,
    take: store.take,
    putBack: store.putBack,
    ofReport: store.ofReport,
  };
}

export type Notes = ReturnType<typeof createNotes>;
