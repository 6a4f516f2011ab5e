import { once } from "node:events";
import { Parser, type ReadEntry } from "tar";
import { newRoom, piecesOf } from "../../sync/content.ts";
import { MAX_ENTRIES, type Piece } from "../../sync/messages.ts";
import { type BytePath, isWithin, joinPath, listed, parentOf, toBytePath, toText } from "../../sync/paths.ts";
import { FILE, LINK, portableMode, statOf } from "../../sync/stamps.ts";
import { isTurnOver, nextTurn } from "../../sync/turns.ts";
import { messageOf, SandboxError } from "../../tools/errors.ts";
import type { Exchange } from "../serve.ts";
import { Arrival } from "./arrival.ts";
import { OWN, realDest } from "./places.ts";

/** Bounds what one step can inflate to. */
const STEP_BYTES = 16 * 2 ** 10;

const refusal = (cause: string) =>
  new SandboxError(
    "invalid_argument",
    `The upload ${cause}.`,
    "Send a whole tar.gz, such as from `tar -czf - -C DIR .`.",
  );

function pathIn(name: string): BytePath {
  const names = name.split("/").filter((part) => part && part !== ".");
  if (names.includes("..")) throw refusal(`holds ${name.slice(0, 200)}, which leads out of dest`);
  // The parser would take the map of such a file's holes for its content.
  if (/(^|\/)GNUSparseFile\.\d+\//.test(name))
    throw refusal(`holds ${name.slice(0, 200)}, which was packed as a sparse file`);
  if (name.includes("\ufffd")) throw refusal(`holds ${name.slice(0, 200)}, whose name is not UTF-8`);
  return toBytePath(names.join("/"));
}

/** Unpacks a tar.gz as a sync would deliver it: whole files, fresh times, and nothing through a link. */
export async function unpack({ dest }: { dest: string }, { body }: Exchange) {
  const root = toBytePath(realDest(dest));
  const arrival = new Arrival(root);
  const { landing } = arrival;
  const skipped: BytePath[] = [];
  let [files, bytes, entries] = [0, 0, 0];

  function put(piece: Piece, data: Buffer[] = []): void {
    const whole = arrival.stage(piece, data);
    if (!whole) return;
    bytes += arrival.place(piece, whole.staged, whole.before).size;
    files++;
  }

  const room = newRoom();
  function copy(from: BytePath, path: BytePath): void {
    const stats = landing.hasFolder(parentOf(from)) ? statOf(landing.fileAt(from)) : undefined;
    if (!stats?.isFile()) return void skipped.push(path);
    for (const { head, data } of piecesOf(landing.fileAt(from), path, portableMode(stats.mode), { room }))
      put(head, data);
  }

  function onReadEntry(entry: ReadEntry): void {
    if (++entries > MAX_ENTRIES) throw new SandboxError("too_large", `The upload holds over ${MAX_ENTRIES} files.`);
    const [path, target] = [pathIn(entry.path), entry.linkpath ?? ""];
    if (entry.type === "Directory" && !path) return void entry.resume();
    if (!path || isWithin(OWN, joinPath(root, path))) skipped.push(path);
    else if (entry.type === "Directory") landing.makeFolder(path);
    else if (entry.type === "SymbolicLink") put({ path, mode: LINK, at: 0, hash: "" }, [Buffer.from(target)]);
    else if (entry.type === "Link") copy(pathIn(target), path);
    else if (!/^(Old|Contiguous)?File$/.test(entry.type)) skipped.push(path);
    else {
      const piece = { path, mode: FILE | ((entry.mode ?? 0o644) & 0o777), at: 0 };
      if (entry.size === 0) put({ ...piece, hash: "" });
      entry.on("data", (chunk) => {
        put({ ...piece, hash: piece.at + chunk.length === entry.size ? "" : undefined }, [chunk]);
        piece.at += chunk.length;
      });
    }
    entry.resume();
  }

  // Entries are consumed as they come, so the parser works, and throws, within each write.
  let failure: unknown;
  const parser = new Parser({ strict: true, onReadEntry, maxDecompressionRatio: Number.POSITIVE_INFINITY });
  parser.on("error", (error) => {
    failure ??= refusal(`is not a whole tar.gz (${messageOf(error)})`);
  });
  parser.on("ignoredEntry", ({ path, type }: ReadEntry) => {
    failure ??= refusal(`holds ${path.slice(0, 200)} in a form that cannot be unpacked (${type})`);
  });
  const ended = once(parser, "end").catch(() => {});
  try {
    for await (const chunk of body) {
      for (let at = 0; at < chunk.length; at += STEP_BYTES) {
        parser.write(chunk.subarray(at, at + STEP_BYTES));
        if (failure) throw failure;
        if (isTurnOver()) await nextTurn();
      }
    }
    parser.end();
    await ended;
    if (failure) throw failure;
  } finally {
    landing.discard();
  }
  return { files, bytes, skipped: listed(skipped), savedIn: arrival.savedIn && toText(arrival.savedIn) };
}
