import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Meter } from "../../boxd/agents/driver/meter.ts";
import { permissionQuestion } from "../../boxd/agents/driver/questions.ts";
import { Transcript } from "../../boxd/agents/driver/transcript.ts";
import { type TurnEvent, turnEvent } from "../../boxd/protocol/agents.ts";
import { answerTo } from "../../server/agents/answers.ts";
import { harnessFor, readHarnesses, variablesOf } from "../../server/agents/harnesses.ts";
import { batchesIn, gathered } from "../../server/agents/journal.ts";
import { Masker } from "../../server/secrets/masker.ts";
import { scratchDir } from "../support/service.ts";

const seeded = { seed: 11, numRuns: 200 };
const text = fc.string({ unit: "binary" });

async function read(chunks: Buffer[], cursor: number) {
  const batches = [];
  for await (const batch of batchesIn(Readable.from(chunks), cursor)) batches.push(batch);
  return batches;
}

test("a journal that is cut at any byte, and read again from the cursor, gives each event once", () =>
  fc.assert(
    fc.asyncProperty(fc.array(text), fc.nat(), fc.integer({ min: 1, max: 90 }), async (texts, cutAt, size) => {
      const events = texts.map((text, position) => ({ type: "entry", position, entry: { kind: "message", text } }));
      const journal = Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join(""));
      const chunked = (bytes: Buffer) =>
        Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) => bytes.subarray(at * size, (at + 1) * size));
      const before = await read(chunked(journal.subarray(0, cutAt % (journal.length + 1))), 0);
      const cursor = before.at(-1)?.to ?? 0;
      const after = await read(chunked(journal.subarray(cursor)), cursor);
      expect([...before, ...after].flatMap((batch) => batch.events)).toEqual(events);
    }),
    seeded,
  ));

test("a batch writes each entry once, and leaves it as its events would", () => {
  const event = fc.record({
    type: fc.constant("entry" as const),
    position: fc.nat(3),
    entry: fc.record({ kind: fc.constant("message" as const), text }),
    isMore: fc.boolean(),
  });
  function stored(events: TurnEvent[]) {
    const texts = ["a", "b", "c", "d"];
    for (const one of events)
      if (one.type === "entry") texts[one.position] = (one.isMore ? texts[one.position] : "") + one.entry.text;
    return texts;
  }
  fc.assert(
    fc.property(fc.array(event), (events) => {
      expect(stored(gathered(events))).toEqual(stored(events));
      expect(gathered(events)).toHaveLength(new Set(events.map(({ position }) => position)).size);
    }),
    seeded,
  );
});

test("thoughts and cached tokens count once, whether a harness has them in its figures or beside them", () => {
  for (const inputTokens of [100, 130]) {
    for (const outputTokens of [20, 27]) {
      const usage = { inputTokens, outputTokens, cachedReadTokens: 30, thoughtTokens: 7, totalTokens: 157 };
      expect(new Meter().endTurn(usage)).toEqual({ inputTokens: 100, cachedTokens: 30, outputTokens: 27 });
    }
  }
});

test("a damaged journal and an endless line are refused", async () => {
  await expect(read([Buffer.from('{"type":"ended","outcome":"won"}\n')], 0)).rejects.toThrow(/damaged/);
  await expect(read(Array(20).fill(Buffer.alloc(2 ** 16, "a")), 0)).rejects.toThrow(/1 MiB/);
});

test("a turn of over 100,000 entries fails by that name", async () => {
  const entryAt = (position: number) =>
    read([Buffer.from(`${JSON.stringify({ type: "entry", position, entry: { kind: "tool", text: "" } })}\n`)], 0);
  expect(await entryAt(99_999)).toHaveLength(1);
  await expect(entryAt(100_000)).rejects.toThrow(/100,000 entries/);
});

test("a request for permission hides no part of its command, and shows no part of a secret where it is cut", () => {
  const ask = (title: string) => permissionQuestion({ toolCallId: "a", title }, []);
  expect(ask("ls \u202e#\u200b\r\u001b[2K\r\n").title).toBe("ls \\u{202e}#\\u{200b}\\u{d}\\u{1b}[2K\r\n");
  expect(ask(`ls${" ".repeat(1000)}; rm -r src`).detail).toContain("rm -r src");
  const value = `sk-${"0123456789".repeat(20)}`;
  const { detail = "" } = ask(" ".repeat(65_400) + value);
  expect(new Masker([{ value, label: "*" }]).text(detail).trim()).toMatch(/^\*\n.*left out …]$/);
});

