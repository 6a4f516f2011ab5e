// Files handed out by URL. Each is a copy, so the URL works after its box has frozen or stopped.
import { createHmac, timingSafeEqual } from "node:crypto";
import { pipeline } from "node:stream/promises";
import { Router } from "express";
import { SandboxError } from "../../tools/errors.ts";
import type { Call } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import type { Migrations } from "../platform/database.ts";
import { guardedBy } from "../platform/guard.ts";
import { newId } from "../platform/ids.ts";
import { HOUR_MS, iso } from "../platform/time.ts";
import { checkRoom, type Room } from "./rooms.ts";

interface Download {
  id: string;
  accountId: string;
  name: string;
  contentType: string;
  bytes: number;
  keptUntil: number;
  room: Room | null;
}

type Content = AsyncIterable<Uint8Array>;

export interface NewDownload {
  name: string;
  /** Leave it out unless the service made the bytes or has checked them. */
  contentType?: string;
  content: Content;
  /** A box may send without end. */
  maxBytes: number;
  /** Default: as long as its first URL lasts. */
  keepMs?: number;
  /** What it counts against. Null if its feature has a limit of its own. */
  room?: Room | null;
}

const URL_LIFE_MS = HOUR_MS;
const COUNT_EVERY_BYTES = 16 * 2 ** 20;

export const downloadMigrations: Migrations = {
  async "downloads-1"(db) {
    await db.schema
      .createTable("downloads")
      .addColumn("id", "text", (column) => column.primaryKey())
      .addColumn("accountId", "text", (column) => column.notNull())
      .addColumn("name", "text", (column) => column.notNull())
      .addColumn("contentType", "text", (column) => column.notNull())
      .addColumn("bytes", "bigint", (column) => column.notNull())
      .addColumn("keptUntil", "bigint", (column) => column.notNull())
      .execute();
    await db.schema.createIndex("downloadsByExpiry").on("downloads").column("keptUntil").execute();
  },
  async "downloads-2"({ schema }) {
    await schema.alterTable("downloads").addColumn("room", "text").execute();
    await schema.createIndex("downloadsByRoom").on("downloads").columns(["accountId", "room", "bytes"]).execute();
  },
};

export function createDownloads({ blobs, keyFor, replicas, ...context }: Context) {
  const db = context.db.withTables<{ downloads: Download }>();
  const secret = keyFor("signing");
  const sign = (id: string, expires: unknown) => createHmac("sha256", secret).update(`${id} ${expires}`).digest();
  const blobOf = (id: string) => `downloads/${id}`;

  function urlOf({ origin }: Pick<Call, "origin">, { id, name }: { id: string; name: string }) {
    const expires = Date.now() + URL_LIFE_MS;
    const query = `expires=${expires}&signature=${sign(id, expires).toString("base64url")}`;
    return { url: `${origin}/v1/downloads/${id}/${encodeURIComponent(name)}?${query}`, expiresAt: iso(expires) };
  }

  /** A file counts while it arrives, so that many at once get no further than one after another. */
  async function* counted({ id, accountId }: Pick<Download, "id" | "accountId">, room: Room, content: Content) {
    let [bytes, noted] = [0, -Infinity];
    async function note() {
      noted = bytes;
      await db.updateTable("downloads").set({ bytes }).where("id", "=", id).execute();
      const files = db.selectFrom("downloads").where((eb) => eb.and({ accountId, room }));
      const total = files.select(({ fn }) => [fn.sum("bytes").as("bytes"), fn.countAll().as("files")]);
      checkRoom(room, await total.executeTakeFirstOrThrow());
    }
    for await (const chunk of content) {
      bytes += chunk.length;
      if (bytes > noted + COUNT_EVERY_BYTES) await note();
      yield chunk;
    }
    if (bytes > noted) await note();
  }

  async function save(
    call: { origin: string; caller: { accountId: string } },
    { name, contentType, content, maxBytes, keepMs = URL_LIFE_MS, room = "downloads" }: NewDownload,
  ) {
    const id = newId("dl_");
    const row = { id, accountId: call.caller.accountId, name, contentType: contentType ?? "application/octet-stream" };
    // The row comes first, so that what a crash leaves behind is swept too.
    await db
      .insertInto("downloads")
      .values({ ...row, room, bytes: 0, keptUntil: Date.now() + HOUR_MS })
      .execute();
    const allowed = capped(room ? counted(row, room, content) : content, maxBytes);
    const bytes = await blobs.put(blobOf(id), allowed).catch(async (error) => {
      await discard(id);
      throw error;
    });
    const link = urlOf(call, row);
    await db
      .updateTable("downloads")
      .set({ bytes, keptUntil: Date.now() + keepMs })
      .where("id", "=", id)
      .execute();
    return { id, name, bytes, ...link };
  }

  const router = Router().get("/v1/downloads/:id/:name", guardedBy("signature"), async (request, response) => {
    const { id } = request.params;
    const [expected, given] = [sign(id, request.query.expires), Buffer.from(`${request.query.signature}`, "base64url")];
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
      throw new SandboxError("forbidden", "This URL's signature is wrong.", "Use the whole URL, in quotes in a shell.");
    }
    const file = await db.selectFrom("downloads").selectAll().where("id", "=", id).executeTakeFirst();
    if (!file || Number(request.query.expires) < Date.now()) throw new SandboxError("expired", "This URL has expired.");
    const ranges = request.range(file.bytes);
    const range = Array.isArray(ranges) && ranges.length === 1 ? ranges[0] : undefined;
    const content = await blobs.open(blobOf(id), range);
    if (file.contentType === "application/octet-stream") response.attachment(file.name);
    if (range) response.status(206).set("Content-Range", `bytes ${range.start}-${range.end}/${file.bytes}`);
    response.set({
      "Content-Type": file.contentType,
      "Content-Length": String(range ? range.end - range.start + 1 : file.bytes),
      "Accept-Ranges": "bytes",
      // What a box made must never run as a page of this origin.
      "Content-Security-Policy": "sandbox allow-same-origin; default-src 'none'; media-src 'self'; img-src 'self'",
      "X-Content-Type-Options": "nosniff",
    });
    await pipeline(content, response);
  });

  async function open(accountId: string, id: string, contentType: string) {
    const query = db.selectFrom("downloads").select("id");
    const file = await query.where((eb) => eb.and({ id, accountId, contentType })).executeTakeFirst();
    if (!file) throw new SandboxError("not_found", "There is no such file. It may have expired.");
    return blobs.open(blobOf(id));
  }

  async function discard(id: string): Promise<void> {
    await blobs.delete(blobOf(id));
    await db.deleteFrom("downloads").where("id", "=", id).execute();
  }

  replicas.repeat("Deleting expired downloads", 60_000, async () => {
    for (const { id } of await db.selectFrom("downloads").select("id").where("keptUntil", "<", Date.now()).execute()) {
      await discard(id);
    }
  });

  return { save, urlOf, open, discard, router };
}

async function* capped(content: Content, maxBytes: number) {
  let total = 0;
  for await (const chunk of content) {
    total += chunk.length;
    if (total > maxBytes) {
      const limit = `${Math.round(maxBytes / 2 ** 20)} MiB`;
      throw new SandboxError("too_large", `The download is over ${limit}.`, "Take a part of it, or use sandbox_pull.");
    }
    yield chunk;
  }
}

export type Downloads = ReturnType<typeof createDownloads>;
