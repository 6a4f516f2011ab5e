// Serves one line from the service: each stream on it is joined to what its address names.
import { createServer, type Http2Session, type ServerHttp2Stream } from "node:http2";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { createWebSocketStream, type WebSocket } from "ws";
import { ADDRESS_HEADER, lineOptions, REASON_HEADER } from "../boxd/protocol/connector.ts";
import { splice } from "../boxd/protocol/splice.ts";
import { sessionOptions, widenWindow } from "../boxd/protocol/wire.ts";

const CONNECT_MS = 10_000;

/** Takes a stream over. It may have been cut by then. */
export type Join = (stream: Duplex) => void;
export type Reach = (address: string) => Promise<Join>;

export function reachTcp(host: string, port: number): Promise<Join> {
  const options = { allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 };
  const socket = connect({ host, port, ...options });
  const timer = setTimeout(() => socket.destroy(new Error("no answer in 10 s")), CONNECT_MS);
  return new Promise<Join>((resolve, reject) => {
    socket.on("error", reject).once("connect", () => resolve((stream) => splice(stream, socket)));
  }).finally(() => clearTimeout(timer));
}

async function open(stream: ServerHttp2Stream, address: string, reach: Reach): Promise<void> {
  stream.on("error", () => {});
  const isGone = () => stream.closed || stream.destroyed;
  const join = await reach(address).catch(({ code, message }: NodeJS.ErrnoException) => {
    const reason = code ?? message;
    console.error(`Did not reach ${JSON.stringify(address)}: ${reason}`);
    if (isGone()) return;
    stream.respond({ ":status": 502, [REASON_HEADER]: Buffer.from(reason).toString("base64") });
    stream.end().resume();
  });
  if (!join) return;
  if (isGone()) stream.destroy();
  else stream.respond({ ":status": 200 });
  join(stream);
}

export function carry(line: WebSocket, reach: Reach, onSession?: (session: Http2Session) => void): void {
  createServer(sessionOptions)
    .on("session", (session) => {
      widenWindow(session);
      session.once("close", () => line.terminate());
      line.once("close", () => session.destroy(new Error("The line was cut.")));
      onSession?.(session);
    })
    .on("stream", (stream, headers) => open(stream, String(headers[ADDRESS_HEADER]), reach))
    .emit(
      "connection",
      createWebSocketStream(line, lineOptions).on("error", () => {}),
    );
}
