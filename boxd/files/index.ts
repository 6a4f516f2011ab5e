import { stopMarkingAhead } from "../../sync/heap.ts";
import type * as protocol from "../protocol/files.ts";
import type { Exchange, MessageHandlers } from "../serve.ts";
import { whileFilesArrive } from "../services/index.ts";
import { giveBackWhenQuiet } from "./memory.ts";

/** Each part is loaded on first use, so that a box starts fast and idles small. */
const onDemand =
  <Request, Reply>(load: () => Promise<(request: Request, exchange: Exchange) => Reply | Promise<Reply>>) =>
  async (request: Request, exchange: Exchange): Promise<Reply> => {
    stopMarkingAhead();
    // This marks the end of the bytes that follow a reply.
    exchange.signal.addEventListener("abort", giveBackWhenQuiet);
    try {
      return await (await load())(request, exchange);
    } finally {
      giveBackWhenQuiet();
    }
  };

const apply = onDemand(async () => (await import("./apply.ts")).apply);
const unpack = onDemand(async () => (await import("./unpack.ts")).unpack);

export const fileHandlers: MessageHandlers<typeof protocol> = {
  syncLook: onDemand(async () => (await import("./look.ts")).look),
  syncApply: (request, exchange) => whileFilesArrive(apply(request, exchange)),
  unpack: (request, exchange) => whileFilesArrive(unpack(request, exchange)),
  sendPath: onDemand(async () => (await import("./send.ts")).sendPath),
  fileAction: onDemand(async () => (await import("./actions.ts")).fileAction),
  unsavedWork: onDemand(async () => (await import("./changes.ts")).unsavedWork),
};
