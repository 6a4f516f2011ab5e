// Makes new files for `writer.ts`, on a second core.
import { parentPort, workerData } from "node:worker_threads";
import type { BytePath } from "../../sync/paths.ts";
import type { Stamp } from "../../sync/stamps.ts";
import { writeNewFile } from "./new-file.ts";

/** Its content lies in the shared memory. */
export type Order = [path: BytePath, mode: number, start: number, end: number];

/** After a failure, the rest of the batch is left unwritten. */
export interface Outcome {
  stamps: Stamp[];
  failure?: { code: string | undefined; message: string };
}

const shared = Buffer.from(workerData as SharedArrayBuffer);

parentPort?.on("message", (orders: Order[]) => {
  const outcome: Outcome = { stamps: [] };
  try {
    for (const [path, mode, start, end] of orders)
      outcome.stamps.push(writeNewFile(path, mode, [shared.subarray(start, end)]));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    outcome.failure = { code, message };
  }
  parentPort?.postMessage(outcome);
});
parentPort?.postMessage({ stamps: [] } satisfies Outcome);
