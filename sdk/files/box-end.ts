// The adapter's requests to the box's end of a sync or pull. What comes back is checked: a box may lie.
import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { pipeline, Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { z } from "zod";
import { syncApply, type Target } from "../../boxd/protocol/files.ts";
import { decodeFrames, encodeFrames, type Frame } from "../../sync/frames.ts";
import { type Change, type Entry, type Look, MAX_ENTRIES } from "../../sync/messages.ts";
import type { BytePath } from "../../sync/paths.ts";
import { codeOf } from "../../sync/stamps.ts";
import { SandboxError } from "../../tools/errors.ts";
import { type Client, readBody } from "../client.ts";
import { boxRoute } from "../http.ts";
import { type Lane, offerIn, openLane, sendOn } from "./lane.ts";

const MAX_ATTEMPTS = 4;
const READ_AHEAD_BYTES = 2 ** 20;
/** An honest box never comes near it. */
const MAX_HEAD_BYTES = 4 * 2 ** 20;
/** Of all the paths of one transfer together. */
export const MAX_NAME_BYTES = 256 * 2 ** 20;

const lookHead = z.object({
  generation: z.string().max(100),
  repos: z.array(
    z.object({
      path: z.string(),
      stateId: z.string(),
      commits: z.array(z.string().regex(/^[0-9a-f]{40,64}$/)).max(1000),
      hasMoved: z.boolean(),
    }),
  ),
});
const path = z.string().max(4096);
const lookRows = z.array(z.union([z.tuple([path, z.number(), z.number(), z.string().max(64)]), path]));

export const lie = () =>
  new SandboxError("internal", "The box sent something other than what was asked for.", "Do not trust this box.");

export function believed<Schema extends z.ZodType>(schema: Schema, head: unknown): z.output<Schema> {
  const { success, data } = schema.safeParse(head);
  if (!success) throw lie();
  return data;
}

/** What a box holds, as of one generation of its manifest. */
export interface Held {
  generation: string;
  entries: Map<BytePath, Entry>;
}

const isGzipped = (response: IncomingMessage) => response.headers["content-encoding"] === "gzip";

async function* framesOf(response: IncomingMessage) {
  try {
    const bytes = isGzipped(response) ? pipeline(response, createGunzip({ chunkSize: 2 ** 18 }), () => {}) : response;
    yield* decodeFrames(bytes, MAX_HEAD_BYTES);
  } catch (error) {
    if (!["ECONNRESET", "Z_BUF_ERROR"].includes(codeOf(error))) throw error;
    throw new SandboxError("connection_lost", "The connection was lost in the middle of the transfer.", "Call again.");
  }
}

/** Tries again what a cut connection, or another sync to the same place, has interrupted. */
export async function persistently<T>(attempt: () => Promise<T>): Promise<T> {
  // Counted apart: an attempt that was cut may still land, and get ahead of the next.
  for (let [cuts, races] = [0, 0]; ; ) {
    try {
      return await attempt();
    } catch (error) {
      if (codeOf(error) === "expired") races++;
      else if (["connection_lost", "box_unreachable"].includes(codeOf(error))) cuts++;
      else throw error;
      if (Math.max(cuts, races) === MAX_ATTEMPTS) throw error;
    }
  }
}

/** `undefined` if nothing is there. A tool call would take the person's unread notes with its result. */
export async function isFolderInBox(client: Client, boxId: string, dest: string): Promise<boolean | undefined> {
  try {
    const response = await client.request("GET", boxRoute(boxId, "sync/place", { dest }), { repeatable: true });
    return JSON.parse((await readBody(response)).toString()).isFolder === true;
  } catch (error) {
    if (codeOf(error) !== "not_found") throw error;
  }
}

/** Begins a pull. The data of its frames is lent. */
export async function pulled(client: Client, boxId: string, path: string, as: "frames" | "archive") {
  const ticket = randomUUID();
  let response = await client.request("GET", boxRoute(boxId, "pull", { path, as, lane: ticket }));
  const offer = offerIn(response);
  // With a lane the body is empty, and its end tells that the service saw the pull through.
  const seenThrough =
    offer &&
    finished(response.resume()).then(
      () => true,
      () => false,
    );
  const lane = offer ? await openLane(offer, ticket) : undefined;
  if (offer && !lane) {
    response.destroy();
    response = await client.request("GET", boxRoute(boxId, "pull", { path, as }));
  }
  async function* onLane({ socket, bytes }: Lane) {
    void Promise.resolve(seenThrough).then((isWhole) => isWhole || socket.destroy());
    yield* decodeFrames(bytes, MAX_HEAD_BYTES);
    await seenThrough;
  }
  return {
    isFolder: response.headers["x-psbx-kind"] === "folder",
    frames: lane ? onLane(lane) : framesOf(response),
    close() {
      lane?.socket.destroy();
      response.destroy();
    },
  };
}

export class BoxEnd {
  /** The service compresses unless it is on this machine, and the adapter follows suit. */
  gzip = false;
  #offer: string | undefined;

  constructor(
    private readonly client: Client,
    private readonly boxId: string,
    private readonly target: Target,
  ) {}

  /** Gives `known` back if the box is still at its generation. */
  async look(known: Held | undefined): Promise<Look & { held: Held; drifted: Set<BytePath> }> {
    const route = boxRoute(this.boxId, "sync/manifest", { ...this.target, generation: known?.generation });
    const response = await this.client.request("GET", route);
    this.gzip = isGzipped(response);
    this.#offer = offerIn(response);
    const [entries, drifted] = [new Map<BytePath, Entry>(), new Set<BytePath>()];
    let look: Look | undefined;
    let characters = 0;
    for await (const { head } of framesOf(response)) {
      for (const row of look ? believed(lookRows, head) : []) {
        if (typeof row === "string") drifted.add(row);
        else entries.set(row[0], { mode: row[1], size: row[2], hash: row[3] });
        characters += (typeof row === "string" ? row : row[0]).length + 1;
      }
      look ??= believed(lookHead, head);
      if (Math.max(entries.size, drifted.size) > 2 * MAX_ENTRIES || characters > MAX_NAME_BYTES) {
        throw new SandboxError("too_large", "The box lists too many synced files.", "Sync to a new dest.");
      }
    }
    const { generation, ...rest } = look ?? believed(lookHead, undefined);
    return { ...rest, generation, drifted, held: generation === known?.generation ? known : { generation, entries } };
  }

  /** `changes` is called again if the request could not leave. A lane repays its opening only if they are `large`. */
  async apply(generation: string, changes: () => AsyncIterable<Frame<Change>>, large: boolean) {
    const ticket = randomUUID();
    const lane = large && this.#offer ? await openLane(this.#offer, ticket) : undefined;
    const route = boxRoute(this.boxId, "sync/changes", { ...this.target, generation, lane: lane && ticket });
    const headers: Record<string, string> = this.gzip ? { "content-encoding": "gzip" } : {};
    const done = new AbortController();
    let uploadedBytes = 0;
    const { gzip } = this;
    async function* counted() {
      for await (const chunk of encodeFrames(changes(), gzip, !!lane)) {
        uploadedBytes += chunk.length;
        yield chunk;
      }
    }
    const body = () => Readable.from(counted(), { objectMode: false, highWaterMark: READ_AHEAD_BYTES });
    try {
      const asking = this.client.request("POST", route, { ...(!lane && { body }), headers, signal: done.signal });
      const [response] = await Promise.all([asking, lane && sendOn(lane, counted())]);
      return { ...syncApply.reply.parse(JSON.parse((await readBody(response)).toString())), uploadedBytes };
    } catch (error) {
      // A refusal can come while much is still to be sent.
      done.abort();
      throw error;
    } finally {
      lane?.socket.destroy();
    }
  }
}
