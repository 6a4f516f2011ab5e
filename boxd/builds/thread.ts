import { parentPort } from "node:worker_threads";
import type { BytePath } from "../../sync/paths.ts";
import { failureOf } from "../failure.ts";
import type { Step } from "../protocol/builds.ts";
import { Survey } from "./inputs/survey.ts";
import { unpackBatch } from "./pack/unpack.ts";
import { batchesOf, type Packing } from "./pack/write.ts";
import { isUntouched } from "./untouched.ts";

let survey: Survey | undefined;
let batches: Iterator<Uint8Array, undefined> | undefined;

const jobs = {
  survey(step: Step, loginEnv: string) {
    survey = new Survey(step, loginEnv);
    return { digest: survey.digest, out: survey.out, unmatched: survey.unmatched };
  },
  changes: (loginEnv: string): BytePath[] => survey?.changes(loginEnv) ?? [],
  startPack(packing: Packing): void {
    batches = batchesOf(packing);
  },
  nextBatch: () => batches?.next().value,
  unpackBatch,
  isUntouched,
};
export type Jobs = typeof jobs;

parentPort?.on("message", ({ name, input }: { name: keyof Jobs; input: unknown[] }) => {
  try {
    parentPort?.postMessage({ value: Reflect.apply(jobs[name], undefined, input) });
  } catch (error) {
    parentPort?.postMessage({ failure: failureOf(error).toJSON() });
  }
});
