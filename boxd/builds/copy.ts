// Runs on the local driver's host: unpacks the pack on its input into its folder, and prints the bytes that takes.
// A box wrote the pack. So this first becomes the boxes' root, who is nobody on the host, and its mount follows no link.
import { ancestorsOf, type BytePath } from "../../sync/paths.ts";
import { entriesOf } from "./pack/format.ts";
import { receivePack } from "./pack/receive.ts";
import { unpackBatch } from "./pack/unpack.ts";

const BLOCK_BYTES = 4096;
const MAX_OUTPUTS = 10_000;
const [owner = Number.NaN, maxBytes = 0] = process.argv.slice(2).map(Number);

const folders = new Set<BytePath>();
let bytes = 0;

function spend(length: number): void {
  bytes += Math.max(1, Math.ceil(length / BLOCK_BYTES)) * BLOCK_BYTES;
  if (!(bytes <= maxBytes)) throw new Error("The copy is too large.");
}

/** Counts a batch before any of it is written. */
async function ask(_job: string, room: ArrayBufferLike, stages: BytePath[]): Promise<void> {
  const entries = entriesOf(Buffer.from(room));
  for (const folder of entries.folders) {
    for (const path of ancestorsOf(`${folder}/`)) {
      if (folders.has(path)) break;
      folders.add(path);
      spend(0);
    }
  }
  for (const [, length] of entries.pieces) spend(length);
  for (const [, , target] of entries.finishes) if (target) spend(0);
  unpackBatch(room, stages);
}

const { setgroups, setgid, setuid } = process as Required<typeof process>;
setgroups([]);
setgid(owner);
setuid(owner);
process.umask(0o022);
const stages = Array.from({ length: MAX_OUTPUTS }, (_, index) => String(index));
void receivePack(process.stdin, stages, [{ ask }]).then((isWhole) => console.log(isWhole ? bytes : 0));
