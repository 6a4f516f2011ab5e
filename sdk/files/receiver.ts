import {
  constants,
  copyFileSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  readlinkSync,
  renameSync,
  type Stats,
  statfsSync,
  symlinkSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hashOnDisk } from "../../sync/content.ts";
import { lengthOf } from "../../sync/frames.ts";
import { Landing } from "../../sync/landing.ts";
import type { Piece } from "../../sync/messages.ts";
import { type BytePath, isWithin, parentOf, toBytePath, toText } from "../../sync/paths.ts";
import { codeOf, FOLDER, isPortable, kindOf, statOf } from "../../sync/stamps.ts";
import { SandboxError } from "../../tools/errors.ts";

/** A box may send without end, and the caller's machine must stay usable. */
const RESERVE_BYTES = 256 * 2 ** 20;
const BLOCK_BYTES = 4096;

function roomIn(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize - Math.min(RESERVE_BYTES, (bavail * bsize) / 2);
}

/** A second name keeps a file of any size at no cost, but only on the same disk, and not on every kind. */
function isLinked(file: string | Buffer, name: string | Buffer): boolean {
  try {
    linkSync(file, name);
    return true;
  } catch {
    return false;
  }
}

/** Writes what a box sends into a local folder. It deletes nothing, and follows no link. */
export class Receiver {
  readonly replaced = new Set<BytePath>();
  readonly skipped = new Set<BytePath>();
  savedIn: string | undefined;
  #landing: Landing | undefined;
  #root = "";
  #room = 0;
  #lastSkipped: BytePath | undefined;

  /** Begins an attempt. What earlier ones replaced stays on record. */
  open(root: string): void {
    mkdirSync(root, { recursive: true });
    this.#room = roomIn(root);
    this.#root = root;
    this.#lastSkipped = undefined;
    this.#landing = new Landing(toBytePath(root), () => false);
  }

  close(): void {
    this.#landing?.discard();
  }

  /** What lies in a skipped folder is not listed as well. */
  skip(path: BytePath): void {
    if (this.#lastSkipped && isWithin(this.#lastSkipped, path)) return;
    this.#lastSkipped = path;
    this.skipped.add(path);
  }

  /** Says whether a file or link is now in place. */
  async take(piece: Piece, data: Buffer[]): Promise<boolean> {
    this.#room -= lengthOf(data) + (piece.at && piece.mode !== FOLDER ? 0 : BLOCK_BYTES);
    if (this.#room < 0) {
      throw new SandboxError(
        "disk_full",
        `The pull would fill the disk of ${this.#root}.`,
        "Pull less, or free some space.",
      );
    }
    if (this.skipped.has(piece.path)) return false;
    try {
      return await this.#write(this.#landing as Landing, piece, data);
    } catch (error) {
      // A name that this disk cannot hold, or a link where making one takes a privilege.
      if (!["EILSEQ", "ENAMETOOLONG", "EPERM", "EINVAL"].includes(codeOf(error))) throw error;
      return this.#refuse(piece.path);
    }
  }

  async #write(landing: Landing, piece: Piece, data: Buffer[]): Promise<boolean> {
    const { path, mode } = piece;
    const folder = parentOf(path);
    // Each folder must come by itself, or one frame could make thousands that no limit counts.
    if (!landing.hasFolder(folder) || (mode === FOLDER && !landing.makeFolder(path))) return this.#refuse(path);
    const staged = mode !== FOLDER && landing.stage(piece, data, `${toBytePath(this.#root)}/${folder}`);
    if (!staged) return false;
    const file = landing.fileAt(path);
    const before = statOf(file);
    if (before && (before.isDirectory() || !isPortable(before.mode))) return this.#refuse(path);
    if (before) {
      const isAlike = kindOf(before.mode) === kindOf(mode) && before.size === piece.at + lengthOf(data);
      const isSame = isAlike && (await hashOnDisk(file, mode)) === (await hashOnDisk(staged, mode));
      if (!isSame) this.#save(path, file, before);
      // Left alone, it sets off no rebuild.
      else if (!((before.mode ^ mode) & 0o100)) {
        landing.discard();
        return true;
      }
    }
    renameSync(staged, file);
    landing.landed();
    return true;
  }

  #refuse(path: BytePath): false {
    this.#landing?.discard();
    this.skip(path);
    return false;
  }

  /** If this fails, the file is not replaced. */
  #save(path: BytePath, file: string | Buffer, stats: Stats): void {
    if (this.replaced.has(path)) return;
    this.savedIn ??= mkdtempSync(join(tmpdir(), "parallelsandbox-replaced-"));
    const shelf = new Landing(toBytePath(this.savedIn), () => false);
    // On a disk that ignores case, two names from the box can be one file here.
    if (shelf.makeFolder(parentOf(path)) && !statOf(shelf.fileAt(path))) {
      if (stats.isSymbolicLink()) symlinkSync(readlinkSync(file, "buffer"), shelf.fileAt(path));
      else if (stats.nlink > 1 || !isLinked(file, shelf.fileAt(path))) {
        if (stats.size > roomIn(this.savedIn)) {
          const what = `The pull would replace ${toText(path)}, and ${this.savedIn} has no room for a copy of it.`;
          throw new SandboxError("disk_full", what, "Move that file away, or pull to another localPath.");
        }
        copyFileSync(file, shelf.fileAt(path), constants.COPYFILE_FICLONE);
      }
    }
    this.replaced.add(path);
  }
}
