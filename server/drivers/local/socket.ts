import { once } from "node:events";
import { closeSync, openSync, renameSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";

type Name = "boxd.sock" | "lanes.sock";

/** A socket's path may have 108 bytes at most, so it is reached through a descriptor of its folder. */
async function inFolder<T>(dir: string, act: (shortDir: string) => Promise<T>): Promise<T> {
  const fd = openSync(dir, "r");
  try {
    return await act(`/proc/self/fd/${fd}`);
  } finally {
    closeSync(fd);
  }
}

/** Lends `handOver` a listening socket to pass to a child. Connections queue from then on, until boxd accepts them. */
export const withListener = <T>(dir: string, name: Name, handOver: (fd: number) => T | Promise<T>): Promise<T> =>
  inFolder(dir, async (shortDir) => {
    // Closing a server unlinks the name that it was bound to, so the lasting name is another.
    const bound = `${shortDir}/${process.hrtime.bigint()}.sock`;
    const server = createServer().listen({ path: bound, exclusive: true });
    try {
      await once(server, "listening");
      renameSync(bound, `${shortDir}/${name}`);
      return await handOver((server as unknown as { _handle: { fd: number } })._handle.fd);
    } finally {
      server.close();
    }
  });

export const connectTo = (dir: string, name: Name): Promise<Socket> =>
  inFolder(dir, async (shortDir) => {
    const socket = connect(`${shortDir}/${name}`);
    await once(socket, "connect");
    return socket;
  });
