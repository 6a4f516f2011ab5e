import type { EventEmitter } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { createContext, Script } from "node:vm";
import { isListening } from "../processes/counters.ts";
import type { Readiness } from "../protocol/commands.ts";
import type { Command } from "./command.ts";

/** No event tells of a new listener. */
const READINESS_CHECK_MS = 10;
const PATTERN_BUDGET_MS = 50;

interface Wait {
  ms: number;
  signal?: AbortSignal;
  /** Check again on this event. */
  on?: [EventEmitter, string];
  everyMs?: number;
}

/** Resolves to whether `isDone` came true in time. */
export function until(isDone: () => boolean, { ms, signal, on, everyMs }: Wait): Promise<boolean> {
  if (isDone()) return Promise.resolve(true);
  return new Promise((resolve) => {
    const check = () => isDone() && finish(true);
    const giveUp = () => finish(false);
    const timer = setTimeout(giveUp, ms);
    const ticker = everyMs ? setInterval(check, everyMs) : undefined;
    on?.[0].on(on[1], check);
    signal?.addEventListener("abort", giveUp);
    function finish(done: boolean) {
      clearTimeout(timer);
      clearInterval(ticker);
      on?.[0].off(on[1], check);
      signal?.removeEventListener("abort", giveUp);
      resolve(done);
    }
  });
}

/** Gives a test for `wanted`, as text or as a pattern. */
function finderOf(wanted: string): (text: string) => boolean {
  const [script, context] = [new Script('new RegExp(wanted, "m").test(text)'), createContext({ wanted })];
  return (text) => {
    if (text.includes(wanted)) return true;
    try {
      // Under a time limit, since a pattern that backtracks would hang the whole box.
      return script.runInContext(Object.assign(context, { text }), { timeout: PATTERN_BUDGET_MS });
    } catch {
      // It was plain text, not a pattern.
      return false;
    }
  };
}

/** Waits until the command is ready, or has failed. One that exits cleanly may have left its server behind. */
export async function untilReady(command: Command, { readyPort, readyLog }: Readiness, wait: Wait): Promise<boolean> {
  const finds = readyLog === undefined ? undefined : finderOf(readyLog);
  const isPortReady = () => readyPort === undefined || isListening(readyPort);
  let logged = !finds;
  let ready = false;
  // At once, since the next burst of output can push the line out of the excerpt.
  const onChange = () => {
    if (logged || !finds) return;
    const parts = [command.stdout.excerpt(), command.stderr.excerpt()].flatMap(({ head, tail }) => [head, tail]);
    logged = finds(stripVTControlCharacters(parts.join("\n")));
  };
  onChange();
  const isOver = () => {
    ready = logged && isPortReady();
    const { ending } = command.entry;
    return ready || (ending !== undefined && (ending.exitCode !== 0 || !command.isAlive()));
  };
  command.on("change", onChange);
  await until(isOver, { ...wait, everyMs: READINESS_CHECK_MS });
  command.off("change", onChange);
  return ready;
}
