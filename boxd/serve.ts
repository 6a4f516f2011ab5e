import { createServer, type IncomingHttpHeaders, type ServerHttp2Stream } from "node:http2";
import type { Server } from "node:net";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { z } from "zod";
import { SandboxError } from "../tools/errors.ts";
import { failureOf } from "./failure.ts";
import type { Message } from "./protocol/message.ts";
import { bytesOf, encodeJson, readJson, sessionOptions, widenWindow } from "./protocol/wire.ts";

export interface Exchange {
  /** The bytes that follow the request. */
  body: AsyncIterable<Buffer>;
  /** Aborted when the service stops listening. */
  signal: AbortSignal;
  /** Bytes to send after the reply. If they fail, the service sees a cut stream. */
  follow(bytes: AsyncIterable<Uint8Array>): void;
  /** After the reply, hands the stream over as a connection. It may have been cut by then. */
  tunnel(use: (stream: Duplex) => void): void;
}

type Answer<Reply extends z.ZodType> = z.input<Reply> | Promise<z.input<Reply>>;

/** One handler for each message that a protocol module declares. */
export type MessageHandlers<Protocol> = {
  [Key in keyof Protocol as Protocol[Key] extends Message<infer Name> ? Name : never]: Protocol[Key] extends Message<
    string,
    infer Request,
    infer Reply
  >
    ? (request: Request, exchange: Exchange) => Answer<Reply>
    : never;
};

type Handlers = Record<string, (request: never, exchange: Exchange) => unknown>;

/** Node's first date loads its time zones. Its types leave this option out. */
const undated: object = { sendDate: false };

async function answer(handlers: Handlers, stream: ServerHttp2Stream, headers: IncomingHttpHeaders): Promise<void> {
  const gone = new AbortController();
  let following: AsyncIterable<Uint8Array> | undefined;
  let useTunnel: ((stream: Duplex) => void) | undefined;
  let status = 200;
  let reply: unknown;
  const onClose = () => gone.abort();
  stream.once("close", onClose);
  try {
    const request = await readJson(stream, headers);
    const handler = handlers[String(headers[":path"]).slice(1)];
    if (!handler) throw new SandboxError("conflict", "This box runs an older release.", "Stop it, and restore it.");
    reply = await handler(request as never, {
      body: bytesOf(stream),
      signal: gone.signal,
      follow: (bytes) => {
        following = bytes;
      },
      tunnel: (use) => {
        useTunnel = use;
      },
    });
  } catch (error) {
    reply = failureOf(error);
    status = 500;
    following = undefined;
  }
  const json = encodeJson(reply);
  if (useTunnel && stream.closed) return useTunnel(stream);
  stream.respond({ ":status": status, ...json.headers }, undated);
  if (useTunnel) {
    stream.off("close", onClose).write(json.bytes);
    return useTunnel(stream);
  }
  if (!following) return void stream.off("close", onClose).end(json.bytes).resume();
  stream.write(json.bytes);
  await pipeline(following, stream);
}

export function serve(handlers: Handlers): Server {
  return createServer(sessionOptions)
    .on("session", widenWindow)
    .on("stream", (stream, headers) => {
      // The service sees a broken stream for itself, and there is nobody else to tell.
      stream.on("error", () => {});
      answer(handlers, stream, headers).catch((error) => stream.destroy(error));
    });
}
