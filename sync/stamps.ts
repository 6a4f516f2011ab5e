// Telling from a file's metadata that it has not changed.
import { lstatSync, type PathLike, type Stats } from "node:fs";

export const [FOLDER, FILE, LINK] = [0o040000, 0o100000, 0o120000];
export const kindOf = (mode: number): number => mode & 0o170000;

/** The mode that travels: a file's permissions, and no more than the kind of anything else. */
export const portableMode = (mode: number): number => (kindOf(mode) === FILE ? FILE | (mode & 0o777) : kindOf(mode));

export const isPortable = (mode: number): boolean => [FILE, FOLDER, LINK].includes(kindOf(mode));

export const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? "";

/** The path is gone, or it or a folder above it has become something else. */
export const isGone = (error: unknown): boolean =>
  ["ENOENT", "ENOTDIR", "ELOOP", "EISDIR", "EINVAL", "ENXIO", "ESPIPE"].includes(codeOf(error));

export const isDenied = (error: unknown): boolean => ["EACCES", "EPERM", "EBUSY"].includes(codeOf(error));

const quietly = { throwIfNoEntry: false };

export function statOf(path: PathLike): Stats | undefined {
  try {
    return lstatSync(path, quietly);
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}

export type Stamp = Pick<Stats, "size" | "mtimeMs" | "ctimeMs">;

export const matches = (stamp: Stamp, stats: Stamp | undefined): boolean =>
  stamp.ctimeMs === stats?.ctimeMs && stamp.mtimeMs === stats.mtimeMs && stamp.size === stats.size;

/** A time that no file has. */
export const UNSURE = -1;

/**
 * File times move in ticks, so a second edit within the tick of the first leaves no trace. The stamp of a file that
 * changed just before `now` therefore matches nothing, and the file is read once more.
 */
export function stampOf({ size, mtimeMs, ctimeMs }: Stats, now: number): Stamp {
  const isInTick = (time: number, tickMs = time % 10 ? 50 : 3000) => Math.abs(now - time) < tickMs;
  return { size, mtimeMs, ctimeMs: isInTick(ctimeMs) || isInTick(mtimeMs) ? UNSURE : ctimeMs };
}
