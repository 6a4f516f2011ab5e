// Feeds every parser, and prints what went wrong. Its test caps its memory. FUZZ_PARSERS is a pattern of their names.
import { Script } from "node:vm";
import fc from "fast-check";
import { SandboxError } from "../../tools/errors.ts";
import { documents } from "./documents.ts";
import { BROKEN, ODD_NUMBERS, ODD_TEXTS, SCALE, SEED, someOf } from "./odd.ts";
import { dir, type Parse } from "./rig.ts";
import { texts } from "./texts.ts";

/** Far above what any of them needs on a loaded machine, and far below what backtracking takes. */
const STUCK_MS = Number(process.env.FUZZ_STUCK_MS ?? 20_000);
const COMMON = [" ", "\n", "\r", "\0", "\ud800", "a", "1", "/", '"', "\\"];
const chosen = new RegExp(process.env.FUZZ_PARSERS ?? "");
const call = new Script("parse(text)");

/** The script's timeout ends a loop on this thread, and the timer a wait for another. */
async function parseInTime(parse: Parse, text: string): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const stuck = new Promise((_, reject) => (timer = setTimeout(reject, STUCK_MS, "no answer")));
  try {
    await Promise.race([call.runInNewContext({ parse, text }, { timeout: STUCK_MS }), stuck]);
  } finally {
    clearTimeout(timer);
  }
}

async function feed(name: string, parse: Parse, inputs: Iterable<string>): Promise<void> {
  if (!chosen.test(name)) return;
  for (const text of inputs) {
    try {
      await parseInTime(parse, text);
    } catch (error) {
      if (error instanceof SandboxError) continue;
      return console.log(`${name}: ${JSON.stringify(text.slice(0, 200))} gave ${String(error).slice(0, 200)}`);
    }
  }
}

/** Soups and long runs of a parser's own tokens. */
function* madeOf(own: string[], longest: number): Iterable<string> {
  const tokens = [...own, ...COMMON];
  const soup = fc.array(fc.constantFrom(...tokens), { maxLength: 12 }).map((parts) => parts.join(""));
  yield* fc.sample(soup, { seed: SEED, numRuns: 30 * SCALE });
  const run = (start: string, unit: string, length = longest - 100) => `${start}${unit.repeat(length / unit.length)}!`;
  // A matcher gives up at once on a pattern that is longer than its text.
  for (const unit of own) yield* [run("", unit, 50), run("", unit)];
  for (const start of SCALE > 1 ? ["", "a", ...own] : ["a"]) for (const unit of tokens) yield run(start, unit);
}

/** The value with one of its parts, or one name of a part, replaced by each odd one. */
function changed(value: unknown): unknown[] {
  const own = { string: ODD_TEXTS, number: ODD_NUMBERS }[typeof value as string] ?? [];
  const inner = Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([name, part]) => [
    ...changed(part).map((odd) => Object.assign(structuredClone(value) as object, { [name]: odd })),
    ...(Array.isArray(value) ? [] : ["..", "../a", "/a", "", "__proto__"]).map((odd) => ({
      ...(value as object),
      [odd]: part,
    })),
  ]);
  return [undefined, ...BROKEN, ...own, ...inner];
}

function* spoilt(sound: object, more: object[] = []): Iterable<string> {
  const text = JSON.stringify(sound);
  for (const value of [...more, ...someOf(changed(sound), 60 * SCALE)]) yield JSON.stringify(value) ?? "";
  yield* [text.slice(0, -2), text.replace("[", "[".repeat(100_000)).replace("]", "]".repeat(100_000))];
}

process.chdir(dir);
for (const [name, [longest, own, parse]] of Object.entries(texts)) await feed(name, parse, madeOf(own, longest));
for (const [name, [sound, parse, more]] of Object.entries(documents)) {
  // A reader that refused everything would pass the rest.
  await parseInTime(parse, JSON.stringify(sound));
  await feed(name, parse, spoilt(sound, more));
}
console.log("done");
