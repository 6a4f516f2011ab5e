import { constants, mkdirSync, openSync, writeSync } from "node:fs";
import { readKernelFile } from "../processes/table.ts";
import type { Ending } from "../protocol/commands.ts";

/** What is remembered of every command, across restarts of the box, so that no id runs twice. */
export interface Entry {
  execId: string;
  /** Its start only. */
  cmd: string;
  digest?: string | undefined;
  note?: string;
  startedAt: number;
  background: boolean;
  ending?: Ending;
}

/** Outside /work, where `git clean` would take it. */
const DIR = "/var/lib/sbx";
const PATH = `${DIR}/commands.jsonl`;
/** The first line of its journal. A fork finds its parent's there, whose commands it has not run. */
const OWNER = process.env.SBX_BOX_ID ?? "";
/** Blanks that are written ahead, so that commands are still remembered when the disk has filled. */
const SPARE_BYTES = 32 * 1024;
/** Where the lines end, and where the blanks do. */
let [end, size] = [0, 0];
let unwritten = "";
let fd: number | undefined;

export const lost: Ending = { exitCode: null, cause: "The box was stopped or restarted while this ran." };

/** A later line for an id adds to the earlier ones. */
export function remember(entry: Partial<Entry> & { execId: string }): void {
  // The newline comes first, so that a line torn by a crash spoils no other.
  write(`\n${JSON.stringify(entry)}`);
}

function write(text: string): void {
  unwritten += text;
  try {
    if (fd === undefined) {
      mkdirSync(DIR, { recursive: true });
      fd = openSync(PATH, end ? constants.O_WRONLY | constants.O_CREAT : "w");
    }
    const lines = Buffer.from(unwritten);
    if (writeSync(fd, lines, 0, lines.length, end) < lines.length) return;
    end += lines.length;
    unwritten = "";
    size = Math.max(size, end);
    if (size - end < SPARE_BYTES) size += writeSync(fd, " ".repeat(SPARE_BYTES), size);
  } catch {
    // On a full disk the command that frees space must still run.
  }
}

export function recall(): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  const text = readKernelFile(PATH);
  const [owner, ...lines] = text.split("\n");
  const isForeign = owner !== OWNER;
  // Now, since the disk may be full by the first command.
  if (isForeign) write(OWNER);
  else [end, size] = [Buffer.byteLength(text.trimEnd()), Buffer.byteLength(text)];
  for (const line of isForeign ? [] : lines) {
    try {
      const entry: Entry = JSON.parse(line);
      if (entry.cmd || entries.has(entry.execId)) {
        entries.set(entry.execId, { ending: lost, ...entries.get(entry.execId), ...entry });
      }
    } catch {
      // A torn line.
    }
  }
  return entries;
}
