// A file is served with a type only if its first bytes agree, so that nothing a guest sends can pose as something else.
import { SandboxError } from "../../../tools/errors.ts";

const WEBM = { at: 0, mark: "\x1a\x45\xdf\xa3", extension: "webm" };
const MP4 = { at: 4, mark: "ftyp", extension: "mp4" };

const types = new Map([
  ["image/png", { at: 0, mark: "\x89PNG\r\n\x1a\n", extension: "png" }],
  ["image/jpeg", { at: 0, mark: "\xff\xd8\xff", extension: "jpg" }],
  ["audio/ogg", { at: 0, mark: "OggS", extension: "ogg" }],
  ["audio/webm", WEBM],
  ["video/webm", WEBM],
  ["audio/mp4", MP4],
  ["video/mp4", MP4],
]);

export function checkedFile(contentType: string, bytes: AsyncIterable<Buffer>) {
  const type = types.get(contentType);
  const refusal = (why: string) =>
    new SandboxError("invalid_argument", `A file of the report ${why}.`, `Send ${[...types.keys()].join(", ")}.`);
  if (!type) throw refusal(`is of the type ${contentType.slice(0, 100)}`);
  const { at, mark, extension } = type;
  async function* content() {
    let head = "";
    for await (const chunk of bytes) {
      head += chunk.toString("latin1", 0, at + mark.length - head.length);
      yield chunk;
    }
    if (head.slice(at) !== mark) throw refusal(`is not the ${contentType} that it claims to be`);
  }
  return { extension, content: content() };
}
