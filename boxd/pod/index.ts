import { connect } from "node:net";
import { CONTROL_SOCKET, HELD, HOLD, NOT_HELD } from "../protocol/pod.ts";
import { guardMemory } from "./memory.ts";
import { markIfBehind, park, tellIfBehind } from "./parking.ts";

/** A watch would take one of the 128 inotify instances that all of a node's boxes share with its kubelet. */
const LOOK_MS = 2000;

let isHeld = false;

function hold(isToHold: boolean): void {
  isHeld = isToHold;
  try {
    process.kill(-1, isToHold ? "SIGSTOP" : "SIGCONT");
  } catch {
    // Nothing else runs.
  }
}

/** Stops every other process, and copies to the volume what lies outside it. */
function holdStill(): Promise<boolean> {
  hold(true);
  return park();
}

/** Tells the pod's gate that boxd listens, and does as it says from then on. */
export function obeyGate(): void {
  guardMemory();
  const gate = connect(CONTROL_SOCKET).on("error", () => {});
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = (work: () => unknown) => {
    last = last.then(work).catch(console.error);
  };
  gate.setEncoding("latin1").on("data", (words: string) => {
    for (const word of words)
      inTurn(async () => (word === HOLD ? gate.write((await holdStill()) ? HELD : NOT_HELD) : hold(false)));
  });
  gate.once("close", () => {
    inTurn(markIfBehind);
    inTurn(() => holdStill().finally(() => process.exit(0)));
  });
  inTurn(tellIfBehind);
  inTurn(markIfBehind);
  setInterval(() => inTurn(() => isHeld || markIfBehind()), LOOK_MS).unref();
}
