import { connect, type Socket } from "node:net";
import { until } from "../commands/waiting.ts";
import { isListening } from "../processes/counters.ts";
import { CONNECTION_WAIT_MS, untilPortIsDue } from "../services/index.ts";

/** The last is what the box's own host name resolves to. */
const LOOPBACKS = ["127.0.0.1", "::1", "127.0.0.2"];
/** A probe hangs up as soon as it is connected. */
const PROBE_MS = 500;
const PORT_CHECK_MS = 50;

/** The closed ports that a probe has taken for open, and until when connections wait for each. */
const promised = new Map<number, number>();

async function tryLoopbacks(port: number): Promise<Socket | undefined> {
  for (const host of LOOPBACKS) {
    const socket = connect({ host, port, allowHalfOpen: true, noDelay: true });
    const isOpen = await new Promise((resolve) =>
      socket.once("connect", () => resolve(true)).on("error", () => resolve(false)),
    );
    if (isOpen) return socket;
  }
  return undefined;
}

async function untilPromiseIsKept(port: number): Promise<boolean> {
  const ms = (promised.get(port) ?? 0) - Date.now();
  return ms > 0 && until(() => isListening(port), { ms, everyMs: PORT_CHECK_MS });
}

/** Connects to a port of this box, waiting for a program that is on its way there. Gives nothing if it is closed. */
export async function connectToOwnPort(port: number): Promise<Socket | undefined> {
  let socket = await tryLoopbacks(port);
  if (!socket && (await untilPortIsDue(port))) socket = await tryLoopbacks(port);
  if (!socket && (await untilPromiseIsKept(port))) socket = await tryLoopbacks(port);
  if (socket) promised.delete(port);
  return socket;
}

/**
 * Sees whether a connection to a closed port hangs up without a word, as `nc -z` does. A caught connection always
 * opens, so that script now goes on as if the server were up, and the connections that follow had better wait for it.
 */
export function noteProbe(socket: Socket, port: number): Promise<void> {
  return new Promise((resolve) => {
    const onEnd = () => {
      // Once only, or a health check would keep a dead server's clients waiting for ever.
      if (!socket.bytesRead && !promised.has(port)) promised.set(port, Date.now() + CONNECTION_WAIT_MS);
      resolve();
    };
    if (socket.readableEnded) return onEnd();
    setTimeout(resolve, PROBE_MS);
    socket.once("data", () => resolve()).once("end", onEnd);
  });
}
