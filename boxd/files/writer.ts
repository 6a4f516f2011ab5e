import { Worker } from "node:worker_threads";
import { lengthOf } from "../../sync/frames.ts";
import type { BytePath } from "../../sync/paths.ts";
import type { Stamp } from "../../sync/stamps.ts";
import { writeNewFile } from "./new-file.ts";
import type { Order, Outcome } from "./writer-thread.ts";

/** Fewer do not repay a thread's start. */
const FILES_ALONE = 500;
const [BATCHES, BATCH_FILES, BATCH_BYTES] = [4, 64, 2 ** 19];

interface Batch {
  orders: Order[];
  onWritten: ((stamp: Stamp) => void)[];
  /** Where its content begins and ends so far, in the shared memory. */
  start: number;
  end: number;
}

/** Writes new files. Making one is mostly the kernel's work, so a thread takes as many as it can keep up with. */
export class Writer {
  #count = 0;
  #thread: { worker: Worker; shared: Buffer } | undefined;
  /** The starts of the parts of the shared memory that are free. None is, until the thread listens. */
  #free: number[] = [];
  #filling: Batch | undefined;
  readonly #sent: Batch[] = [];
  #failure: Error | undefined;
  #onAnswer = () => {};

  write(path: BytePath, mode: number, data: Buffer[], onWritten: (stamp: Stamp) => void): void {
    if (this.#failure) throw this.#failure;
    if (++this.#count === FILES_ALONE) this.#start();
    const batch = this.#batchFor(lengthOf(data));
    if (!batch || !this.#thread) {
      onWritten(writeNewFile(path, mode, data));
      return;
    }
    const start = batch.end;
    for (const part of data) batch.end += part.copy(this.#thread.shared, batch.end);
    batch.onWritten.push(onWritten);
    if (batch.orders.push([path, mode, start, batch.end]) === BATCH_FILES) this.#send();
  }

  /** Resolves once nothing more will be written, to what went wrong in the thread. */
  async close(): Promise<Error | undefined> {
    this.#send();
    while (this.#sent.length) await new Promise<void>((resolve) => (this.#onAnswer = resolve));
    void this.#thread?.worker.terminate();
    return this.#failure;
  }

  #batchFor(bytes: number): Batch | undefined {
    if (bytes > BATCH_BYTES) return undefined;
    if (this.#filling && this.#filling.end + bytes > this.#filling.start + BATCH_BYTES) this.#send();
    const start = this.#filling ? undefined : this.#free.pop();
    if (start !== undefined) this.#filling = { orders: [], onWritten: [], start, end: start };
    return this.#filling;
  }

  #send(): void {
    if (!this.#filling) return;
    this.#sent.push(this.#filling);
    this.#thread?.worker.postMessage(this.#filling.orders);
    this.#filling = undefined;
  }

  #start(): void {
    const workerData = new SharedArrayBuffer(BATCHES * BATCH_BYTES);
    try {
      const worker = new Worker("/.sbx/boxd/writer-thread.cjs", { workerData });
      worker.on("message", (outcome) => this.#take(outcome)).on("error", (error) => this.#lose(error));
      this.#thread = { worker, shared: Buffer.from(workerData) };
    } catch {
      // A box that has no thread to spare does without.
    }
  }

  #take({ stamps, failure }: Outcome): void {
    const batch = this.#sent.shift();
    if (!batch) this.#free = Array.from({ length: BATCHES }, (_, index) => index * BATCH_BYTES);
    else this.#free.push(batch.start);
    for (const [index, stamp] of stamps.entries()) batch?.onWritten[index]?.(stamp);
    if (failure) this.#failure ??= Object.assign(new Error(), failure);
    this.#onAnswer();
  }

  #lose(error: Error): void {
    if (this.#sent.splice(0).length || this.#filling) this.#failure ??= error;
    [this.#free, this.#filling] = [[], undefined];
    this.#onAnswer();
  }
}
