import type { OnReadOpts, Socket } from "node:net";
import { PIECE_BYTES } from "./frames.ts";

const READ_BYTES = 2 ** 19;
/** A chunk stays as it is until this much more has been taken. */
const LENT_FOR_BYTES = PIECE_BYTES;
/** Also holds the two reads that may wait, the one being taken, and an end too short for a read. */
const RING_BYTES = LENT_FOR_BYTES + 6 * READ_BYTES;

/** Reads a socket into the same memory, round and round. Fresh memory for each read costs several times the read. */
export class Ring {
  readonly #memory = Buffer.allocUnsafeSlow(RING_BYTES);
  readonly #waiting: Buffer[] = [];
  #waitingBytes = 0;
  #at = 0;
  #wake = () => {};

  /** For the socket's options. */
  readonly onread: OnReadOpts = {
    buffer: () => this.#memory.subarray(this.#at, this.#at + READ_BYTES),
    callback: (length) => {
      const chunk = this.#memory.subarray(this.#at, this.#at + length);
      this.#at = this.#at + length + READ_BYTES > RING_BYTES ? 0 : this.#at + length;
      this.#waiting.push(chunk);
      this.#waitingBytes += length;
      this.#wake();
      return this.#waitingBytes <= READ_BYTES;
    },
  };

  /** Ends when the socket closes, for whatever reason. */
  async *chunks(socket: Socket): AsyncGenerator<Buffer> {
    socket.once("close", () => this.#wake());
    for (;;) {
      const chunk = this.#waiting.shift();
      if (chunk) {
        this.#waitingBytes -= chunk.length;
        yield chunk;
      } else if (socket.destroyed) return;
      else {
        socket.resume();
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    }
  }
}
