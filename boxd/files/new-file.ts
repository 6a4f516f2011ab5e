import { closeSync, fchmodSync, fstatSync, futimesSync, openSync, type Stats, unlinkSync } from "node:fs";
import { writeAll } from "../../sync/landing.ts";
import { type BytePath, onDisk } from "../../sync/paths.ts";
import type { Stamp } from "../../sync/stamps.ts";

/** The bits that a new file lacks until they are set. */
export const UMASK = 0o022;

/** Build tools must see a file as new. Python goes by whole seconds in telling whether its compiled copy is. */
export function freshTime(path: BytePath, before?: Stats): number {
  const now = Date.now();
  const earliest = before && path.endsWith(".py") ? (Math.floor(before.mtimeMs / 1000) + 1) * 1000 : 0;
  // No write by anyone else will leave this very time, not even one in the same tick of the clock.
  return Math.max(now, earliest) + 0.5;
}

/** Writes all of a file or none, where nobody looks yet. */
export function writeNewFile(path: BytePath, mode: number, data: Buffer[]): Stamp {
  const fd = openSync(onDisk(path), "wx", mode & 0o777);
  try {
    const time = freshTime(path) / 1000;
    writeAll(fd, data);
    if (mode & UMASK) fchmodSync(fd, mode & 0o777);
    futimesSync(fd, time, time);
    const { size, mtimeMs, ctimeMs } = fstatSync(fd);
    return { size, mtimeMs, ctimeMs };
  } catch (error) {
    unlinkSync(onDisk(path));
    throw error;
  } finally {
    closeSync(fd);
  }
}
