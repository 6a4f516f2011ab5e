import { createReadStream, readdirSync } from "node:fs";
import { basename, dirname } from "node:path";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { newRoom, piecesOf } from "../../sync/content.ts";
import { encodeFrames, type Frame, PIECE_BYTES } from "../../sync/frames.ts";
import type { Piece } from "../../sync/messages.ts";
import { type BytePath, joinPath, onDisk, toBytePath } from "../../sync/paths.ts";
import { FILE, FOLDER, isGone, isPortable, portableMode, statOf } from "../../sync/stamps.ts";
import { WORK } from "../../tools/box-path.ts";
import { SandboxError } from "../../tools/errors.ts";
import { readPipe } from "../processes/run.ts";
import { spawn } from "../processes/spawn.ts";
import type { Sending } from "../protocol/files.ts";
import type { Exchange } from "../serve.ts";
import { existing, OWN } from "./places.ts";

/** The folder is the archive's top entry. */
async function* archiveOf(folder: string): AsyncGenerator<Buffer> {
  const without = folder === WORK ? ["--anchored", `--exclude=${OWN.slice(1)}`] : [];
  const options = ["--create", "--use-compress-program=gzip -1", "--ignore-failed-read", ...without];
  const tar = spawn(["tar", ...options, "--", basename(folder)], { cwd: dirname(folder) });
  const complaint = text(readPipe(tar.stderr));
  // If the reader leaves, the pipe closes, and that ends tar.
  yield* readPipe(tar.stdout);
  // 1 says that a file changed while it was read.
  if ((await tar.exited).exitCode > 1) throw new Error(await complaint);
}

/** An archive travels to the adapter as one file with no name. */
async function* asOneFile(content: AsyncIterable<Buffer>): AsyncGenerator<Frame<Piece>> {
  const head = { path: "", mode: FILE | 0o644, at: 0 };
  for await (const chunk of content) {
    yield { head: { ...head }, data: [chunk] };
    head.at += chunk.length;
  }
  yield { head: { ...head, hash: "" } };
}

async function* framesUnder(root: BytePath): AsyncGenerator<Frame<Piece>> {
  const [pending, room] = [[""], newRoom()];
  for (let path = pending.pop(); path !== undefined; path = pending.pop()) {
    const full = joinPath(root, path);
    const mode = portableMode(statOf(onDisk(full))?.mode ?? 0);
    if (!isPortable(mode) || (path && full === OWN)) continue;
    try {
      yield* piecesOf(onDisk(full), path, mode, { room });
      // The adapter takes nothing from a .git, and needs only its name to say so.
      if (mode !== FOLDER || /(^|\/)\.git$/.test(path)) continue;
      for (const name of readdirSync(onDisk(full), "latin1")) pending.push(joinPath(path, name));
    } catch (error) {
      if (!path || !isGone(error)) throw error;
    }
  }
}

/** What follows the reply is then empty, and only tells by its end whether all went well. */
async function* onLane(ticket: string, bytes: AsyncIterable<Buffer>, signal: AbortSignal): AsyncGenerator<Buffer> {
  await pipeline(bytes, (await (await import("./lanes.ts")).claimLane(ticket, signal)).socket);
  yield* [];
}

export function sendPath({ path, as, gzip = false, lane, maxBytes }: Sending, { follow, signal }: Exchange) {
  const { real, stats } = existing(path);
  const isFolder = stats.isDirectory();
  if (maxBytes && stats.size > maxBytes)
    throw new SandboxError("too_large", `${path} is over ${maxBytes / 2 ** 30} GiB.`, "Use sandbox_pull.");
  if (as === "download") follow(isFolder ? archiveOf(real) : createReadStream(real, { highWaterMark: PIECE_BYTES }));
  else {
    const frames = isFolder && as === "archive" ? asOneFile(archiveOf(real)) : framesUnder(toBytePath(real));
    const bytes = encodeFrames(frames, gzip, true);
    follow(lane ? onLane(lane, bytes, signal) : bytes);
  }
  return { isFolder };
}
