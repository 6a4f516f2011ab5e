// The open lines from connectors, and the connections that go down them.
import { hash } from "node:crypto";
import { type ClientHttp2Session, type ClientHttp2Stream, connect, type IncomingHttpHeaders } from "node:http2";
import type { Duplex } from "node:stream";
import type { Request } from "express";
import { ADDRESS_HEADER, keepAlive, lineOptions, REASON_HEADER } from "../../boxd/protocol/connector.ts";
import { abort, splice } from "../../boxd/protocol/splice.ts";
import { sessionOptions, widenWindow } from "../../boxd/protocol/wire.ts";
import { SandboxError } from "../../tools/errors.ts";
import { duplexPair } from "../network/index.ts";
import type { Context } from "../platform/context.ts";
import type { Connector } from "./store.ts";

/** Long enough for a connector to come back after a restart of the service. */
const RETURN_MS = 5000;
const MAX_LINES = 8;

export const tokenHashOf = (request: Request): string =>
  hash("sha256", request.get("Authorization")?.replace(/^Bearer +/i, "") ?? "");

const responseOf = (stream: ClientHttp2Stream) =>
  new Promise<IncomingHttpHeaders>((resolve) => {
    stream
      .on("error", () => {})
      .once("response", resolve)
      .once("close", () => resolve({}));
  });

/** An HTTP/2 stream lacks what HTTP libraries ask of a socket. */
function asSocket(stream: Duplex): Duplex {
  const [outer, inner] = duplexPair();
  splice(inner, stream);
  return outer;
}

/** `kind` tells one feature's lines from another's. */
export function createLines({ topics, replicas, stopping }: Context, kind: string) {
  /** By the hash of the token. Several processes may share one, and the newest line is used. */
  const lines = new Map<string, { session: ClientHttp2Session; carried: Map<Duplex, string> }[]>();
  const linesOf = (tokenHash: string) => lines.get(tokenHash) ?? [];

  function cut(tokenHash: string): void {
    for (const { session } of linesOf(tokenHash)) session.destroy(new Error("The connector was cut off."));
  }
  stopping.addEventListener("abort", () => [...lines.keys()].forEach(cut));

  /** Cuts the connections to addresses that are no longer listed. */
  async function narrow({ tokenHash, addresses }: Connector): Promise<void> {
    for (const { carried } of linesOf(tokenHash)) {
      for (const [connection, address] of carried) if (!addresses.includes(address)) abort(connection);
    }
  }

  async function dialHere([{ name, tokenHash }, address]: [Connector, string]): Promise<Duplex | undefined> {
    const line = linesOf(tokenHash).findLast(({ session }) => !session.destroyed && !session.closed);
    if (!line) return undefined;
    const stream = line.session.request({ ":method": "POST", [ADDRESS_HEADER]: address });
    const headers = await responseOf(stream);
    if (Number(headers[":status"]) !== 200) {
      stream.end().resume();
      const reason =
        Buffer.from(String(headers[REASON_HEADER] ?? ""), "base64")
          .toString()
          .slice(0, 300) || "its line was cut";
      const hint = "Check that address from the connector's own machine.";
      throw new SandboxError("connection_lost", `The connector "${name}" did not reach ${address}: ${reason}.`, hint);
    }
    const outer = asSocket(stream);
    line.carried.set(outer, address);
    outer.once("close", () => line.carried.delete(outer));
    return outer;
  }

  // A connector's line ends at whichever replica it happened to reach.
  const dialAnywhere = replicas.fromAny(`${kind} dial`, dialHere);
  const online = replicas.atEach(`${kind} online`, async (hashes: string[]) => hashes.filter((one) => lines.has(one)));

  return {
    cut: replicas.atEach(`${kind} cut`, async (tokenHash: string) => cut(tokenHash)),
    narrow: replicas.atEach(`${kind} narrow`, narrow),

    async onlineAmong(connectors: Connector[]): Promise<Connector[]> {
      const hashes = connectors.length ? (await online(connectors.map(({ tokenHash }) => tokenHash))).flat() : [];
      return connectors.filter(({ tokenHash }) => hashes.includes(tokenHash));
    },

    /** `isKnown` is asked last, so that a token which is revoked during the handshake gets no line. */
    async accept(
      request: Request,
      tokenHash: string,
      isKnown: () => Promise<boolean>,
      onOpen?: (session: ClientHttp2Session) => void,
    ): Promise<void> {
      const { createWebSocketStream, WebSocketServer } = await import("ws");
      if (linesOf(tokenHash).length >= MAX_LINES) {
        throw new SandboxError("not_ready", `${MAX_LINES} connectors use this token already.`, "End one of them.");
      }
      const server = new WebSocketServer({ noServer: true, maxPayload: 2 ** 24 });
      server.handleUpgrade(request, request.socket, Buffer.alloc(0), async (socket) => {
        keepAlive(socket);
        const transport = createWebSocketStream(socket, lineOptions).on("error", () => {});
        const session = connect("http://connector", { ...sessionOptions, createConnection: () => transport });
        const line = { session, carried: new Map() };
        lines.set(tokenHash, [...linesOf(tokenHash), line]);
        session.on("error", () => socket.terminate()).once("connect", widenWindow);
        session.once("close", () => socket.terminate());
        socket.once("close", () => {
          session.destroy(new Error("The connector has gone."));
          const others = linesOf(tokenHash).filter((other) => other !== line);
          if (others.length) lines.set(tokenHash, others);
          else lines.delete(tokenHash);
        });
        topics.notify(`connector:${tokenHash}`);
        onOpen?.(session);
        if (!(await isKnown())) cut(tokenHash);
      });
    },

    async dial(connector: Connector, address: string): Promise<Duplex> {
      const { name, tokenHash } = connector;
      const wait = { deadline: Date.now() + RETURN_MS, signal: stopping };
      const connection = await topics.until(`connector:${tokenHash}`, () => dialAnywhere([connector, address]), wait);
      if (connection) return "rstCode" in connection ? asSocket(connection) : connection;
      const hint = "Ask whoever runs `parallelsandbox connector` in that network to start it.";
      throw new SandboxError("not_ready", `The connector "${name}", which leads to ${address}, is offline.`, hint);
    },
  };
}

export type Lines = ReturnType<typeof createLines>;
