import { chmodSync, lutimesSync, mkdirSync, renameSync, rmdirSync, rmSync, type Stats } from "node:fs";
import { Landing } from "../../sync/landing.ts";
import type { Piece } from "../../sync/messages.ts";
import { type BytePath, joinPath, onDisk, parentOf } from "../../sync/paths.ts";
import { codeOf, FILE, kindOf, type Stamp, statOf, UNSURE } from "../../sync/stamps.ts";
import { WORK } from "../../tools/box-path.ts";
import { freshTime, UMASK } from "./new-file.ts";
import { OWN, ownFolder } from "./places.ts";

// What was on its way in when the box last went down.
rmSync(`${OWN}/incoming`, { recursive: true, force: true });

/** One delivery of files into a folder of the box. What stands in their way is saved. */
export class Arrival {
  readonly landing: Landing;
  readonly saved = new Set<BytePath>();
  readonly staging = ownFolder("incoming");
  readonly #shelf = `${OWN}/saved/${new Date().toISOString().replaceAll(":", "")}`;

  constructor(private readonly root: BytePath) {
    mkdirSync(onDisk(root), { recursive: true });
    this.landing = new Landing(root, (path) => {
      this.save(path);
      return true;
    });
  }

  /** The folder that stands for the dest among the saved files, if there are any. */
  get savedIn(): BytePath | undefined {
    return this.saved.size ? this.#shelf + this.root.slice(WORK.length) : undefined;
  }

  save(path: BytePath): void {
    this.saved.add(path);
    // A name that is taken is passed over, and so is a saved link, which may lead anywhere.
    const names = path.split("/");
    let kept = this.savedIn ?? "";
    for (const [index, name] of names.entries()) {
      mkdirSync(onDisk(kept), { recursive: true });
      const isTaken = (stats?: Stats) => stats && !(stats.isDirectory() && index < names.length - 1);
      kept = joinPath(kept, name);
      while (isTaken(statOf(onDisk(kept)))) kept += "~";
    }
    renameSync(this.landing.fileAt(path), onDisk(kept));
    this.landing.forgetFolders();
  }

  /** Says whether the folder was empty, and so is gone. */
  removeIfEmpty(path: BytePath): boolean {
    try {
      rmdirSync(this.landing.fileAt(path));
    } catch (error) {
      if (codeOf(error) === "ENOTEMPTY") return false;
      throw error;
    }
    this.landing.forgetFolders();
    return true;
  }

  /** After the last piece, gives the staged file, and what is at its path now. */
  stage(piece: Piece, data: Buffer[]): { staged: string | Buffer; before: Stats | undefined } | undefined {
    const staged = this.landing.stage(piece, data, this.staging);
    if (!staged) return undefined;
    this.landing.makeFolder(parentOf(piece.path));
    return { staged, before: statOf(this.landing.fileAt(piece.path)) };
  }

  /** Gives a staged file its real name. */
  place({ path, mode }: Piece, staged: string | Buffer, before: Stats | undefined): Stamp {
    const [file, time] = [this.landing.fileAt(path), freshTime(path, before)];
    if (before?.isDirectory() && !this.removeIfEmpty(path)) this.save(path);
    if (kindOf(mode) === FILE && mode & UMASK) chmodSync(staged, mode & 0o777);
    lutimesSync(staged, time / 1000, time / 1000);
    renameSync(staged, file);
    this.landing.landed();
    const { size = 0, mtimeMs = 0, ctimeMs = UNSURE } = statOf(file) ?? {};
    return { size, mtimeMs, ctimeMs: Math.abs(mtimeMs - time) < 0.01 ? ctimeMs : UNSURE };
  }
}
