import * as boxd from "../../boxd/protocol/files.ts";
import { boxPath, OPEN_FOLDERS } from "../../tools/box-path.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Downloads } from "../downloads/index.ts";
import type { Driver } from "../drivers/driver.ts";
import type { Handlers } from "../platform/call.ts";
import { MAX_PICTURE_BYTES, smallPicture } from "./picture.ts";
import { routesOn } from "./routes.ts";

const MAX_DOWNLOAD_BYTES = 4 * 2 ** 30;
/** A stop waits two seconds for all that it asks of a box. */
const LAST_LOOK_MS = 1800;

const neededFor = {
  read: ["path"],
  write: ["path", "content"],
  edit: ["path", "old", "new"],
  list: [],
  search: ["query"],
  diff: [],
} as const;

export function createFiles({ boxes, downloads, driver }: { boxes: Boxes; downloads: Downloads; driver?: Driver }) {
  boxes.extend({
    async stopping({ link }) {
      const asking = link.call(boxd.unsavedWork, {}, { signal: AbortSignal.timeout(LAST_LOOK_MS) });
      return { unsavedWork: (await asking.catch(() => ["(unknown: the box could not tell in time)"])) ?? undefined };
    },
  });

  const handlers: Handlers<"sandbox_get" | "sandbox_files"> = {
    async sandbox_get(input, call) {
      const path = boxPath("path", input.path, OPEN_FOLDERS);
      const { reply, bytes } = await call.box.link.open(boxd.sendPath, {
        path,
        as: "download",
        maxBytes: MAX_DOWNLOAD_BYTES,
      });
      const start: Buffer[] = [];
      async function* content() {
        let total = 0;
        for await (const chunk of bytes) {
          total += chunk.length;
          if (total <= MAX_PICTURE_BYTES) start.push(chunk);
          yield chunk;
        }
      }
      const name = path.slice(path.lastIndexOf("/") + 1).toWellFormed() + (reply.isFolder ? ".tar.gz" : "");
      const saved = await downloads.save(call, { name, content: content(), maxBytes: MAX_DOWNLOAD_BYTES });
      const picture = saved.bytes <= MAX_PICTURE_BYTES ? smallPicture(Buffer.concat(start)) : undefined;
      const { url, expiresAt } = saved;
      return { url, bytes: saved.bytes, archive: reply.isFolder, expiresAt, pictures: picture && [picture] };
    },

    async sandbox_files({ id, ...request }, { box }) {
      const missing = neededFor[request.action].find((name) => request[name] === undefined);
      if (missing) throw new SandboxError("invalid_argument", `${missing}: required for ${request.action}`);
      const path = request.path && boxPath("path", request.path, OPEN_FOLDERS);
      return box.link.call(boxd.fileAction, { ...request, path });
    },
  };

  return { handlers, routes: routesOn(driver) };
}
