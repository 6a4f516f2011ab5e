import { mkdirSync } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { decodeFrames } from "../../sync/frames.ts";
import { type Change, SILENCE_MS } from "../../sync/messages.ts";
import { listed, toText } from "../../sync/paths.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { Applying } from "../protocol/files.ts";
import type { Exchange } from "../serve.ts";
import { Application } from "./application.ts";
import { allMirrors, mirrorAt, RECORDS } from "./mirrors.ts";

export async function apply(request: Applying, { body, signal }: Exchange) {
  if (!request.lane) return applyFrom(body, request);
  const { socket, bytes } = await (await import("./lanes.ts")).claimLane(request.lane, signal);
  socket.setTimeout(SILENCE_MS, () => socket.destroy());
  return applyFrom(bytes, request).finally(() => socket.destroy());
}

async function applyFrom(body: AsyncIterable<Buffer>, request: Applying) {
  const mirror = await mirrorAt(request);
  const { manifest } = mirror;
  return mirror.inTurn(async () => {
    if (manifest.generation !== request.generation) {
      throw new SandboxError("expired", `Another sync to ${request.dest} got ahead of this one.`, "Call again.");
    }
    mkdirSync(RECORDS, { recursive: true });
    await manifest.advance();
    const application = new Application(mirror, await allMirrors());
    const { arrival, restored, notes } = application;
    try {
      const bytes = request.gzip ? pipeline(body, createGunzip({ chunkSize: 2 ** 18 }), () => {}) : body;
      for await (const { head, data } of decodeFrames(bytes)) await application.take(head as Change, data);
    } finally {
      await application.close();
    }
    await application.finish();
    const { sentFiles, deleted } = application;
    const changedOnBox = listed(new Set([...arrival.saved, ...restored]));
    const savedIn = arrival.savedIn && toText(arrival.savedIn);
    const shortNotes = notes.slice(0, 20).map((note) => note.slice(0, 2000));
    return { generation: manifest.generation, sentFiles, deleted, changedOnBox, savedIn, notes: shortNotes };
  });
}
