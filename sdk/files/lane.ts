// On a box's own machine, bytes go straight to boxd and back. The service still authorizes each transfer: boxd uses a
// lane only when the service hands it that lane's ticket.
import { once } from "node:events";
import { constants, open } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { connect, type Socket } from "node:net";
import { Ring } from "../../sync/ring.ts";

export interface Lane {
  socket: Socket;
  /** Its chunks are lent, and it ends without a word when it is cut. */
  bytes: AsyncIterable<Buffer>;
}

/** The name is fixed here, so that a service cannot lead its caller to another program's socket. */
async function laneIn(folder: string, ticket: string): Promise<Lane | undefined> {
  const handle = await open(folder, constants.O_DIRECTORY);
  try {
    if ((await handle.stat()).uid !== process.getuid?.()) return undefined;
    const ring = new Ring();
    // A socket's path may have 108 bytes at most.
    const socket = connect({ path: `/proc/self/fd/${handle.fd}/lanes.sock`, onread: ring.onread });
    await once(socket, "connect");
    socket.on("error", () => {}).write(ticket);
    return { socket, bytes: ring.chunks(socket) };
  } finally {
    await handle.close();
  }
}

/** Where the service's answer says that a lane can be opened. */
export const offerIn = ({ headers }: IncomingMessage): string | undefined => headers["x-psbx-lanes"]?.toString();

/** `undefined` where the bytes must pass through the service after all: it is another user's, or behind a tunnel. */
export const openLane = (offer: string, ticket: string): Promise<Lane | undefined> =>
  laneIn(decodeURI(offer), ticket).catch(() => undefined);

/** Fails only if `bytes` do: why a lane was closed is for the service's answer to say. Chunks may be lent. */
export async function sendOn({ socket }: Lane, bytes: AsyncIterable<Buffer>): Promise<void> {
  for await (const chunk of bytes) if (await new Promise((resolve) => socket.write(chunk, resolve))) return;
  socket.end();
}
