// What the product has acknowledged, and so must keep. A call that failed may or may not have taken effect.
import { hash } from "node:crypto";
import type { NoteView } from "../../tools/notes.ts";

export const ABSENT = "absent";
export const BUILT = "out/made";
export const digestOf = (content: string | Buffer): string => hash("sha1", content);

export class BoxLedger {
  /** For each path under /work, what it may hold: one digest once a write is acknowledged. */
  readonly files: Map<string, string[]>;
  /** For each command, how often it may have run. */
  readonly runs: Map<string, (0 | 1)[]>;
  /** A part of each step's summary. */
  readonly steps: string[] = [];
  /** A stop was asked for, so it is no fault if the box is found stopped. */
  wasStopped = false;

  constructor(
    readonly id: string,
    parent?: BoxLedger,
  ) {
    this.files = new Map(parent?.files);
    this.runs = new Map(parent?.runs);
  }

  /** Notes what a call is about to write. Call the result once it is acknowledged. */
  willWrite(digests: Map<string, string>): () => void {
    for (const [path, digest] of digests)
      this.files.set(path, [...new Set([...(this.files.get(path) ?? [ABSENT]), digest])]);
    return () => {
      for (const [path, digest] of digests) this.files.set(path, [digest]);
    };
  }
}

export class Ledger {
  readonly violations = new Set<string>();
  readonly tally = new Map<string, number>();
  /** Every box that was acknowledged, purged ones too. */
  readonly boxes: BoxLedger[] = [];
  /** The texts of the notes and answers that were acknowledged to the person. */
  readonly notes = new Set<string>();
  /** The texts that have reached an agent. */
  readonly heard = new Set<string>();
  /** The boxes whose boxd has been killed. */
  readonly killedBoxes = new Set<string>();
  /** From an adapter's last result to its death: what it was about to hand over died with it. */
  readonly adapterDeaths: { agent: string; from: number; to: number }[] = [];

  violate(kind: string, detail: string): void {
    const violation = `${kind}: ${detail}`;
    if (!this.violations.has(violation)) console.log(`${new Date().toISOString()} VIOLATION ${violation}`);
    this.violations.add(violation);
  }

  count(what: string, times = 1): void {
    this.tally.set(what, (this.tally.get(what) ?? 0) + times);
  }

  hear(notes: NoteView[] = []): void {
    for (const { text } of notes) {
      if (this.heard.has(text)) this.violate("note delivered twice", text);
      this.heard.add(text);
    }
  }

  /** `found` has the digest of each file under `folder` that is there. */
  compareFiles(box: BoxLedger, found: Map<string, string>, kind: string, folder = ""): void {
    for (const [path, allowed] of box.files) {
      if (!path.startsWith(folder)) continue;
      const digest = found.get(path) ?? ABSENT;
      // Our own writes are whole or absent, but a command that is cut short leaves what it leaves.
      if (allowed.length > 1 && path.endsWith(BUILT)) continue;
      this.count("checked files");
      if (!allowed.includes(digest)) this.violate(kind, `${box.id} ${path} is ${digest}, not ${allowed.join(" or ")}`);
    }
  }

  compareRuns(box: BoxLedger, lines: string[]): void {
    for (const [token, allowed] of box.runs) {
      const times = lines.filter((line) => line === token).length;
      this.count("checked commands");
      if (times > 1) this.violate("ran twice", `${box.id} ran ${token} ${times} times`);
      else if (!allowed.includes(times as 0 | 1))
        this.violate(times ? "ran though refused" : "command lost", `${box.id} ${token}`);
    }
  }
}
