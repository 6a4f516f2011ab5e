import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import { rowOf } from "../../server/logs/entry.ts";
import { isAllowed, originPattern } from "../../server/logs/origins.ts";
import { framesOf, withPlaces } from "../../server/logs/stack.ts";
import { parseSince } from "../../server/platform/since.ts";
import { moduleOf } from "../../server/scene/module.ts";
import { SandboxError } from "../../tools/errors.ts";

fc.configureGlobal({ seed: 5, numRuns: 300 });
const NOW = Date.UTC(2027, 0, 2);

const place = fc.record({
  url: fc.webUrl({ withQueryParameters: true, authoritySettings: { withPort: true, withIPv4: true } }),
  line: fc.integer({ min: 1, max: 1e6 }),
  column: fc.integer({ min: 1, max: 1e8 }),
});
const styles = [
  (at: string) => `    at ${at}`,
  (at: string) => `    at async ${at}`,
  (at: string) => `    at new Cart (${at})`,
  (at: string) => `    at Object.get total [as total] (${at})\r`,
  (at: string) => `@${at}`,
  (at: string) => `promise callback*pay/<@${at}`,
  (at: string) => `global code@${at}`,
];

test("every browser's way to write a frame gives the same place, and only the place is replaced", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(place, fc.constantFrom(...styles))), fc.string(), (frames, other) => {
      const stackOf = (lines: string[]) => ["TypeError: no", ...lines, "    at Array.map (<anonymous>)"].join("\n");
      const stack = stackOf(frames.map(([{ url, line, column }, style]) => style(`${url}:${line}:${column}`)));
      const found = framesOf(stack);
      expect(found).toEqual(frames.map(([at], index) => ({ ...at, index: index + 1 })));
      const places = new Map(found.map((frame) => [frame, `$&${other}`]));
      expect(withPlaces(stack, places)).toBe(stackOf(frames.map(([, style]) => style(`$&${other}`))));
    }),
  );
});

test("a position inside evaluated code, or in a message, is not taken for one in a file", () => {
  const stack = `Error: cannot reach http://localhost/a.js:1:2
    at eval (eval at run (http://localhost/a.js:3:9), <anonymous>:1:7)
run@http://localhost/a.js line 3 > eval:1:7
    at http://localhost/a.js:0:0`;
  expect(framesOf(stack)).toEqual([]);
});

test("any text may be a stack", () => {
  const piece = fc.oneof(fc.string(), fc.constantFrom("at ", "@http://h/", ":1:2\n", ":1", "(", ")", "\n"));
  fc.assert(
    fc.property(fc.array(piece, { size: "large" }), (pieces) => {
      const stack = pieces.join("");
      for (const { url, line, column } of framesOf(stack)) expect(stack).toContain(`${url}:${line}:${column}`);
    }),
  );
});

test("a span or a time names the moment that it says, however it is spelled", () => {
  const unit = fc.constantFrom(["s", 1e3], ["m", 6e4], [" min", 6e4], ["H", 36e5], [" hours", 36e5], ["d", 864e5]);
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(99), unit), { minLength: 1, maxLength: 4 }), (parts) => {
      const ms = parts.reduce((sum, [count, [, size]]) => sum + count * size, 0);
      expect(parseSince(` ${parts.map(([count, [name]]) => count + name).join("")} `, NOW)).toBe(NOW - ms);
    }),
  );
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 4e12 }), fc.nat(9), fc.constantFrom("T", "t", " "), (at, hours, mark) => {
      const local = new Date(at + hours * 36e5).toISOString().replace("T", mark).replace("Z", `+0${hours}:00`);
      expect(parseSince(local, NOW)).toBe(at);
    }),
  );
});

test("a since that could mean two things, or nothing, is refused", () => {
  for (const since of [
    "",
    "15",
    "-1h",
    "1mo",
    "1h ago x",
    "2027-01-02",
    "2027-01-02T03:00:00",
    "2027-02-30T00:00:00Z",
  ]) {
    expect(() => parseSince(since, NOW), since).toThrow(/^since:/);
  }
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(..."0129. smhdT:-Z") }), (since) => {
      try {
        return Number.isSafeInteger(parseSince(since, NOW));
      } catch (error) {
        return error instanceof SandboxError;
      }
    }),
  );
});

test.each([
  ["https://Shop.test:443/", "https://shop.test", "https://shop.test:8443"],
  ["https://shop.test", "https://shop.test", "http://shop.test"],
  ["https://*.shop.test", "https://a.b.shop.test", "https://evilshop.test"],
  ["http://localhost:*", "http://localhost:5173", "http://localhost.evil.test"],
  ["https://bücher.test", "https://xn--bcher-kva.test", "null"],
])("%s lets %s in, and not %s", (pattern, friend, stranger) => {
  const allowed = [friend, stranger, undefined].map((origin) => isAllowed([originPattern(pattern)], origin));
  expect(allowed).toEqual([true, false, false]);
});

test.each([
  ["1 + 1 // two", 2],
  ["{ a: 1, b: 2 }", { a: 1, b: 2 }],
  ["const a = await Promise.resolve(2)\na * 2;;", 4],
  ["const f = (x) => x + 1; const a = f\n(1)\na", 2],
  ["if (true) return 'early'\n'late'", "early"],
  ["async () => 5", 5],
  ["'just text'", "just text"],
  ["let a = 1", undefined],
])("a scene's code %j has the value that a console would show", async (js, value) => {
  const module = await moduleOf(js);
  expect(await runInNewContext(`(${module.replace("export default", "")})()`)).toEqual(value);
});

test.each(["?token=hush", "#token=hush"])("an inline script's frame is stored without its page's %s", (rest) => {
  const url = "https://shop.example.com/pay";
  const arrival = { id: 1, accountId: "", source: "", skewMs: 0, mask: String };
  const { stack } = rowOf({ level: "error", msg: "", url, stack: `pay@${url}${rest}:3:9` }, arrival);
  expect(stack).toBe(`pay@${url}:3:9`);
});
