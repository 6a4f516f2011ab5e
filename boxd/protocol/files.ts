import { z } from "zod";
import { filesResult } from "../../tools/files.ts";
import type { InputOf } from "../../tools/index.ts";
import { defineMessage } from "./message.ts";

/** What one source is mirrored to: a folder, or `only` one file in it. Paths in these messages are absolute. */
export interface Target {
  dest: string;
  only?: string | undefined;
}

export type FilesRequest = Omit<InputOf<"sandbox_files">, "id">;

const texts = z.array(z.string().max(5000)).max(200);

/** Frames follow the reply: see `sync/messages.ts`. */
export const syncLook = defineMessage<Target & { generation: string; gzip: boolean }>()("syncLook", z.object({}));

export type Applying = Target & { generation: string; gzip: boolean; lane?: string };

/** Frames follow the request, or come on a lane. It is refused unless the box's manifest is still at `generation`. */
export const syncApply = defineMessage<Applying>()(
  "syncApply",
  z.object({
    generation: z.string().max(100),
    sentFiles: z.number(),
    deleted: z.number(),
    changedOnBox: texts,
    savedIn: z.string().max(5000).optional(),
    notes: texts,
  }),
);

/** A tar or tar.gz follows the request. */
export const unpack = defineMessage<{ dest: string }>()(
  "unpack",
  z.object({ files: z.number(), bytes: z.number(), skipped: texts, savedIn: z.string().max(5000).optional() }),
);

export interface Sending {
  path: string;
  as: "download" | "frames" | "archive";
  gzip?: boolean;
  /** A larger file is refused at once. */
  maxBytes?: number;
  /** The ticket of a lane, for frames to travel on instead. */
  lane?: string;
}

/** A file's content follows the reply, or a folder as a tar.gz; or either as frames. */
export const sendPath = defineMessage<Sending>()("sendPath", z.object({ isFolder: z.boolean() }));

export const fileAction = defineMessage<FilesRequest>()(
  "fileAction",
  filesResult.refine((result) => JSON.stringify(result).length < 2 ** 20),
);

export const unsavedWork = defineMessage<object>()("unsavedWork", texts.nullable());
