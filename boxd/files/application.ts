import { type Stats, unlinkSync } from "node:fs";
import { lengthOf } from "../../sync/frames.ts";
import type { Change, Piece } from "../../sync/messages.ts";
import { type BytePath, joinPath, parentOf, toText } from "../../sync/paths.ts";
import { FILE, FOLDER, kindOf, statOf, UNSURE } from "../../sync/stamps.ts";
import { messageOf } from "../../tools/errors.ts";
import { Arrival } from "./arrival.ts";
import { isAsSynced } from "./drift.ts";
import { applyGitState } from "./git.ts";
import { isSyncedByAny, type Mirror } from "./mirrors.ts";
import { NewFolders } from "./new-folders.ts";
import { Writer } from "./writer.ts";

const noStamp = { mtimeMs: 0, ctimeMs: UNSURE, keptAt: -1 };

/** One sync, as the box takes it in. Each file is checked just before it is replaced or deleted. */
export class Application {
  readonly arrival: Arrival;
  readonly restored: BytePath[] = [];
  readonly notes: string[] = [];
  sentFiles = 0;
  deleted = 0;
  readonly #newFolders: NewFolders;
  readonly #writer = new Writer();
  /** It works alongside, on one repository at a time. */
  #git: Promise<void> = Promise.resolve();
  readonly #lastSteps: (() => Promise<void>)[] = [];

  constructor(
    private readonly mirror: Mirror,
    private readonly everyMirror: Mirror[],
  ) {
    this.arrival = new Arrival(mirror.root);
    this.#newFolders = new NewFolders(this.arrival);
  }

  async take(change: Change, data: Buffer[]): Promise<void> {
    const { arrival } = this;
    if ("pack" in change) {
      const whole = arrival.stage(change.pack, data);
      return void (whole && arrival.place(change.pack, whole.staged, whole.before));
    }
    if ("repo" in change) return this.#beginGit(change);
    if ("remove" in change) return this.#remove(change.remove);
    if (!this.#putInNewFolder(change, data)) return this.#put(change, data);
  }

  /** Keeps what has come, also of a sync that was cut. */
  async close(): Promise<void> {
    const [failure] = await Promise.all([this.#writer.close(), this.#git]);
    try {
      this.arrival.landing.discard();
      this.#newFolders.reveal();
      // Not before, or after a crash it would list files that never came into sight.
      this.mirror.manifest.save();
    } finally {
      this.mirror.originals.close();
    }
    if (failure) throw failure;
  }

  /** For a sync that came whole, once it is closed. */
  async finish(): Promise<void> {
    for (const step of this.#lastSteps) await step();
    await this.mirror.originals.compact(this.mirror.manifest);
  }

  #beginGit(change: Extract<Change, { repo: BytePath }>): void {
    const { root, manifest } = this.mirror;
    const folder = toText(joinPath(root, change.repo));
    const fail = (error: unknown) => void this.notes.push(`Git in ${folder} is not up to date: ${messageOf(error)}`);
    const begin = async () => {
      const { notes, finish } = await applyGitState(folder, change);
      this.notes.push(...notes);
      this.#lastSteps.push(() => finish(manifest.entries.size).catch(fail));
    };
    this.arrival.landing.makeFolder(change.repo);
    manifest.repos.add(change.repo);
    this.#git = this.#git.then(begin).catch(fail);
  }

  #putInNewFolder({ path, mode, at, hash }: Piece, data: Buffer[]): boolean {
    const { manifest, originals } = this.mirror;
    if (at || hash === undefined || manifest.entries.has(path)) return false;
    if (mode === FOLDER) {
      const isTaken = this.#newFolders.add(path);
      if (isTaken) manifest.set(path, { mode, size: 0, hash, ...noStamp });
      return isTaken;
    }
    const place = kindOf(mode) === FILE && this.#newFolders.placeOf(path);
    if (!place) return false;
    const keptAt = originals.keep(data);
    this.#writer.write(place, mode, data, ({ size, mtimeMs, ctimeMs }) => {
      manifest.set(path, { mode, size, hash, mtimeMs, ctimeMs, keptAt });
      this.sentFiles++;
    });
    return true;
  }

  async #put(piece: Piece, data: Buffer[]): Promise<void> {
    const { arrival, mirror } = this;
    const { path, mode, at, hash = "" } = piece;
    if (mode === FOLDER) {
      arrival.landing.makeFolder(path);
      return mirror.manifest.set(path, { mode, size: 0, hash, ...noStamp });
    }
    const whole = arrival.stage(piece, data);
    if (!whole) return;
    const { staged, before } = whole;
    const entry = { mode, size: at + lengthOf(data), hash, ...noStamp };
    if (!before && mirror.manifest.entries.has(path)) this.restored.push(path);
    if (before && (await isAsSynced(arrival.landing.fileAt(path), before, entry))) arrival.landing.discard();
    else {
      if (before && !before.isDirectory() && !(await this.#isSynced(path, before))) arrival.save(path);
      const { mtimeMs, ctimeMs } = arrival.place(piece, staged, before);
      Object.assign(entry, { mtimeMs, ctimeMs });
    }
    if (at === 0) entry.keptAt = mirror.originals.keep(data);
    mirror.manifest.set(path, entry);
    this.sentFiles++;
  }

  async #remove(path: BytePath): Promise<void> {
    const { arrival, mirror } = this;
    const [entry, file] = [mirror.manifest.entries.get(path), arrival.landing.fileAt(path)];
    const stats = entry && arrival.landing.hasFolder(parentOf(path)) ? statOf(file) : undefined;
    if (stats?.isDirectory() && entry?.mode === FOLDER) arrival.removeIfEmpty(path);
    // Where one is a folder and the other is not, what is there now is the box's own.
    else if (stats && !stats.isDirectory() && entry?.mode !== FOLDER) {
      if (await this.#isSynced(path, stats)) unlinkSync(file);
      else arrival.save(path);
      this.deleted++;
    }
    mirror.manifest.delete(path);
  }

  #isSynced(path: BytePath, stats: Stats): Promise<boolean> {
    return isSyncedByAny(this.everyMirror, joinPath(this.mirror.root, path), stats);
  }
}
