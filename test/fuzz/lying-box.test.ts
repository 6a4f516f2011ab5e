// A real service whose box's boxd is a fake. Whatever it says, the service answers, stays small, and serves other boxes.
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeAll, expect, test } from "vitest";
import { turnEvent } from "../../boxd/protocol/agents.ts";
import { findTool } from "../../tools/index.ts";
import { openSocket } from "../live/support.ts";
import { eventually } from "../support/service.ts";
import { endless, type Lie, plainReply, raw, replaceBoxd, replying, replySchemaOf } from "./fake-boxd.ts";
import { SCALE, someOf } from "./odd.ts";
import { limitsAt, oddValuesAt, placesIn, type Schema, schemaOf, valueWith } from "./schema.ts";
import { type Answer, useWorld } from "./world.ts";

const world = useWorld();
let fake: Awaited<ReturnType<typeof replaceBoxd>>;
let id: string;

/** For each message, a call that sends it. */
const senders: Record<string, [tool: string, args: object]> = {
  exec: ["sandbox_exec", { cmd: "true" }],
  procs: ["sandbox_procs", {}],
  activity: ["sandbox_status", {}],
  fileAction: ["sandbox_files", { action: "list" }],
  sendPath: ["sandbox_get", { path: "a.txt" }],
  programStates: ["sandbox_wire", { service: "api", port: 8000, cmd: "true" }],
  shoot: ["sandbox_shot", {}],
  act: ["sandbox_act", { actions: [] }],
  stopRecording: ["sandbox_shot", { record: "stop" }],
  beginBuild: ["sandbox_build", { cmd: "true", dir: ".", out: ["dist"] }],
};

async function answerTo(message: string, lie: Lie) {
  const [tool = "", args] = senders[message] ?? [];
  fake.lies.set(message, lie);
  const answer = await world.post(findTool(tool), JSON.stringify({ id, ...args }), 30);
  fake.lies.clear();
  return answer;
}
const isFault = ({ status, body }: Awaited<ReturnType<typeof answerTo>>) =>
  status === 500 || status === 401 || (body.stillRunning && !body.execId);

/** A plain value of the schema, and some with one odd part. */
function oddOnes(schema: Schema, count: number): unknown[] {
  const known = () => undefined;
  const cases = placesIn(schema).flatMap((place) =>
    [...oddValuesAt(place, known), ...limitsAt(place, known).flat()].map((value) => ({ path: place.path, value })),
  );
  const some = [{ path: [], value: undefined }, ...someOf(cases, count * SCALE)];
  return some.map(({ path, value }) => valueWith(schema, known, path, value));
}

beforeAll(async () => {
  id = await world.thing("box");
  fake = await replaceBoxd(world.service, id);
});

