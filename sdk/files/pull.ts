import { statSync } from "node:fs";
import { basename, dirname, join, posix } from "node:path";
import { z } from "zod";
import { lengthOf } from "../../sync/frames.ts";
import { MAX_ENTRIES } from "../../sync/messages.ts";
import { listed, nameOf, toBytePath } from "../../sync/paths.ts";
import { FILE, isPortable, kindOf, portableMode, statOf } from "../../sync/stamps.ts";
import { boxPath, OPEN_FOLDERS } from "../../tools/box-path.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { InputOf, OutputOf } from "../../tools/index.ts";
import type { Client } from "../client.ts";
import { believed, lie, MAX_NAME_BYTES, persistently, pulled } from "./box-end.ts";
import { explained, localPath } from "./local-path.ts";
import { Receiver } from "./receiver.ts";
import { isSafeToWrite } from "./safe-names.ts";

const pieceHead = z.object({
  // A character beyond one byte would turn into another on its way to the disk.
  path: z.string().regex(/^[^\u0100-\uffff]{0,4096}$/),
  mode: z.int().transform(portableMode).refine(isPortable),
  at: z.int().min(0),
  hash: z.string().optional(),
});

/** As `cp` has it: a file goes into a folder that exists, or that is written with a slash at its end. */
function placeOfFile(given: string, name: string): string {
  const named = localPath(given);
  const isFolder = /[\\/]$/.test(given) || statSync(named, { throwIfNoEntry: false })?.isDirectory();
  return isFolder ? join(named, name) : named;
}

async function attempt(client: Client, input: InputOf<"sandbox_pull">, receiver: Receiver) {
  const path = boxPath("path", input.path, OPEN_FOLDERS);
  const named = localPath(input.localPath);
  const { isFolder, frames, close } = await pulled(client, input.id, path, input.extract ? "frames" : "archive");
  const totals = { files: 0, bytes: 0 };
  // The folder itself is no entry.
  let [entries, nameBytes] = [-1, 0];
  let unfinished: string | undefined;
  try {
    const extracted = isFolder && input.extract;
    const place = extracted ? named : placeOfFile(input.localPath, posix.basename(path) + (isFolder ? ".tar.gz" : ""));
    if (extracted && statOf(place) && !statSync(place, { throwIfNoEntry: false })?.isDirectory()) {
      const hint = "Name a folder, or set extract to false for a tar.gz.";
      throw new SandboxError("conflict", `localPath: ${place} is not a folder, and ${path} is.`, hint);
    }
    receiver.open(extracted ? place : dirname(place));
    for await (const { head, data } of frames) {
      const piece = believed(pieceHead, head);
      if (!extracted && (piece.path || kindOf(piece.mode) !== FILE)) throw lie();
      if (unfinished !== undefined && piece.path !== unfinished) throw lie();
      if (unfinished === undefined) nameBytes += piece.path.length;
      if (unfinished === undefined || piece.at === 0 || !lengthOf(data)) entries++;
      if (entries > MAX_ENTRIES || nameBytes > MAX_NAME_BYTES) {
        const what = `${path} holds over ${MAX_ENTRIES} files, or over ${MAX_NAME_BYTES >> 20} MiB of names.`;
        throw new SandboxError("too_large", what, "Set extract to false.");
      }
      unfinished = piece.hash === undefined ? piece.path : undefined;
      if (!extracted) piece.path = toBytePath(basename(place));
      if (!piece.path) continue;
      if (extracted && !isSafeToWrite(piece.path, process.platform)) receiver.skip(piece.path);
      else if (await receiver.take(piece, data)) {
        totals.files++;
        totals.bytes += piece.at + lengthOf(data);
      }
    }
    if (unfinished !== undefined) throw lie();
    return { localPath: place, extracted, ...totals };
  } finally {
    close();
    receiver.close();
  }
}

export async function pull(client: Client, input: InputOf<"sandbox_pull">): Promise<OutputOf<"sandbox_pull">> {
  const receiver = new Receiver();
  const result = await persistently(() => attempt(client, input, receiver)).catch((error) =>
    Promise.reject(explained(error)),
  );
  const { replaced, skipped, savedIn } = receiver;
  const ok = [...skipped].every((path) => nameOf(path) === ".git");
  const why = "A skipped path has a local link, file or folder in its way, or a name that is unsafe here.";
  return {
    ok,
    ...result,
    replaced: replaced.size ? listed(replaced) : undefined,
    savedIn,
    skipped: skipped.size ? listed(skipped) : undefined,
    notes: ok ? undefined : [why],
  };
}
