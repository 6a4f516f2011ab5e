import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import {
  chmodSync,
  chownSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { type BytePath, nameOf, onDisk, toBytePath, toText } from "../../sync/paths.ts";
import { codeOf, statOf } from "../../sync/stamps.ts";
import { WORK } from "../../tools/box-path.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { FilesRequest } from "../protocol/files.ts";
import { existing } from "./places.ts";
import { search } from "./search.ts";

const MAX_FILE_BYTES = 32 * 2 ** 20;
const PAGE_BYTES = 32 * 2 ** 10;
const MAX_LISTED = 1000;
const NEWLINE = 10;

function fileAt(path: string) {
  const found = existing(path);
  if (found.stats.isFile()) return found;
  throw new SandboxError("invalid_argument", `${path} is a folder.`, 'Name a file, or use the action "list".');
}

function smallFileAt(path: string): string {
  const { real, stats } = fileAt(path);
  if (stats.size <= MAX_FILE_BYTES) return real;
  throw new SandboxError("too_large", `${path} is over 32 MiB.`, "Use sandbox_exec, sandbox_get or sandbox_pull.");
}

async function read(path: string, line: number) {
  const file = await readFile(smallFileAt(path));
  let start = 0;
  for (let at = 1; at < line && start < file.length; at++) start = file.indexOf(NEWLINE, start) + 1 || file.length;
  const room = file.subarray(start, start + PAGE_BYTES);
  const isLast = start + room.length === file.length;
  let length = isLast ? room.length : room.lastIndexOf(NEWLINE) + 1;
  // One line that is longer than a page is cut, before the first byte of a character.
  if (!isLast && !length)
    length = file.subarray(start, start + PAGE_BYTES + 1).findLastIndex((byte) => byte >> 6 !== 2);
  const page = room.subarray(0, length);
  if (page.includes(0) || !isUtf8(page)) {
    throw new SandboxError(
      "invalid_argument",
      `${path} is not UTF-8 text.`,
      "Fetch it with sandbox_get or sandbox_pull.",
    );
  }
  const content = page.toString();
  const nextLine = line + Math.max(1, content.split("\n").length - 1);
  return { path, content, bytes: file.length, ...(!isLast && { nextLine, truncated: true as const }) };
}

/** Replaces the file in one step, with its mode and owner kept. */
function write(path: string, content: Buffer) {
  const before = statOf(path) && fileAt(path);
  const real = before?.real ?? path;
  const part = `${dirname(real)}/.sbx-${randomUUID()}.part`;
  try {
    mkdirSync(dirname(real), { recursive: true });
  } catch (error) {
    if (!["EEXIST", "ENOTDIR"].includes(codeOf(error))) throw error;
    throw new SandboxError(
      "conflict",
      `A file stands where ${path} needs a folder.`,
      "Remove it, or name another path.",
    );
  }
  try {
    writeFileSync(part, content);
    if (before) chownSync(part, before.stats.uid, before.stats.gid);
    if (before) chmodSync(part, before.stats.mode);
    renameSync(part, real);
  } finally {
    rmSync(part, { force: true });
  }
  return { path, bytes: content.length };
}

/** Works on bytes, so the rest of the file stays exactly as it is. */
function edit(path: string, old: string, replacement: string) {
  const file = readFileSync(smallFileAt(path));
  // Callers write \n, whatever the file's own line ends are.
  const isCrlf =
    file.includes("\r\n") && !(old.includes("\n") ? file.includes(old) : /(?<!\r)\n/.test(file.toString("latin1")));
  const [from, to] = [old, replacement].map((text) => Buffer.from(isCrlf ? text.replace(/\r?\n/g, "\r\n") : text)) as [
    Buffer,
    Buffer,
  ];
  const at = file.indexOf(from);
  if (at < 0)
    throw new SandboxError(
      "conflict",
      `old: ${path} does not hold this text.`,
      "Read the file, and copy the text exactly.",
    );
  if (file.includes(from, at + 1)) {
    throw new SandboxError(
      "conflict",
      `old: ${path} holds this text more than once.`,
      "Include more of the lines around it.",
    );
  }
  return write(path, Buffer.concat([file.subarray(0, at), to, file.subarray(at + from.length)]));
}

function describe(path: BytePath) {
  const [name, stats] = [toText(nameOf(path)), statOf(onDisk(path))];
  if (stats?.isFile()) return { name, type: "file" as const, bytes: stats.size };
  if (stats?.isSymbolicLink()) return { name, type: "link" as const, target: readlinkSync(onDisk(path)) };
  return { name, type: stats?.isDirectory() ? ("folder" as const) : ("other" as const) };
}

async function list(path: string) {
  const { real, stats } = existing(path);
  if (stats.isFile()) {
    return {
      path,
      type: "file" as const,
      entries: [{ name: basename(path), type: "file" as const, bytes: stats.size }],
    };
  }
  const names = (await readdir(real, "latin1")).sort();
  const entries = names.slice(0, MAX_LISTED).map((name) => describe(`${toBytePath(real)}/${name}`));
  return { path, type: "folder" as const, entries, truncated: names.length > MAX_LISTED || undefined };
}

/** The service has checked that each action has its arguments. */
export async function fileAction({ action, path = WORK, content = "", old = "", query = "", ...rest }: FilesRequest) {
  if (action === "read") return read(path, rest.line);
  if (action === "write") return write(path, Buffer.from(content));
  if (action === "edit") return edit(path, old, rest.new ?? "");
  if (action === "list") return list(path);
  if (action === "search") return search(path, query, rest.regex);
  return (await import("./diff.ts")).diff(path);
}
