import type { OutputOf } from "../../tools/index.ts";
import type { Boxes } from "../boxes/index.ts";
import { eachDay } from "../platform/allowances.ts";
import type { Handlers } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import type { Migrations } from "../platform/database.ts";
import { nextSequence } from "../platform/ids.ts";
import { iso } from "../platform/time.ts";
import type { Secrets } from "../secrets/index.ts";

type Entry = OutputOf<"feedback_list">["entries"][number];

const PAGE_SIZE = 50;

export const feedbackMigrations: Migrations = {
  "feedback-1": (db) =>
    db.schema
      .createTable("feedback")
      .addColumn("sequence", "bigint", (column) => column.primaryKey())
      .addColumn("accountId", "text", (column) => column.notNull())
      .addColumn("entry", "text", (column) => column.notNull())
      .execute(),
};

export function createFeedback(context: Context, { boxes, secrets }: { boxes: Boxes; secrets: Secrets }) {
  const db = context.db.withTables<{ feedback: { sequence: number; accountId: string; entry: string } }>();
  const countEntry = eachDay(2000, "entries of feedback");

  const handlers: Handlers<"sandbox_feedback" | "feedback_list"> = {
    async sandbox_feedback({ id, ...texts }, { caller: { accountId, name }, client }) {
      if (id) await boxes.find(accountId, id);
      await countEntry(accountId);
      // The operator may belong to another account.
      const masker = await secrets.maskerOf(accountId);
      const masked = Object.fromEntries(Object.entries(texts).map(([field, text]) => [field, masker.text(text)]));
      const entry: Entry = { ...texts, ...masked, at: iso(Date.now()), member: name, client, boxId: id };
      await db
        .insertInto("feedback")
        .values({ sequence: nextSequence(), accountId, entry: JSON.stringify(entry) })
        .execute();
      return { ok: true };
    },

    async feedback_list({ cursor }) {
      const newest = db
        .selectFrom("feedback")
        .selectAll()
        .orderBy("sequence", "desc")
        .limit(PAGE_SIZE + 1);
      const rows = await (cursor ? newest.where("sequence", "<", Number(cursor)) : newest).execute();
      return {
        entries: rows.slice(0, PAGE_SIZE).map(({ entry }): Entry => JSON.parse(entry)),
        nextCursor: rows.length > PAGE_SIZE ? String(rows[PAGE_SIZE - 1]?.sequence) : undefined,
      };
    },
  };

  return { handlers };
}
