import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { type BytePath, nameOf, onDisk, parentOf } from "../../sync/paths.ts";
import { statOf } from "../../sync/stamps.ts";
import type { Arrival } from "./arrival.ts";

/** Folders that the box does not have yet. They are filled out of sight and renamed once, which spares each file a rename. */
export class NewFolders {
  /** Where each is meanwhile. */
  readonly #hidden = new Map<BytePath, BytePath>();
  readonly #tops: BytePath[] = [];
  #scratch: string | undefined;

  constructor(private readonly arrival: Arrival) {}

  /** Where a path is to be written, if it lies in one of these. */
  placeOf(path: BytePath): BytePath | undefined {
    const folder = this.#hidden.get(parentOf(path));
    return folder && `${folder}/${nameOf(path)}`;
  }

  /** Says whether it took the folder, which it does unless something is at its path. */
  add(path: BytePath): boolean {
    let place = this.placeOf(path);
    if (!place) {
      if (statOf(this.arrival.landing.fileAt(path))) return false;
      this.#scratch ??= mkdtempSync(`${this.arrival.staging}/`);
      place = `${this.#scratch}/${this.#tops.length}`;
    }
    mkdirSync(onDisk(place));
    if (!this.#hidden.has(parentOf(path))) this.#tops.push(path);
    this.#hidden.set(path, place);
    return true;
  }

  reveal(): void {
    try {
      for (const path of this.#tops) {
        this.arrival.landing.makeFolder(parentOf(path));
        this.#move(this.#hidden.get(path) as BytePath, path);
      }
    } finally {
      if (this.#scratch) rmSync(this.#scratch, { recursive: true, force: true });
    }
  }

  /** A link, a large file or a command may have had the same folder made meanwhile. */
  #move(from: BytePath, path: BytePath): void {
    const to = this.arrival.landing.fileAt(path);
    const there = statOf(to);
    if (there?.isDirectory() && this.#hidden.has(path)) {
      for (const name of readdirSync(onDisk(from), "latin1")) this.#move(`${from}/${name}`, `${path}/${name}`);
      return;
    }
    if (there) this.arrival.save(path);
    renameSync(onDisk(from), to);
  }
}
