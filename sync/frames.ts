// The stream between adapter and boxd. A frame is two 32-bit lengths, a JSON head, and raw data. A frame with no head
// ends the stream, so that one which was cut is never taken for whole.
import { pipeline } from "node:stream";
import { createGzip } from "node:zlib";
import { SandboxError } from "../tools/errors.ts";
import { isTurnOver, nextTurn } from "./turns.ts";

export interface Frame<Head> {
  head: Head;
  /** In parts, as they arrived: joining them would copy every byte. */
  data?: Buffer[];
}

const PREFIX_BYTES = 8;
const MAX_HEAD_BYTES = 64 * 2 ** 20;
/** The most data in one frame. */
export const PIECE_BYTES = 2 ** 20;
const BATCH_BYTES = 256 * 2 ** 10;
/** From here, a write of its own costs less than a copy into the batch. */
const LARGE_BYTES = 128 * 2 ** 10;

export const lengthOf = (parts: Buffer[]): number => parts.reduce((sum, part) => sum + part.length, 0);

async function* batches<Head>(frames: AsyncIterable<Frame<Head>>, lends: boolean): AsyncGenerator<Buffer> {
  const newBatch = () => Buffer.allocUnsafe(BATCH_BYTES + LARGE_BYTES);
  let [batch, batched] = [newBatch(), 0];
  for await (const { head, data = [] } of frames) {
    const start = Buffer.from(`00000000${JSON.stringify(head)}`);
    start.writeUInt32BE(start.length - PREFIX_BYTES, 0);
    start.writeUInt32BE(lengthOf(data), 4);
    for (const part of [start, ...data]) {
      const isLarge = part.length >= LARGE_BYTES;
      if (!isLarge) batched += part.copy(batch, batched);
      if (!isLarge && batched < BATCH_BYTES) continue;
      if (batched) yield lends || !isLarge ? batch.subarray(0, batched) : Buffer.from(batch.subarray(0, batched));
      if (isLarge) yield lends ? part : Buffer.from(part);
      else if (!lends) batch = newBatch();
      batched = 0;
    }
    if (isTurnOver()) await nextTurn();
  }
  yield batch.fill(0, batched, batched + PREFIX_BYTES).subarray(0, batched + PREFIX_BYTES);
}

/**
 * It is done with a frame before it asks for the next, so data may be lent. With `lends`, its own chunks are too, which
 * suits `pipeline`: that lets a large chunk drain before it asks for more.
 */
export function encodeFrames<Head>(
  frames: AsyncIterable<Frame<Head>>,
  gzip: boolean,
  lends = false,
): AsyncIterable<Buffer> {
  const plain = batches(frames, lends || gzip);
  // A failure reaches the reader as the error of the last stream.
  return gzip ? pipeline(plain, createGzip({ level: 1, chunkSize: BATCH_BYTES }), () => {}) : plain;
}

/** Chunks may be lent, for as long as it takes `PIECE_BYTES` more to come. A frame's data is then lent too. */
export async function* decodeFrames(
  bytes: AsyncIterable<Buffer>,
  maxHeadBytes = MAX_HEAD_BYTES,
): AsyncGenerator<Required<Frame<unknown>>> {
  // The parts of the field that is being read, of which `missing` bytes are still to come.
  let parts: Buffer[] = [];
  let field: "prefix" | "head" | "data" | "end" = "prefix";
  let [missing, dataBytes] = [PREFIX_BYTES, 0];
  let head: unknown;
  for await (const chunk of bytes) {
    for (let at = 0; at < chunk.length || !missing; ) {
      if (field === "end") throw new SandboxError("invalid_argument", "The stream goes on after its end.");
      const part = chunk.subarray(at, at + missing);
      at += part.length;
      missing -= part.length;
      if (part.length) parts.push(missing && field === "head" ? Buffer.from(part) : part);
      if (missing) break;
      const whole = parts;
      parts = [];
      if (field === "data") {
        yield { head, data: whole };
        if (isTurnOver()) await nextTurn();
        field = "prefix";
        missing = PREFIX_BYTES;
        continue;
      }
      const joined = whole.length === 1 ? part : Buffer.concat(whole);
      if (field === "head") {
        head = JSON.parse(joined.toString());
        field = "data";
        missing = dataBytes;
        continue;
      }
      const headBytes = joined.readUInt32BE(0);
      dataBytes = joined.readUInt32BE(4);
      if (headBytes > maxHeadBytes || dataBytes > PIECE_BYTES)
        throw new SandboxError("too_large", `A frame is over ${maxHeadBytes >> 20} MiB, or its data over 1 MiB.`);
      field = headBytes ? "head" : "end";
      missing = headBytes || Number.POSITIVE_INFINITY;
    }
  }
  if (field !== "end") throw new SandboxError("connection_lost", "The stream was cut before its end.", "Call again.");
}
