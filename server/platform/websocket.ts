import type { Request } from "express";
import type { WebSocket } from "ws";
import { SandboxError } from "../../tools/errors.ts";

/** Proxies close a silent connection. */
export const TICK_MS = 30_000;

/** Gives a way to take the request's socket. It never calls back after a bad handshake, or if the caller has gone. */
export async function upgraderOf(request: Request, maxPayload = 2 ** 20) {
  if (!request.headers.upgrade) throw new SandboxError("invalid_argument", "This is a WebSocket.", "Open it as one.");
  const { WebSocketServer } = await import("ws");
  const server = new WebSocketServer({ noServer: true, maxPayload });
  return (use: (socket: WebSocket) => void) => server.handleUpgrade(request, request.socket, Buffer.alloc(0), use);
}

/** Pings at each tick until the socket closes, and ends one that has not answered by the next. */
export function keepAlive(socket: WebSocket, onTick: () => unknown): void {
  let hasAnswered = true;
  const tick = setInterval(() => {
    if (!hasAnswered) return socket.terminate();
    hasAnswered = false;
    socket.ping();
    onTick();
  }, TICK_MS);
  socket.on("pong", () => (hasAnswered = true)).once("close", () => clearInterval(tick));
}
