import { parse } from "dotenv";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readDotenv } from "../../server/environments/dotenv.ts";

const clean = `# Staging\nexport A=1\nB = two words # note\nC="x # y"\nD='$HOME "q"'\nE="line 1\nF=line 2"\nG="a\\nb"\nH=\nI={"a": "b"}\nJ='C:\\dir\\'\n`;
const values = {
  A: "1",
  B: "two words",
  C: "x # y",
  D: '$HOME "q"',
  E: "line 1\nF=line 2",
  G: "a\nb",
  H: "",
  I: '{"a": "b"}',
  J: "C:\\dir\\",
};

test.each([
  ["as it is", clean],
  ["with CRLF and a BOM", `\uFEFF${clean.replaceAll("\n", "\r\n")}`],
  ["with CR", clean.replaceAll("\n", "\r")],
])("a file %s gives the same values, and keeps its comments", (_how, text) => {
  expect(readDotenv(text)).toEqual({ text: clean, variables: values });
});

test.each([
  ["A=1\nhunter2", "line 2 is not NAME=value"],
  ['A="hunter2\nB=2\n', 'line 1 opens a "'],
  ['A="hunter2\nB="2"\n', 'line 1 opens a "'],
  ["A=hunter2#3", "line 1 has a # in A"],
  [Buffer.from("\uFEFFA=hunter2", "utf16le").toString(), "not UTF-8"],
])("what tools would drop or read in different ways is refused by its line: %j", (text, message) => {
  expect(() => readDotenv(text)).toThrow(message);
  expect(() => readDotenv(text)).not.toThrow("hunter2");
});

test("a file holds 1,000 settings", () => {
  const fileOf = (length: number) => Array.from({ length }, (_, index) => `K${index}=1`).join("\n");
  expect(Object.keys(readDotenv(fileOf(1000)).variables)).toHaveLength(1000);
  expect(() => readDotenv(fileOf(1001))).toThrow("line 1001 is past 1000");
});

test("a file that is accepted means what it means to dotenv", () => {
  const value = fc.string({ unit: fc.constantFrom("a", " ", '"', "'", "\\", "#", "=", "\n", "$"), maxLength: 6 });
  const line = fc.tuple(fc.constantFrom("A=", "B = ", "export C=", "# "), value).map((parts) => parts.join(""));
  let accepted = 0;
  const property = fc.property(fc.array(line, { minLength: 1, maxLength: 4 }), (lines) => {
    const text = lines.join("\n");
    let variables: Record<string, string>;
    try {
      ({ variables } = readDotenv(text));
    } catch (error) {
      return void expect(String(error)).toMatch(/dotenv: line \d/);
    }
    accepted++;
    expect(variables).toEqual(parse(text));
  });
  fc.assert(property, { seed: 3, numRuns: 3000 });
  expect(accepted).toBeGreaterThan(500);
});
