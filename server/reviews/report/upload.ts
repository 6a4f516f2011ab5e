// Reads a report as a browser sends it: multipart, with the JSON in the field `report` and then the files that it names.
import { on } from "node:events";
import type { IncomingMessage } from "node:http";
import { finished, type Readable } from "node:stream";
import { messageOf, SandboxError } from "../../../tools/errors.ts";
import { checkReportSize, reportLimits } from "../../../tools/report-limits.ts";
import { type Submission, submission } from "../../../tools/reports.ts";
import { parseArguments } from "../../../tools/validate.ts";
import type { Downloads } from "../../downloads/index.ts";
import { checkedFile } from "./file-types.ts";
import { KEEP_FILES_MS, type KeptFile } from "./store.ts";

const MAX_JSON_BYTES = 4 * 2 ** 20;
/** A phone that loses its signal leaves its connection open, which would hold one of the round's places for good. */
const SILENCE_MS = 60_000;

const malformed = (cause: string) =>
  new SandboxError("invalid_argument", `The report cannot be read: ${cause}.`, "Reload the page, and send it again.");

/** Each file's name, with how its type must begin. */
function filesNamedBy({ marks, attachments, recordings }: Submission): Map<string, string> {
  const named = (type: string, names: (string | undefined)[]) =>
    names.flatMap((name): [string, string][] => (name ? [[name, type]] : []));
  return new Map([
    ...named("image/", [...marks.map(({ picture }) => picture), ...attachments]),
    ...recordings.flatMap(({ audio, video, frames }) => [
      ...named("audio/", [audio]),
      ...named("video/", [video]),
      ...named(
        "image/",
        frames.map(({ file }) => file),
      ),
    ]),
  ]);
}

/** Keeps all of its files, or none. */
export async function receive(request: IncomingMessage, downloads: Downloads, accountId: string) {
  // Node takes no more of a body than was declared.
  const declared = request.headers["content-length"];
  if (!declared) throw malformed("it has no Content-Length");
  checkReportSize(Number(declared));
  request.setTimeout(SILENCE_MS);
  const { default: busboy } = await import("busboy");
  const files = new Map<string, KeptFile>();
  try {
    const form = busboy({ headers: request.headers, limits: { fields: 1, fieldSize: MAX_JSON_BYTES + 1 } });
    let json = "null";
    let wanted: Map<string, string> | undefined;
    const read = () => parseArguments(submission, JSON.parse(json));
    form.on("field", (_name, value, { valueTruncated }) => {
      if (valueTruncated) form.destroy(new SandboxError("too_large", "The report's words are over 4 MiB."));
      json = value;
    });
    // An error reaches the file that is being read too, and is thrown from there.
    form.on("file", (_name, bytes) => bytes.on("error", () => {})).on("error", () => {});
    // It may have been lost already.
    finished(request, (error) => error && form.destroy(new Error("the connection was lost")));
    const parts = on(request.pipe(form), "file", { close: ["close"] });
    for await (const part of parts) {
      const [name, bytes, { mimeType: contentType }] = part as [string, Readable, { mimeType: string }];
      wanted ??= filesNamedBy(read());
      const type = wanted.get(name);
      if (!type || files.has(name) || !contentType.startsWith(type)) throw malformed("it holds a stray file");
      const { extension, content } = checkedFile(contentType, bytes);
      const file = { name: `${name}.${extension}`, contentType };
      const limits = { maxBytes: reportLimits.bytes, keepMs: KEEP_FILES_MS, room: "reports' files" } as const;
      const { id } = await downloads.save({ origin: "", caller: { accountId } }, { ...file, content, ...limits });
      files.set(name, { id, ...file });
    }
    const sent = read();
    if (files.size < filesNamedBy(sent).size) throw malformed("a file that it names is missing");
    return { ...sent, files: Object.fromEntries(files) };
  } catch (error) {
    request.unpipe().resume();
    await Promise.all([...files.values()].map(({ id }) => downloads.discard(id)));
    const isOurFault = error instanceof SandboxError || (error as NodeJS.ErrnoException).syscall;
    throw isOurFault ? error : malformed(messageOf(error).slice(0, 200));
  }
}
