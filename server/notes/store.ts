import { SandboxError } from "../../tools/errors.ts";
import type { NoteView, Thread } from "../../tools/notes.ts";
import type { Context } from "../platform/context.ts";
import { newId, nextSequence } from "../platform/ids.ts";
import { boxChanged } from "../platform/news.ts";
import { iso } from "../platform/time.ts";
import { topicCache } from "../platform/topic-cache.ts";
import type { Secrets } from "../secrets/index.ts";
import type { Note, NoteTables } from "./tables.ts";

export type NewNote = Pick<Note, "accountId" | "text" | "author" | "writer"> &
  Partial<Omit<Note, "anchor">> & { anchor?: object };
export type Unread = Pick<Note, "id" | "boxId" | "reviewId" | "reportId" | "conversationId">;

/** More than any one report has. The rest ride on the next result. */
const MAX_IN_A_RESULT = 100;

const wordless = { report: "(A report with no text. Read it with sandbox_report.)", done: "(It is done.)" };
const isoOrNot = (ms: number | null) => (ms ? iso(ms) : undefined);

const viewOf = (note: Note): NoteView => ({
  id: note.id,
  text: note.text || wordless[note.outcome ?? "done"],
  author: note.author,
  signedIn: note.writer === "member",
  at: iso(note.sequence / 1000),
  anchor: note.anchor ? JSON.parse(note.anchor) : undefined,
  boxId: note.boxId ?? undefined,
  reviewId: note.reviewId ?? undefined,
  reportId: note.reportId ?? undefined,
  outcome: note.outcome ?? undefined,
  replyTo: note.replyTo ?? undefined,
});

export function createNoteStore({ topics, ...context }: Context, secrets: Secrets) {
  const db = context.db.withTables<NoteTables>();
  const notes = db.selectFrom("notes").selectAll();
  const undelivered = db.selectFrom("notes").where("deliveredAt", "is", null).where("writer", "<>", "agent");
  // Every call asks, and nearly always there is nothing.
  const unread = topicCache<Unread[]>(topics, "notes", (accountId) =>
    undelivered
      .select(["id", "boxId", "reviewId", "reportId", "conversationId"])
      .where("accountId", "=", accountId)
      .orderBy("sequence")
      .execute(),
  );

  function announce(changed: Pick<NewNote, "accountId" | "boxId">[]): void {
    for (const accountId of new Set(changed.map((note) => note.accountId))) unread.changed(accountId);
    for (const boxId of new Set(changed.map((note) => note.boxId))) if (boxId) boxChanged(topics, boxId);
  }

  /** A mark quotes its page, which may show a secret, and a note rides on a result after that was masked. */
  async function masked({ text, anchor, ...note }: NewNote) {
    const masker = await secrets.maskerOf(note.accountId);
    const mask = (_: string, value: unknown) => (typeof value === "string" ? masker.text(value) : value);
    return { ...note, text: masker.text(text), anchor: anchor ? JSON.stringify(anchor, mask) : null };
  }

  return {
    /** All or none. One whose id is taken is left as it is. Resolves to their ids. */
    async add(added: NewNote[]): Promise<string[]> {
      const rows = (await Promise.all(added.map(masked))).map((note) => ({
        id: newId("note_"),
        sequence: nextSequence(),
        ...note,
      }));
      await db
        .insertInto("notes")
        .values(rows)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      announce(added);
      return rows.map(({ id }) => id);
    },

    /** The unread notes that `isWanted` picks. Each goes to one caller only. */
    async take(accountId: string, isWanted: (note: Unread) => boolean, answerId?: string): Promise<NoteView[]> {
      const wanted = (await unread.get(accountId)).filter(isWanted);
      const ids = wanted.slice(0, MAX_IN_A_RESULT).map(({ id }) => id);
      if (!ids.length) return [];
      const claim = db.updateTable("notes").set({ deliveredAt: Date.now(), answerId }).where("deliveredAt", "is", null);
      const taken = await claim.where("id", "in", ids).returningAll().execute();
      // Also when none was left, as after its review was deleted.
      announce([{ accountId }, ...taken]);
      return taken.sort((a, b) => a.sequence - b.sequence).map(viewOf);
    },

    /** Makes unread again the notes that rode on these answers. */
    async putBack(accountId: string, answerIds: string[]): Promise<void> {
      const release = db.updateTable("notes").set({ deliveredAt: null, answerId: null });
      announce(
        await release.where("answerId", "in", answerIds).where("accountId", "=", accountId).returningAll().execute(),
      );
    },

    unread: unread.get,

    async find(accountId: string, id: string): Promise<Note> {
      const note = await notes.where("id", "=", id).where("accountId", "=", accountId).executeTakeFirst();
      if (note) return note;
      throw new SandboxError("not_found", `replyTo: there is no note ${id}.`, "Use an id from fromHuman.");
    },

    countReplies: async (id: string) =>
      (await db.selectFrom("notes").select("id").where("replyTo", "=", id).execute()).length,

    async setResolved(first: Pick<Note, "id" | "accountId" | "boxId">, isResolved: boolean): Promise<void> {
      await db
        .updateTable("notes")
        .set({ resolvedAt: isResolved ? Date.now() : null })
        .where("id", "=", first.id)
        .execute();
      announce([first]);
    },

    async ofReport(accountId: string, reportId: string): Promise<NoteView[]> {
      const query = notes.where("reportId", "=", reportId).where("accountId", "=", accountId).where("text", "<>", "");
      return (await query.orderBy("sequence").execute()).map(viewOf);
    },

    /** Newest first. */
    async threadsOf(boxId: string, limit: number): Promise<Thread[]> {
      const starts = notes.where("boxId", "=", boxId).where("replyTo", "is", null).where("text", "<>", "");
      const firsts = await starts.orderBy("sequence", "desc").limit(limit).execute();
      const ids = firsts.map(({ id }) => id);
      const replies = ids.length ? await notes.where("replyTo", "in", ids).orderBy("sequence").execute() : [];
      const shown = (note: Note) => ({ ...viewOf(note), deliveredAt: isoOrNot(note.deliveredAt) });
      return firsts.map((first) => ({
        ...shown(first),
        resolvedAt: isoOrNot(first.resolvedAt),
        replies: replies
          .filter(({ replyTo }) => replyTo === first.id)
          .map((reply) => ({ ...shown(reply), isAgent: reply.writer === "agent" })),
      }));
    },

    async setStatusLine(boxId: string, text: string): Promise<void> {
      const line = { at: Date.now(), text };
      const insert = db.insertInto("statusLines").values({ boxId, ...line });
      await insert.onConflict((conflict) => conflict.column("boxId").doUpdateSet(line)).execute();
    },

    async statusLinesOf(boxIds: string[]) {
      const lines = boxIds.length
        ? await db.selectFrom("statusLines").selectAll().where("boxId", "in", boxIds).execute()
        : [];
      return new Map(lines.map(({ boxId, at, text }) => [boxId, { at: iso(at), text }]));
    },
  };
}
