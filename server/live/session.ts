// What the live screen and the terminal share: a WebSocket that lasts for as long as its first answer stays true.
import type { Duplex } from "node:stream";
import type { Request } from "express";
import type { WebSocket } from "ws";
import { messageOf, SandboxError } from "../../tools/errors.ts";
import { ASK_AGAIN, type LiveState } from "../../tools/live.ts";
import { type Boxes, hasEnded } from "../boxes/index.ts";
import type { Box, OpenBox } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { newsTopics } from "../platform/news.ts";
import { keepAlive, upgraderOf } from "../platform/websocket.ts";

const USE_MS = 500;
const LEAVE_MS = 1000;
const MAX_SOCKETS = 20;

export interface Access {
  mayInput: boolean;
  mayWake: boolean;
  /** Another person holds the screen. */
  isHidden?: boolean;
  keepsAwake?: boolean;
}

export interface Session {
  socket: WebSocket;
  box: OpenBox;
  access: Access;
  /** Says that content follows. From then on, the end of the socket ends `tunnel`. */
  begin(tunnel: Duplex, more?: { hasScrollback: boolean }): void;
  /** Resolves once the bytes have left, so that a slow viewer slows the box and fills no memory. */
  send(bytes: Buffer): Promise<unknown>;
  forward(bytes: Buffer, tunnel: Duplex): void;
  /** Looking lets a box freeze, and input does not. */
  countAsUse(): void;
}

interface Visit {
  box: Box;
  /** A member's id, or one name for all guests. */
  visitor: string;
  /** Asked again at any news of the box. It throws when the visitor may no longer be here. */
  accessTo(box: Box): Promise<Access>;
  carry(session: Session): Promise<void>;
}

function obstacleOf(box: Box, { mayWake, isHidden }: Access): LiveState | undefined {
  if (hasEnded(box)) return { state: "ended" };
  if (isHidden) return { state: "held" };
  return box.status === "frozen" ? { state: "asleep", mayWake } : undefined;
}

/** Ended first, since boxd hangs up on a client that resets many streams. A box that goes on sending is cut off. */
function leave(tunnel: Duplex): void {
  tunnel.end();
  setTimeout(() => tunnel.destroy(new Error("The page has left.")), LEAVE_MS).unref();
}

export function createSessions({ topics }: Context, boxes: Boxes) {
  const counts = new Map<string, number>();
  const wake = (box: Box) => boxes.use(box, async (open) => open);

  function sessionOf(socket: WebSocket, box: OpenBox, access: Access): Session {
    let usedAt = 0;
    return {
      socket,
      box,
      access,
      begin(tunnel, more) {
        if (socket.readyState === socket.OPEN) socket.once("close", () => leave(tunnel));
        else leave(tunnel);
        tunnel.on("drain", () => socket.resume());
        socket.send(JSON.stringify({ state: "live", mayInput: access.mayInput, ...more } satisfies LiveState));
      },
      send: (bytes) => new Promise((resolve) => socket.send(bytes, resolve)),
      forward(bytes, tunnel) {
        if (socket.readyState === socket.OPEN && tunnel.writable && !tunnel.write(bytes)) socket.pause();
      },
      countAsUse() {
        if (Date.now() - usedAt < USE_MS) return;
        usedAt = Date.now();
        wake(box).catch(() => {});
      },
    };
  }

  async function attend(socket: WebSocket, { box: { id }, accessTo, carry }: Visit): Promise<void> {
    async function judge() {
      const box = await boxes.get(id);
      const access = await accessTo(box);
      const obstacle = obstacleOf(box, access);
      return { box, access, obstacle, verdict: JSON.stringify([access, obstacle]) };
    }
    const askAgain = () => socket.close(ASK_AGAIN);
    const first = judge();
    const check = () => Promise.all([first, judge()]).then(([a, b]) => a.verdict === b.verdict || askAgain(), askAgain);
    const unsubscribe = topics.subscribe(newsTopics.box(id), check);
    // A guest's link ends by the clock alone.
    keepAlive(socket, check);
    const closed = new Promise((resolve) => socket.once("close", resolve)).then(unsubscribe);

    const { box, access, obstacle } = await first;
    if (obstacle) return socket.send(JSON.stringify(obstacle));
    if (access.keepsAwake) boxes.use(box, () => closed).catch(() => {});
    const link = boxes.linkIfAwake(id);
    await carry(sessionOf(socket, link ? { ...box, link } : await wake(box), access));
    socket.close();
  }

  /** Refuses as any route does, or takes the request's socket. */
  return async function open(request: Request, visit: Visit): Promise<void> {
    const { mayWake } = await visit.accessTo(visit.box);
    const upgrade = await upgraderOf(request);
    const key = `${visit.box.id} ${visit.visitor}`;
    const countOf = () => counts.get(key) ?? 0;
    if (countOf() >= MAX_SOCKETS) {
      throw new SandboxError("over_limit", `This box is open in ${MAX_SOCKETS} pages.`, "Close some.");
    }
    upgrade((socket) => {
      counts.set(key, countOf() + 1);
      socket.on("error", () => socket.terminate());
      socket.once("close", () => (countOf() > 1 ? counts.set(key, countOf() - 1) : counts.delete(key)));
      const waking = mayWake && "wake" in request.query ? wake(visit.box) : undefined;
      Promise.resolve(waking)
        .then(() => (socket.readyState === socket.OPEN ? attend(socket, visit) : undefined))
        .catch((error) => {
          socket.send(JSON.stringify({ state: "failed", error: messageOf(error) } satisfies LiveState));
          socket.close();
        });
    });
  };
}