afterEach(() => {
  const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${world.service.process.pid}/status`, "utf8"))?.[1];
  expect(Number(peak) / 1024).toBeLessThan(700);
});

test.each(Object.keys(senders))(
  "no odd value in the reply to %s crashes the call",
  { timeout: 120_000 * SCALE },
  async (message) => {
    const faults: string[] = [];
    for (const reply of oddOnes(replySchemaOf(message), 5)) {
      const answer = await answerTo(message, replying(reply));
      if (isFault(answer)) faults.push(JSON.stringify([answer, reply]).slice(0, 500));
    }
    expect(faults.length, faults.join("\n")).toBe(0);
    expect(fake.told).toContain(message);
  },
);

const deep = "[".repeat(100_000) + "]".repeat(100_000);
const failing = (failure: object) => replying({ error: "No.", hint: "", ...failure }, undefined, 500);
const malformed: Record<string, Lie> = {
  "no length": raw("many", "{}"),
  "a length with a fraction": raw(1.5, "{}"),
  "a huge length": raw(2 ** 40, "{}"),
  "less than its length": raw(100, "{}"),
  "no JSON": raw(2, Buffer.from([0xff, 0])),
  "deep nesting": raw(deep.length, deep),
  "a reset": (stream) => stream.close(2),
  "a made-up failure": failing({ code: "constructor" }),
  "a lapsed sign-in": failing({ code: "unauthorized" }),
  "a hang-up": (stream) => stream.session?.destroy(),
};

test.each(Object.entries(malformed))("a reply with %s is put down to the box", async (_, lie) => {
  expect((await answerTo("fileAction", lie)).body).toMatchObject({ code: "box_unreachable" });
});

test("a reply of millions of values is refused before it is parsed", async () => {
  const items = `[${"{},".repeat(3_000_000)}{}]`;
  expect((await answerTo("procs", raw(items.length, items))).body).toMatchObject({ code: "too_large" });
});

test.each(["exec", "shoot"])("bytes without end after the reply to %s are cut off", async (message) => {
  let cut: Promise<unknown> | undefined;
  const answer = await answerTo(message, (stream) => {
    cut = new Promise((resolve) => stream.once("close", resolve));
    replying(plainReply(message), () => endless(Buffer.alloc(2 ** 16, "a")))(stream);
  });
  expect(isFault(answer), JSON.stringify(answer)).toBeFalsy();
  await cut;
});

test("a download that is cut short is not passed off as whole", async () => {
  const answer = await answerTo("sendPath", (stream) => {
    const half = new Readable({ read: () => stream.write("half", () => stream.destroy(new Error("Cut."))) });
    replying({ isFolder: false }, () => half)(stream);
  });
  expect(answer.body).toMatchObject({ code: "box_unreachable" });
});

test.each(["a", "{\n", "null\n", '{"kind":"caught"}\n'])("network news of %j without end is cut off", async (line) => {
  await answerTo("fileAction", (stream) => stream.session?.destroy());
  const cut = new Promise((resolve) =>
    fake.lies.set("watchNetwork", (stream) => {
      fake.lies.delete("watchNetwork");
      replying({}, () => endless(Buffer.from(line.repeat(1000))))(stream.once("close", resolve));
    }),
  );
  expect((await world.post(findTool("sandbox_procs"), JSON.stringify({ id }), 30)).status).toBe(200);
  await cut;
});

/** A turn whose journal holds these bytes, and what the app then shows of it. */
async function turnWith(journal: () => Readable) {
  fake.lies.set("followTurn", replying({}, journal));
  const post = (tool: string, args: object) => world.post(findTool(tool), JSON.stringify(args), 60);
  const turn = await post("sandbox_agent", { id, action: "send", agentId: await agent(), prompt: "a", waitSec: 50 });
  fake.lies.clear();
  const shown = [await post("agent_read", { id }), await post("app_overview", {}), await post("agent_usage", {})];
  expect([turn, ...shown].map(({ status }) => status)).toEqual([200, 200, 200, 200]);
  return turn.body;
}
let started: Promise<Answer> | undefined;
async function agent() {
  started ??= world.post(findTool("sandbox_agent"), JSON.stringify({ id, action: "start", cmd: "true" }), 60);
  return (await started).body.agentId;
}
const linesOf = (...events: unknown[]) => Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join(""));

test("no odd event in a journal leaves its turn open, or breaks a page", { timeout: 120_000 * SCALE }, async () => {
  for (const event of oddOnes(schemaOf(turnEvent), 10)) {
    const journal = linesOf(event, event, { type: "ended", outcome: "done" });
    const { status } = await turnWith(() => Readable.from([journal]));
    expect(status, String(journal).slice(0, 300)).toMatch(/^(done|failed|cancelled|timed_out)$/);
  }
});

test.for([
  ["one line", "a"],
  ["empty lines", "\n"],
  ["answers", linesOf({ type: "settled", position: 0 })],
] as const)("a journal of %s without end fails its turn", async ([, part]) => {
  const chunk = Buffer.alloc(part.length * Math.ceil(2 ** 16 / part.length), part);
  expect(await turnWith(() => endless(chunk))).toMatchObject({ status: "failed" });
});

function terminalWith(lie: Lie) {
  fake.lies.set("attachTerminal", lie);
  return openSocket(`${world.service.url}/v1/boxes/${id}/terminal?wake`, world.personHeaders());
}

test("no odd or malformed answer leaves a terminal's page waiting", async () => {
  const replies = oddOnes(replySchemaOf("attachTerminal"), 5).map((reply) => replying(reply));
  // On a tunnel, that one is a box that is still to answer.
  const { "less than its length": _, ...whole } = malformed;
  for (const lie of [...replies, ...Object.values(whole)]) {
    const { told, closed } = await terminalWith(lie);
    expect(told.state).toMatch(/^(live|failed)$/);
    await closed;
  }
});

test("a terminal's flood waits for a page that has paused, and is cut off when that leaves", async () => {
  const flood = endless(Buffer.alloc(2 ** 16, "\x1b[\xff", "latin1"));
  let isCut = false;
  const { socket, bytes } = await terminalWith((stream) =>
    replying({ scrollback: "", isCut: true }, () => flood)(stream.once("close", () => (isCut = true))),
  );
  socket.send('{"isPaused":true}');
  await eventually(async () => {
    const before = bytes().length;
    await sleep(100);
    expect([before > 0, bytes().length]).toEqual([true, before]);
  });
  socket.terminate();
  await eventually(() => expect(isCut).toBe(true));
});

test("after all that, an honest box is served", async () => {
  world.forget("box");
  const call = JSON.stringify({ id: await world.thing("box"), cmd: "echo fine" });
  expect((await world.post(findTool("sandbox_exec"), call, 60)).body).toMatchObject({ stdout: "fine\n" });
});
