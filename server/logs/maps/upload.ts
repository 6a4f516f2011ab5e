import { on } from "node:events";
import type { IncomingMessage } from "node:http";
import { finished, type Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { FileInfo } from "busboy";
import { messageOf, SandboxError } from "../../../tools/errors.ts";
import { MAX_MAP_BYTES, type MapStore } from "./store.ts";

export interface Upload {
  /** Read once all parts are, since a form may give it last. */
  release: string;
  /** Of a part's `names`, the first that is a file's path counts. */
  parts: Iterable<Part> | AsyncIterable<Part>;
}
type Part = { names: (string | undefined)[]; bytes: Buffer };

const MAX_PARTS = 5000;
const MAX_UPLOAD_BYTES = 512 * 2 ** 20;
const MAX_RELEASE = 200;
const EXAMPLE = "Send multipart, as in: curl -F release=1.4.0 -F /assets/app.js.map=@dist/assets/app.js.map";
const invalid = (message: string) => new SandboxError("invalid_argument", message, EXAMPLE);

/** A script's path as a stack spells it, from its own path or URL or its map's. */
export const scriptPathOf = (name: string): string | undefined =>
  URL.parse(name, "http://host")?.pathname.replace(/\.map$/i, "");

function scriptOf(names: Part["names"]): string {
  const script = names.map((name) => scriptPathOf(name ?? "")).find((path) => /^.{1,1000}\.\w+$/.test(path ?? ""));
  if (script) return script;
  throw invalid(`The part "${names[0]?.slice(0, 200)}" is not named by the path that its map is served at.`);
}

export function multipartUpload(request: IncomingMessage): Upload {
  const upload = { release: "", parts: parts() };
  async function* parts(): AsyncIterable<Part> {
    const { default: busboy } = await import("busboy");
    try {
      const limits = { fileSize: MAX_MAP_BYTES + 1, fieldSize: 4 * MAX_RELEASE + 1 };
      const form = busboy({ headers: request.headers, preservePath: true, defParamCharset: "utf8", limits });
      form.on("field", (name, value) => {
        if (name === "release") upload.release = value;
        else form.destroy(new Error(`the part "${name?.slice(0, 200)}" is neither \`release\` nor a file`));
      });
      // A file that is still waiting its turn fails with the form, and that is reported once, below.
      form.on("file", (_name, file) => file.on("error", () => {})).on("error", () => {});
      const files = on(form, "file", { close: ["close"] }) as AsyncIterable<[string, Readable, FileInfo]>;
      // It may have been lost already.
      finished(request, (error) => error && form.destroy(error));
      request.pipe(form);
      for await (const [name, file, { filename }] of files)
        yield { names: [name, filename], bytes: await buffer(file) };
    } catch (error) {
      throw invalid(`The upload cannot be read: ${messageOf(error)}.`);
    } finally {
      request.unpipe().resume();
    }
  }
  return upload;
}

async function assignAll(store: MapStore, source: string, upload: Upload) {
  const mapIds = new Map<string, string>();
  let total = 0;
  for await (const { names, bytes } of upload.parts) {
    const script = scriptOf(names);
    total += bytes.length;
    if (bytes.length > MAX_MAP_BYTES) {
      const hint = "Leave the sources' text out of it, or split the bundle.";
      throw new SandboxError("too_large", `The map of ${script} is over ${MAX_MAP_BYTES / 2 ** 20} MiB.`, hint);
    }
    if (total > MAX_UPLOAD_BYTES || mapIds.size >= MAX_PARTS) {
      const limit = `One upload takes ${MAX_PARTS} maps and ${MAX_UPLOAD_BYTES / 2 ** 20} MiB.`;
      throw new SandboxError("too_large", limit, "Send them in several uploads, with the same release.");
    }
    if (mapIds.has(script)) throw invalid(`Two parts are for ${script}. Name each by its whole served path.`);
    await store.check(bytes).catch((error) => {
      throw invalid(`The part for ${script} is not a source map in UTF-8 JSON: ${messageOf(error).slice(0, 200)}`);
    });
    mapIds.set(script, await store.add(source, script, bytes));
  }
  const release = upload.release.trim();
  if (!release || release.length > MAX_RELEASE) {
    throw invalid(`release: give the one that the page's init has, of up to ${MAX_RELEASE} characters.`);
  }
  if (!mapIds.size) throw invalid("The upload holds no map.");
  for (const [script, mapId] of mapIds) {
    await store.assign({ source, version: release, script }, { mapId, mapPath: script });
  }
  return { ok: true as const, release, scripts: [...mapIds.keys()] };
}

/** Takes all of an upload's maps, or none. A map for the same release and path replaces the earlier one. */
export const takeMaps = (store: MapStore, source: string, upload: Upload) =>
  assignAll(store, source, upload).finally(() => store.trim(source));
