import { execFileSync } from "node:child_process";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isBoundTo } from "../../server/secrets/binding.ts";
import { Masker } from "../../server/secrets/masker.ts";
import { spellingsOf } from "../../server/secrets/spellings.ts";
import { inChunks } from "../support/chunks.ts";

const options = { seed: 11, numRuns: 400 };
const maskerOf = (...values: string[]) => new Masker(values.map((value) => ({ value, label: "*" })));
const word = (minLength: number) => fc.string({ unit: fc.constantFrom("a", "b", "é", "\n"), minLength, maxLength: 7 });

test("wherever chunks end, a stream gives what the whole text gives, and no value is left", async () => {
  const values = fc.array(word(4), { minLength: 1, maxLength: 3 });
  const picks = fc.array(fc.oneof(fc.nat(2), word(0)), { maxLength: 60, size: "max" });
  const property = fc.asyncProperty(
    values,
    picks,
    fc.integer({ min: 1, max: 90 }),
    fc.boolean(),
    async (secrets, parts, size, live) => {
      const whole = parts.map((part) => (typeof part === "number" ? (secrets[part] ?? "") : part)).join("");
      const masker = maskerOf(...secrets);
      const shown = await text(masker.stream(inChunks(whole, size), { live }));
      expect(shown).toBe(masker.text(whole));
      for (const secret of secrets) expect(shown).not.toContain(secret);
    },
  );
  await fc.assert(property, options);
});

test("a cut through a value, even through one of its characters, leaves at most three bytes of it", async () => {
  const value = Buffer.from("sk-漢字-0123456789-🙂-abcdef");
  const masker = maskerOf(String(value));
  for (let at = 4; at <= value.length - 4; at++) {
    const [head, tail] = [`x ${value.subarray(0, at)}`, `${value.subarray(at)} y`];
    const gapped = `${head}\n[… 12 bytes left out …]\n${tail}`;
    const shown = [
      masker.text(head, { cutEnd: true }) + masker.text(tail, { cutStart: true }),
      masker.text(gapped),
      await text(masker.stream(inChunks(gapped, 3))),
    ];
    for (const one of shown) expect(one.replace(/\n.*\n|\uFFFD/g, "")).toMatch(/^x (\*|sk-)\* y$/);
  }
});

test("text that only begins like a value is kept, unless it was cut there", () => {
  expect(maskerOf("postgres://user:pw@db").text("postgres")).toBe("postgres");
});

test("a live stream holds back nothing that cannot be the start of a value", async () => {
  const stream = maskerOf("secret").stream(inChunks("data: 1\n\nsecret", 12), { live: true });
  expect(String((await stream.next()).value)).toBe("data: 1\n\n");
});

test("a value is found in JSON, in a URL, and anywhere in base64", () => {
  const value = 'p@ss "word"/+with more';
  const masker = maskerOf(...spellingsOf(`${value}\n`));
  expect(masker.text(JSON.stringify({ value }))).toBe('{"value":"*"}');
  expect(masker.text(`?a=${encodeURIComponent(value)}&${new URLSearchParams({ b: value })}`)).toBe("?a=*&b=*");
  for (const user of ["a:", "ab:", "abc:"]) expect(masker.text(btoa(user + value))).toMatch(/^.{3,6}\*.{0,4}$/);
});

test("a long value is found in the lines that base64 breaks it into", () => {
  const value = `sk-${"0123456789abcdefghij".repeat(6)}`;
  for (const width of ["76", "64"]) {
    const printed = execFileSync("base64", ["-w", width], { input: `${value}\n`, encoding: "utf8" });
    expect(maskerOf(...spellingsOf(value)).text(printed)).toMatch(/^\*.{4}\n$/);
  }
});

test("a binding admits its own host and port, and no lookalike", () => {
  const admits = (host: string, port = 443) => isBoundTo(["api.example.com", "*.example.org:8443"], { host, port });
  expect([admits("api.example.com"), admits("a.b.example.org", 8443)]).toEqual([true, true]);
  const others = [
    admits("api.example.com", 80),
    admits("xapi.example.com"),
    admits("api.example.com.test"),
    admits("badexample.org", 8443),
  ];
  expect(others).not.toContain(true);
});
