import { closeSync, fstatSync, openSync, readSync, renameSync, writeFileSync } from "node:fs";
import { hashOf } from "../../sync/content.ts";
import { statOf } from "../../sync/stamps.ts";
import { isTurnOver, nextTurn } from "../../sync/turns.ts";
import type { Manifest, Synced } from "./manifest.ts";

/** Small enough to stay in the processor's cache. */
const BATCH_BYTES = 2 ** 16;
const SLACK_BYTES = 32 * 2 ** 20;

/** Synced files as they arrived, one after another in one file, so that a diff has something to compare with. */
export class Originals {
  #fd: number | undefined;
  #end = 0;
  readonly #batch = Buffer.allocUnsafeSlow(BATCH_BYTES);
  #batched = 0;
  #compactAt = SLACK_BYTES;

  constructor(private readonly file: string) {}

  /** Says where it will be. */
  keep(data: Buffer[]): number {
    if (this.#fd === undefined) {
      this.#fd = openSync(this.file, "a");
      this.#end = fstatSync(this.#fd).size;
    }
    const at = this.#end;
    for (const part of data) {
      if (this.#batched + part.length > BATCH_BYTES) this.#flush();
      if (part.length > BATCH_BYTES) writeFileSync(this.#fd, part);
      else this.#batched += part.copy(this.#batch, this.#batched);
      this.#end += part.length;
    }
    return at;
  }

  close(): void {
    try {
      this.#flush();
    } finally {
      if (this.#fd !== undefined) closeSync(this.#fd);
      this.#fd = undefined;
    }
  }

  /** The hash is checked, so whatever a crash or a full disk did to the file costs only the diff. */
  read({ keptAt, size, hash }: Synced): Buffer | undefined {
    if (keptAt < 0 || !statOf(this.file)) return undefined;
    const [content, fd] = [Buffer.alloc(size), openSync(this.file, "r")];
    readSync(fd, content, 0, size, keptAt);
    closeSync(fd);
    return hashOf(content) === hash ? content : undefined;
  }

  /** Drops old versions once they take more room than the current ones. */
  async compact(manifest: Manifest): Promise<void> {
    if (this.#end < this.#compactAt) return;
    const kept = [...manifest.entries.values()].filter(({ keptAt }) => keptAt >= 0);
    this.#compactAt = 2 * kept.reduce((sum, { size }) => sum + size, 0) + SLACK_BYTES;
    if (this.#end < this.#compactAt) return;
    const fresh = new Originals(`${this.file}.part`);
    fresh.keep([]);
    for (const entry of kept) {
      const content = this.read(entry);
      entry.keptAt = content ? fresh.keep([content]) : -1;
      if (isTurnOver()) await nextTurn();
    }
    fresh.close();
    renameSync(fresh.file, this.file);
    this.#end = fresh.#end;
    await manifest.rewrite();
  }

  #flush(): void {
    const batch = this.#batch.subarray(0, this.#batched);
    this.#batched = 0;
    if (this.#fd !== undefined) writeFileSync(this.#fd, batch);
  }
}