test("however long a harness's words are, they become events that the service takes", () => {
  const long = fc.tuple(text, fc.constantFrom(1, 500, 20_000)).map(([part, times]) => part.repeat(times));
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(2), long), { maxLength: 6 }), (updates) => {
      const events: TurnEvent[] = [];
      const transcript = new Transcript((event) => events.push(event));
      for (const [kind, text] of updates) {
        if (kind === 0) transcript.hear({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
        else if (kind === 1)
          transcript.hear({ sessionUpdate: "tool_call", toolCallId: "a", title: text, rawInput: { text } });
        else transcript.hear({ sessionUpdate: "plan", entries: Array(150).fill({ content: text, status: "pending" }) });
      }
      transcript.send();
      for (const event of events) {
        expect(turnEvent.safeParse(event).success).toBe(true);
        expect(Buffer.byteLength(JSON.stringify(event))).toBeLessThan(2 ** 20);
      }
    }),
    { ...seeded, numRuns: 40 },
  );
});

test("a message that is cut says so", () => {
  function endOf(length: number) {
    const events: TurnEvent[] = [];
    const transcript = new Transcript((event) => events.push(event));
    transcript.hear({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: "a".repeat(length) } });
    transcript.send({ type: "ended", outcome: "done" });
    return events
      .flatMap((event) => (event.type === "entry" ? event.entry.text : []))
      .join("")
      .slice(65_470);
  }
  expect([endOf(65_472), endOf(65_473)]).toEqual(["aa", "aa\n[… 1 bytes left out …]\n"]);
});

test("a plain yes never grants for good", () => {
  const options = [{ id: "a", label: "Always", kind: "allow_always" }];
  expect(() => answerTo({ kind: "permission", title: "", options }, { option: "yes" })).toThrow(
    /give one of a \(Always\)/,
  );
});

test("the operator's file may have a comment and a trailing comma, and a slip is named by its line", () => {
  const dir = scratchDir("harnesses");
  onTestFinished(() => rmSync(dir, { recursive: true }));
  function read(text: string) {
    writeFileSync(join(dir, "file"), text);
    return readHarnesses(join(dir, "file")).get("ours");
  }
  expect(read('\ufeff{\r\n// Ours\r\n"ours": { "cmd": "a // b", },\r\n}')).toEqual({ cmd: "a // b", env: {} });
  expect(() => read('{\n"ours": {\n"cmd": a } }')).toThrow(/line 3 is not JSON/);
});

test.each(["codex", "opencode"])("%s gets whole JSON settings, with a model or without", (name) => {
  for (const model of [undefined, "m-1"]) {
    const variables = variablesOf(harnessFor(readHarnesses(undefined), name, { model }), "ask");
    const settings = JSON.parse(`${variables.CODEX_CONFIG ?? variables.OPENCODE_CONFIG_CONTENT}`);
    expect(settings.model?.replace("anthropic/", "")).toBe(model);
    expect(JSON.stringify(settings)).toContain("https://api.");
  }
});

test("a turn may say 64 MiB, and a tool's output is cut at 16,384 characters", async () => {
  const line = Buffer.from(`${JSON.stringify({ type: "ended", outcome: "done" })}\n`);
  expect(await read([line], 64 * 2 ** 20 - line.length)).toHaveLength(1);
  await expect(read([line], 64 * 2 ** 20 - line.length + 1)).rejects.toThrow(/64 MiB/);
  const lengths: number[] = [];
  const transcript = new Transcript((event) => event.type === "entry" && lengths.push(event.entry.text.length));
  for (const length of [16_384, 16_385]) {
    const content = { type: "text", text: "a".repeat(length) } as const;
    transcript.toolCall({ toolCallId: `${length}`, content: [{ type: "content", content }] });
  }
  transcript.send();
  expect(lengths).toEqual([16_384, 16_384]);
});
