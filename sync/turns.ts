// A synchronous file call costs a fifth of an asynchronous one. Loops of them stay fair by giving way between turns.
import { setImmediate } from "node:timers/promises";

const TURN_MS = 2;
let endsAt = 0;

export const isTurnOver = (): boolean => performance.now() > endsAt;

export async function nextTurn(): Promise<void> {
  await setImmediate();
  endsAt = performance.now() + TURN_MS;
}
