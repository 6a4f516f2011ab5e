// These routes only pass bytes between the caller and boxd. The service never looks inside them.
import { pipeline } from "node:stream/promises";
import type { Request, Response } from "express";
import { z } from "zod";
import * as boxd from "../../boxd/protocol/files.ts";
import { isLoopback } from "../../sdk/loopback.ts";
import { SILENCE_MS } from "../../sync/messages.ts";
import { boxPath, destPath, OPEN_FOLDERS } from "../../tools/box-path.ts";
import { systemText } from "../../tools/define.ts";
import { sandboxPull, sandboxSync } from "../../tools/files.ts";
import { parseArguments } from "../../tools/validate.ts";
import type { Driver } from "../drivers/driver.ts";
import type { BoxRoute } from "../platform/call.ts";

const BATCH_BYTES = 256 * 2 ** 10;

const path = systemText(4096).min(1);
const lane = z.uuid().optional();
const syncQuery = z.object({
  dest: path.transform(destPath),
  only: path.regex(/^(?!\.\.?$)[^/]+$/, "Must be a file's name").optional(),
  generation: z.string().max(100).default(""),
  lane,
});
const uploadQuery = z.object({ dest: path.transform(destPath), repo: z.string().max(200).optional() });
const pullQuery = z.object({ path, as: z.enum(["frames", "archive"]), lane });

/** On loopback, compressing takes longer than sending. */
const wantsGzip = (request: Request): boolean => !isLoopback(request.hostname);

/** If `send` fails midway, the rest of the body is dropped, and the connection stays to carry the reason. */
async function withBody<T>(request: Request, send: (body: AsyncIterable<Buffer>) => Promise<T>): Promise<T> {
  request.setTimeout(SILENCE_MS, () => request.destroy());
  async function* body() {
    try {
      yield* request.iterator({ destroyOnReturn: false });
    } finally {
      request.resume();
    }
  }
  return send(body());
}

/** Bytes leave a box 16 KiB at a time, and a write for each would cost more than the copy that joins them. */
async function* inBatches(bytes: AsyncIterable<Buffer>, response: Response): AsyncGenerator<Buffer> {
  let batch = Buffer.allocUnsafe(BATCH_BYTES);
  let batched = 0;
  for await (const chunk of bytes) {
    for (let at = 0; at < chunk.length; ) {
      const copied = chunk.copy(batch, batched, at);
      at += copied;
      batched += copied;
      if (batched < BATCH_BYTES) break;
      yield batch;
      // Fresh memory is dear, so a batch that has left is filled again.
      if (response.writableLength) batch = Buffer.allocUnsafe(BATCH_BYTES);
      batched = 0;
    }
  }
  yield batch.subarray(0, batched);
}

async function reply(response: Response, bytes: AsyncIterable<Buffer>, gzip: boolean): Promise<void> {
  response.set({ "Content-Type": "application/octet-stream", ...(gzip && { "Content-Encoding": "gzip" }) });
  // A caller opens its lane only when it has these.
  response.flushHeaders();
  await pipeline(inBatches(bytes, response), response);
}

/** Tells a caller on this machine where it can open a lane, and says whether it did. */
function offerLanes(request: Request, response: Response, folder: string | undefined): boolean {
  if (!folder || wantsGzip(request) || !isLoopback(request.socket.remoteAddress ?? "")) return false;
  response.set("X-Psbx-Lanes", encodeURI(folder));
  return true;
}

const count = (number: number) => `${number} ${number === 1 ? "file" : "files"}`;

export const routesOn = (driver?: Driver): BoxRoute[] => [
  {
    method: "get",
    path: "sync/manifest",
    tool: sandboxSync,
    async handle(request, response, { box, signal }) {
      const query = { ...parseArguments(syncQuery, request.query), gzip: wantsGzip(request) };
      const { bytes } = await box.link.open(boxd.syncLook, query, { signal });
      offerLanes(request, response, driver?.lanesFolder?.(box.id));
      await reply(response, bytes, query.gzip);
      return {};
    },
  },
  {
    method: "get",
    path: "sync/place",
    tool: sandboxSync,
    async handle(request, _response, { box, signal }) {
      const { dest } = parseArguments(syncQuery, request.query);
      const { type } = await box.link.call(
        boxd.fileAction,
        { action: "list", path: dest, line: 1, regex: false },
        { signal },
      );
      return { json: { isFolder: type === "folder" } };
    },
  },
  {
    method: "post",
    path: "sync/changes",
    tool: sandboxSync,
    async handle(request, _response, { box, signal }) {
      const query = { ...parseArguments(syncQuery, request.query), gzip: request.get("Content-Encoding") === "gzip" };
      const apply = (body?: AsyncIterable<Buffer>) => box.link.call(boxd.syncApply, query, { body, signal });
      const json = await (query.lane ? apply() : withBody(request, apply));
      const summary = `Synced ${count(json.sentFiles)} to ${query.dest}${json.deleted ? `, deleted ${json.deleted}` : ""}`;
      return { json, step: { summary, ok: true } };
    },
  },
  {
    method: "post",
    path: "sync",
    tool: sandboxSync,
    async handle(request, _response, { box, signal }) {
      const { dest, repo } = parseArguments(uploadQuery, request.query);
      const result = await withBody(request, (body) => box.link.call(boxd.unpack, { dest }, { body, signal }));
      const summary = `Uploaded ${count(result.files)}${repo ? ` of ${repo}` : ""} to ${dest}`;
      return { json: { ok: true, dest, ...result }, step: { summary, ok: true } };
    },
  },
  {
    method: "get",
    path: "pull",
    tool: sandboxPull,
    async handle(request, response, { box, signal }) {
      const query = parseArguments(pullQuery, request.query);
      const [path, gzip] = [boxPath("path", query.path, OPEN_FOLDERS), wantsGzip(request)];
      const lane = query.lane && offerLanes(request, response, driver?.lanesFolder?.(box.id)) ? query.lane : undefined;
      const opened = await box.link.open(boxd.sendPath, { path, as: query.as, gzip, lane }, { signal });
      response.set("X-Psbx-Kind", opened.reply.isFolder ? "folder" : "file");
      await reply(response, opened.bytes, gzip);
      return { step: { summary: `Pulled ${path}`, ok: true } };
    },
  },
];
