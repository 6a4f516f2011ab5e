import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import type { Entry } from "../../sync/messages.ts";
import type { BytePath } from "../../sync/paths.ts";
import { type Stamp, statOf } from "../../sync/stamps.ts";
import { isTurnOver, nextTurn } from "../../sync/turns.ts";
import type { Target } from "../protocol/files.ts";

export interface Synced extends Entry, Stamp {
  /** Where `Originals` keeps its content, or -1. */
  keptAt: number;
}

type Row =
  | [path: BytePath]
  | [path: BytePath, mode: number, size: number, hash: string, mtimeMs: number, ctimeMs: number, keptAt: number];

const ROWS_A_LINE = 2000;

const rowOf = (path: BytePath, it: Synced): Row => [path, it.mode, it.size, it.hash, it.mtimeMs, it.ctimeMs, it.keptAt];

/**
 * What syncs have put in one place. On disk it is a journal, so one edit costs one line. A line that a crash loses
 * costs a resend and nothing else, since files are checked against what remains.
 */
export class Manifest {
  readonly entries = new Map<BytePath, Synced>();
  readonly repos = new Set<BytePath>();
  generation: string = randomUUID();
  #unsaved: Row[] = [];
  #rowsOnDisk = 0;
  #isIntact = false;

  constructor(
    private readonly file: string,
    readonly target: Target,
  ) {}

  static async load(file: string): Promise<Manifest | undefined> {
    let manifest: Manifest | undefined;
    try {
      const [first = "", ...lines] = readFileSync(file, "utf8").split("\n");
      manifest = new Manifest(file, JSON.parse(first));
      for (const line of lines) {
        manifest.#replay(JSON.parse(line));
        if (isTurnOver()) await nextTurn();
      }
      manifest.#isIntact = true;
    } catch {
      // What came before a torn line holds, but no adapter knows that state.
      if (manifest) manifest.generation = randomUUID();
    }
    return manifest;
  }

  set(path: BytePath, entry: Synced): void {
    this.entries.set(path, entry);
    this.#unsaved.push(rowOf(path, entry));
  }

  delete(path: BytePath): void {
    if (this.entries.delete(path)) this.#unsaved.push([path]);
  }

  /** Starts a generation, before anything changes. */
  async advance(): Promise<void> {
    this.generation = randomUUID();
    const isBloated = this.#rowsOnDisk > 2 * this.entries.size + ROWS_A_LINE;
    if (!this.#isIntact || isBloated || !statOf(this.file)) await this.rewrite();
  }

  save(): void {
    const rows = this.#unsaved.splice(0);
    const wasIntact = this.#isIntact;
    this.#rowsOnDisk += rows.length + 1;
    this.#isIntact = false;
    // Only the last line names the generation, so that a journal which stops short is one that no adapter knows.
    for (let at = 0; at <= rows.length; at += ROWS_A_LINE) {
      const generation = at + ROWS_A_LINE > rows.length ? this.generation : randomUUID();
      appendFileSync(this.file, this.#lineOf(rows.slice(at, at + ROWS_A_LINE), generation));
    }
    this.#isIntact = wasIntact;
  }

  async rewrite(): Promise<void> {
    const part = `${this.file}.part`;
    const rows = Array.from(this.entries, ([path, entry]) => rowOf(path, entry));
    writeFileSync(part, JSON.stringify(this.target));
    for (let at = 0; at <= rows.length; at += ROWS_A_LINE) {
      appendFileSync(part, this.#lineOf(rows.slice(at, at + ROWS_A_LINE)));
      if (isTurnOver()) await nextTurn();
    }
    renameSync(part, this.file);
    [this.#unsaved, this.#rowsOnDisk, this.#isIntact] = [[], rows.length, true];
  }

  #lineOf(rows: Row[], generation = this.generation): string {
    return `\n${JSON.stringify({ generation, repos: [...this.repos], rows })}`;
  }

  #replay({ generation, repos, rows }: { generation: string; repos: BytePath[]; rows: Row[] }): void {
    this.generation = generation;
    this.#rowsOnDisk += rows.length + 1;
    for (const repo of repos) this.repos.add(repo);
    for (const row of rows) {
      if (row.length === 1) this.entries.delete(row[0]);
      else {
        const [path, mode, size, hash, mtimeMs, ctimeMs, keptAt] = row;
        this.entries.set(path, { mode, size, hash, mtimeMs, ctimeMs, keptAt });
      }
    }
  }
}
