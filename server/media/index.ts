// The screenshots and recordings of each step. They belong to the account, and outlive their box.
import { sql } from "kysely";
import type { Downloads } from "../downloads/index.ts";
import type { Box, Handlers } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { nextSequence } from "../platform/ids.ts";
import { boxChanged } from "../platform/news.ts";
import { parseSince } from "../platform/since.ts";
import { iso } from "../platform/time.ts";
import type { Secrets } from "../secrets/index.ts";
import { enforceRetention } from "./retention.ts";
import { filesOf, type KeptFile, type MediaStep } from "./tables.ts";

export { mediaMigrations } from "./tables.ts";

const kinds = {
  screenshot: { extension: "png", contentType: "image/png", maxBytes: 64 * 2 ** 20 },
  recording: { extension: "mp4", contentType: "video/mp4", maxBytes: 256 * 2 ** 20 },
};

type Said = { summary: string; note?: string };

interface NewMedia {
  kind: KeptFile["kind"];
  content: AsyncIterable<Uint8Array>;
}

export function createMedia(context: Context, { downloads, secrets }: { downloads: Downloads; secrets: Secrets }) {
  const { settings } = context;
  const db = context.db.withTables<{ mediaSteps: MediaStep }>();
  const { keepMs, noteAdded } = enforceRetention(context, downloads);
  const retention = `${settings.mediaDays} days, and the newest ${settings.mediaGib} GiB of an account`;
  const withUrls = (origin: string, files: KeptFile[]) =>
    files.map((file) => ({ kind: file.kind, url: downloads.urlOf({ origin }, file).url }));

  async function store(box: Box, said: Said, items: NewMedia[]): Promise<KeptFile[]> {
    const { id: boxId, accountId, name: boxName, goal } = box;
    // A query could otherwise spell a secret out. A long command comes by its start alone.
    const masker = await secrets.maskerOf(accountId);
    const summary = masker.text(said.summary, { cutEnd: said.summary.length >= 500 });
    const note = said.note && masker.text(said.note);
    const files = await Promise.all(
      items.map(async ({ kind, content }): Promise<KeptFile> => {
        const { extension, ...limits } = kinds[kind];
        const file = { name: `${kind}.${extension}`, content, keepMs, room: null, ...limits };
        const { id, name, bytes } = await downloads.save({ origin: "", caller: { accountId } }, file);
        return { kind, id, name, bytes };
      }),
    );
    const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
    const words = [boxId, boxName, goal, note, summary].join("\n").toLowerCase();
    const step = {
      sequence: nextSequence(),
      accountId,
      boxId,
      boxName,
      goal,
      note: note ?? null,
      summary,
      words,
      bytes,
    };
    if (files.length)
      await db
        .insertInto("mediaSteps")
        .values({ ...step, files: JSON.stringify(files) })
        .execute();
    boxChanged(context.topics, boxId);
    await noteAdded(bytes);
    return files;
  }

  /** Stores a step's media, and gives their URLs at `origin`. */
  const keep = async (box: Box, said: Said, items: NewMedia[], origin = "") =>
    withUrls(origin, await store(box, said, items));

  /** The download id of each box's newest screenshot. */
  async function lastPictureOfEach(boxIds: string[]): Promise<Map<string, string | undefined>> {
    const newest = db
      .selectFrom("mediaSteps")
      .select(["boxId", db.fn.max("sequence").as("sequence")])
      .where("boxId", "in", boxIds)
      .where("files", "like", '%"screenshot"%')
      .groupBy("boxId");
    const rows = await db
      .selectFrom(newest.as("newest"))
      .innerJoin("mediaSteps as step", (join) =>
        join.onRef("step.boxId", "=", "newest.boxId").onRef("step.sequence", "=", "newest.sequence"),
      )
      .select(["step.boxId", "step.files"])
      .execute();
    return new Map(rows.map((row) => [row.boxId, filesOf(row).findLast(({ kind }) => kind === "screenshot")?.id]));
  }

  const handlers: Handlers<"sandbox_media"> = {
    async sandbox_media({ since, until, query, boxId, limit, cursor }, { caller, origin }) {
      const now = Date.now();
      const from = Math.max(now - keepMs, since ? parseSince(since, now) : 0);
      let found = db
        .selectFrom("mediaSteps")
        .selectAll()
        .where("accountId", "=", caller.accountId)
        .where("sequence", ">=", from * 1000);
      if (until) found = found.where("sequence", "<", (parseSince(until, now, "until") + 1) * 1000);
      if (cursor) found = found.where("sequence", "<", Number(cursor));
      if (boxId) found = found.where("boxId", "=", boxId);
      if (query)
        found = found.where(sql<boolean>`words like ${`%${query.toLowerCase().replace(/[!%_]/g, "!$&")}%`} escape '!'`);
      const rows = await found
        .orderBy("sequence", "desc")
        .limit(limit + 1)
        .execute();
      const steps = rows.slice(0, limit).map((row) => ({
        at: iso(row.sequence / 1000),
        boxId: row.boxId,
        boxName: row.boxName ?? undefined,
        goal: row.goal ?? undefined,
        note: row.note ?? undefined,
        summary: row.summary,
        media: withUrls(origin, filesOf(row)),
      }));
      return { steps, nextCursor: rows.length > limit ? String(rows[limit - 1]?.sequence) : undefined, retention };
    },
  };

  return { handlers, lastPictureOfEach, keep, store };
}

export type Media = ReturnType<typeof createMedia>;
