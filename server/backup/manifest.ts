// A backup is a folder: `data/` as the service keeps it, `layers/` with a tar file for each, and a list of them all.
import { createHash, type Hash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import { messageOf, SandboxError } from "../../tools/errors.ts";
import { requireReadable } from "../platform/format.ts";

export const MANIFEST = "backup.json";

const name = z.string().regex(/^\w[\w-]*$/);
const disks = z.record(name, z.object({ layers: z.array(name), details: z.string() }));
const isInside = (path: string) => path.split(/[/\\]/).every((part) => !/^\.{0,2}$/.test(part));
const schema = z.object({
  format: z.int(),
  createdAt: z.iso.datetime(),
  owners: z.string().optional(),
  /** The SHA-256 of each, by its path under `data/`. */
  files: z.record(z.string().refine(isInside), z.string()),
  layers: z.record(name, z.string()),
  boxes: disks,
  snapshots: disks,
});
export type Manifest = z.output<typeof schema>;

export const layerFileIn = (backup: string, layer: string): string => join(backup, "layers", `${layer}.tar`);
export const bytesOf = (path: string) => createReadStream(path, { highWaterMark: 2 ** 20 });

export const damaged = (cause: string) =>
  new SandboxError("invalid_argument", `The backup is damaged: ${cause}`, "Nothing was changed. Use another copy.");

export async function readManifest(backup: string): Promise<Manifest> {
  const text = await readFile(join(backup, MANIFEST), "utf8").catch((error) => {
    const hint = "Name a folder that `parallelsandbox backup` made.";
    throw new SandboxError("not_found", `No backup can be read in ${backup}: ${messageOf(error)}`, hint);
  });
  try {
    const json = JSON.parse(text);
    // Before its shape, which a newer release may have changed.
    requireReadable(z.int().parse(json.format), "this backup");
    return schema.parse(json);
  } catch (error) {
    throw error instanceof SandboxError ? error : damaged(`${MANIFEST} cannot be read.`);
  }
}

async function* hashed(bytes: AsyncIterable<Buffer>, hash: Hash) {
  for await (const chunk of bytes) {
    hash.update(chunk);
    yield chunk;
  }
}

/** Resolves to the SHA-256, once the file is on the disk. */
export async function writeHashed(
  path: string,
  bytes: () => AsyncIterable<Buffer>,
  signal: AbortSignal,
): Promise<string> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const hash = createHash("sha256");
  await pipeline(hashed(bytes(), hash), createWriteStream(path, { mode: 0o600, flush: true }), { signal });
  return hash.digest("hex");
}

export async function hashOf(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of bytesOf(path)) hash.update(chunk);
  return hash.digest("hex");
}

export const summaryOf = ({ files, boxes, snapshots }: Manifest): string =>
  Object.entries({ Files: files, "Disks of boxes": boxes, Snapshots: snapshots })
    .map(([what, all]) => `${what}: ${Object.keys(all).length}.`)
    .join(" ");
