import { createHash, type Hash, hash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, type PathLike, readlinkSync, readSync } from "node:fs";
import { type Frame, PIECE_BYTES } from "./frames.ts";
import type { Piece } from "./messages.ts";
import type { BytePath } from "./paths.ts";
import { FOLDER, kindOf, LINK, matches, type Stamp, UNSURE } from "./stamps.ts";
import { isTurnOver, nextTurn } from "./turns.ts";

/** It only tells one version of a file from the next, and processors have instructions for it. */
const ALGORITHM = "sha1";
const MAX_REREADS = 2;

export const hashOf = (content: string | Buffer): string => hash(ALGORITHM, content, "base64url");

/** What was a file a moment ago may now be a link to a secret, or a pipe that never opens. */
const READ_FLAGS = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);

interface Reading {
  hashed?: boolean;
  /** Every piece is read into this, and so lasts only until the next. Fresh memory costs many times the read. */
  room: Buffer;
  /** How the file was last seen, which saves a look before a small one is read. */
  seen?: Stamp;
}

export const newRoom = (): Buffer => Buffer.allocUnsafeSlow(PIECE_BYTES);
/** Hashes can share one, since a piece is digested as soon as it is read. */
const hashingRoom = newRoom();

function stampOfOpen(fd: number): Stamp {
  const stats = fstatSync(fd);
  if (stats.isFile()) return stats;
  throw Object.assign(new Error("It is no longer a file."), { code: "ENOENT" });
}

/** Reads a file, link or folder as frames. A file that changes meanwhile is read again, but not for ever. */
export function* piecesOf(
  source: PathLike,
  path: BytePath,
  mode: number,
  { hashed, room, seen }: Reading,
): Generator<Frame<Piece>> {
  if (kindOf(mode) === FOLDER) return yield { head: { path, mode, at: 0, hash: "" } };
  if (kindOf(mode) === LINK) {
    const target = readlinkSync(source, "buffer");
    return yield { head: { path, mode, at: 0, hash: hashOf(target) }, data: [target] };
  }
  const fd = openSync(source, READ_FLAGS);
  try {
    let before = seen && seen.size <= PIECE_BYTES && seen.ctimeMs !== UNSURE ? seen : stampOfOpen(fd);
    // Setting one up costs more than hashing a small file.
    let digest: Hash | undefined;
    for (let at = 0, rereads = 0; ; ) {
      const data = room.subarray(0, readSync(fd, room, 0, Math.min(PIECE_BYTES, before.size - at), at));
      if (data.length && at + data.length < before.size) {
        if (hashed) digest = (digest ?? createHash(ALGORITHM)).update(data);
        yield { head: { path, mode, at }, data: [data] };
        at += data.length;
        continue;
      }
      const after = stampOfOpen(fd);
      if (matches(before, after) || rereads++ === MAX_REREADS) {
        const whole = hashed ? (digest?.update(data).digest("base64url") ?? hashOf(data)) : "";
        return yield { head: { path, mode, at, hash: whole }, data: [data] };
      }
      [before, at, digest] = [after, 0, undefined];
    }
  } finally {
    closeSync(fd);
  }
}

export async function hashOnDisk(source: PathLike, mode: number): Promise<string | undefined> {
  for (const { head } of piecesOf(source, "", mode, { hashed: true, room: hashingRoom })) {
    if (isTurnOver()) await nextTurn();
    if (head.hash !== undefined) return head.hash;
  }
}
