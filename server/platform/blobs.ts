import { createWriteStream } from "node:fs";
import { mkdir, open, rename, rm, statfs } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { SandboxError } from "../../tools/errors.ts";

/** Bytes too large for the database. Keys are made by the service, never by a caller or a box. */
export interface Blobs {
  /** All or nothing. Resolves to the size. */
  put(key: string, bytes: AsyncIterable<Uint8Array>): Promise<number>;
  /** `end` is inclusive. */
  open(key: string, range?: { start: number; end: number }): Promise<Readable>;
  delete(key: string): Promise<void>;
}

const CHECK_EVERY_BYTES = 16 * 2 ** 20;

/**
 * A large file stops short of `reserveBytes`: a box chooses its size, and the database may be on the same disk. Small
 * ones, such as screenshots, go on until a quarter of that is left.
 */
export function fileBlobs(root: string, reserveBytes = 2 * 2 ** 30): Blobs {
  async function* leavingRoom(bytes: AsyncIterable<Uint8Array>) {
    let [total, checked] = [0, -Infinity];
    for await (const chunk of bytes) {
      total += chunk.length;
      if (total > checked + CHECK_EVERY_BYTES) {
        const { bavail, bsize } = await statfs(root);
        const hint = "Ask the operator to free some space. To fetch a file, use sandbox_pull, which keeps no copy.";
        if (bavail * bsize < (total > CHECK_EVERY_BYTES ? reserveBytes : reserveBytes / 4))
          throw new SandboxError("disk_full", "The service's disk is nearly full.", hint);
        checked = total;
      }
      yield chunk;
    }
  }
  const partOf = (key: string) => `${join(root, key)}.part`;
  return {
    async put(key, bytes) {
      await mkdir(dirname(join(root, key)), { recursive: true });
      const file = createWriteStream(partOf(key), { highWaterMark: 2 ** 20 });
      await pipeline(leavingRoom(bytes), file).catch(async (error) => {
        await rm(partOf(key), { force: true });
        throw error;
      });
      await rename(partOf(key), join(root, key));
      return file.bytesWritten;
    },
    open: async (key, range) => (await open(join(root, key))).createReadStream({ ...range, highWaterMark: 2 ** 19 }),
    async delete(key) {
      await Promise.all([join(root, key), partOf(key)].map((path) => rm(path, { force: true })));
    },
  };
}
