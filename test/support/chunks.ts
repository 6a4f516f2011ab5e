import { Readable } from "node:stream";

/** A stream that gives `whole` in pieces of `size` bytes. */
export function inChunks(whole: string | Buffer, size: number): Readable {
  const bytes = Buffer.from(whole);
  const pieceAt = (_: unknown, at: number) => bytes.subarray(at * size, (at + 1) * size);
  return Readable.from(Array.from({ length: Math.ceil(bytes.length / size) }, pieceAt));
}
