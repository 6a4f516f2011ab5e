// Limits that are too large or too long to reach through a service, each from both sides, on the part that keeps it.

import type { Request } from "express";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { startWithDefaults } from "../../adapter/project-file.ts";
import { patternOf } from "../../boxd/builds/inputs/files.ts";
import { announceLog, takeNews } from "../../boxd/screen/news.ts";
import { ParallelSandbox } from "../../sdk/index.ts";
import { createSamples } from "../../server/app/samples.ts";
import { createViews } from "../../server/app/views.ts";
import { agentState } from "../../server/conversations/presence.ts";
import { createThrottle } from "../../server/credits/throttle.ts";
import { admitter } from "../../server/doors/request.ts";
import { credentialsOf } from "../../server/environments/settings.ts";
import { eachDay } from "../../server/platform/allowances.ts";
import type { Caller } from "../../server/platform/call.ts";
import { alone, neverAborted } from "../../server/platform/replicas.ts";
import { planFor } from "../../server/schedules/ticks.ts";
import { createLimits } from "../../server/signin/limits.ts";
import { listed } from "../../sync/paths.ts";
import { overdueCalls } from "../../tools/overdue.ts";
import { newHome } from "../clients/support.ts";
import { codeOf } from "../teams/support.ts";

// It loads a native part that only a box has.
vi.mock("../../boxd/commands/waiting.ts", () => ({}));

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers().restoreAllMocks());

/** How many calls go through before the first refusal. */
async function countTaken(call: (index: number) => Promise<unknown>): Promise<number> {
  let taken = 0;
  while (taken < 1000 && (await codeOf(call(taken))) === "ok") taken++;
  return taken;
}

test.for<[number, string, (index: number) => [string, string]]>([
  [10, "for an email from one address", () => ["192.0.2.1", "a"]],
  [50, "from an address", (index) => ["192.0.2.1", `${index}`]],
  [100, "for an email", (index) => [`192.0.2.${index}`, "a"]],
])("%i wrong passwords %s in 15 minutes, and right ones do not count", async ([most, , who]) => {
  const limits = createLimits(alone(neverAborted));
  const guess = (index: number, isRight = false) =>
    limits.guess({ ip: who(index)[0] } as Request, who(index)[1], async () => isRight);
  await guess(0, true);
  expect(await countTaken(guess)).toBe(most);
  vi.advanceTimersByTime(15 * 60_000 - 1);
  expect(await codeOf(guess(200, true))).toBe("rate_limited");
  vi.advanceTimersByTime(1);
  expect(await guess(200, true)).toBe(true);
});

test("an account may make four keys' worth of calls in a minute", async () => {
  const throttle = createThrottle(10);
  const call = (index: number) => throttle({ accountId: "a", credentialId: `${index}` } as Caller);
  expect(await countTaken(call)).toBe(40);
  vi.advanceTimersByTime(59_999);
  expect(await countTaken(call)).toBe(0);
  vi.advanceTimersByTime(1);
  expect(await countTaken(call)).toBe(40);
});

test("a day's allowance is each account's own, and comes back after 24 hours", async () => {
  const count = eachDay(10, "notes");
  expect([await countTaken(() => count("a")), await countTaken(() => count("b"))]).toEqual([10, 10]);
  vi.advanceTimersByTime(24 * 3_600_000 - 1);
  await expect(count("a")).rejects.toThrow("its 10 notes for the day");
  vi.advanceTimersByTime(1);
  expect(await countTaken(() => count("a"))).toBe(10);
});

test.for([
  [119_999, 1],
  [120_000, 2],
] as const)("the same call, %i ms after its late end, has run %i times", async ([ms, times]) => {
  const orOverdue = overdueCalls();
  const start = vi.fn(() => new Promise<object>((resolve) => setTimeout(resolve, 10, {})));
  for (const wait of [10 + ms, 10]) {
    void orOverdue(() => "same", Date.now(), start);
    await vi.advanceTimersByTimeAsync(wait);
  }
  expect(start).toHaveBeenCalledTimes(times);
});

test("a conversation is working for 2 minutes, and away after 45 s without a heartbeat", () => {
  const now = Date.now();
  const after = (usedMs: number, beatMs: number) =>
    agentState({ seenAt: now - beatMs, leftAt: null }, now - usedMs, now);
  expect([after(119_999, 45_000), after(120_000, 45_000), after(120_000, 45_001)]).toEqual(["working", "idle", "away"]);
});

test("a tick is made up for within an hour", () => {
  const due = Date.parse("2027-05-01T02:00Z");
  const isMissedAfter = (ms: number) => planFor({ cron: "0 2 * * *", timezone: "UTC" }, due, due + ms).isMissed;
  expect([3_599_000, 3_601_000].map(isMissedAfter)).toEqual([false, true]);
});

test("the box's browser holds 900 rows and 99 more errors, and counts the rest", async () => {
  for (const level of ["info", "error"] as const)
    for (let row = 0; row < 901; row++) announceLog({ level, name: "console", msg: "", url: "", session: "" });
  const { logs } = await takeNews(false, neverAborted);
  const countOf = (wanted: string) => logs.filter(({ level }) => level === wanted).length;
  expect([countOf("info"), countOf("error"), logs.at(-1)?.msg]).toEqual([900, 99, expect.stringContaining("803 rows")]);
});

test("a name in a glob may have five stars", () => {
  expect(patternOf("/work", "a*".repeat(5)).matches("/work/aaaaa")).toBe(true);
  expect(() => patternOf("/work", "a*".repeat(6))).toThrow("over five");
});

test("parallelsandbox.json may have 1 MiB", async () => {
  const { home, write } = newHome();
  vi.spyOn(process, "cwd").mockReturnValue(home);
  const start = (bytes: number) => {
    write("parallelsandbox.json", "{}".padEnd(bytes));
    return startWithDefaults({}, async () => ({}));
  };
  expect(await start(2 ** 20)).toHaveProperty("defaultsFrom");
  await expect(start(2 ** 20 + 1)).rejects.toThrow("larger than 1 MiB");
});

test("a batch may have 1,000 boxes at once", async () => {
  const sandbox = new ParallelSandbox({ url: "http://127.0.0.1:1", key: "unused" });
  const batch = (concurrency: number) => codeOf(sandbox.batch([], async () => {}, { concurrency }));
  expect([await batch(1000), await batch(1001)]).toEqual(["ok", "invalid_argument"]);
});

test("a result lists 100 paths, and then counts", () => {
  const lastOf = (count: number) => listed(Array(count).fill("a")).slice(99);
  expect([lastOf(100), lastOf(101)]).toEqual([["a"], ["a", expect.stringContaining("1 more")]]);
});

test.for<[Record<string, string>, number, number]>([
  [{}, 50, 25],
  [{ "X-Psbx-Review-Wait-Sec": "1809" }, 50, 1799],
  [{ "X-Psbx-Review-Wait-Sec": "1811" }, 50, 1800],
])("with the headers %o a call waits %i s, and %i s for a person", async ([headers, ...seconds]) => {
  const admit = admitter({ authenticate: async () => ({}), cutOnRevoke() {} } as never, { publicUrl: "a" } as never);
  const call = await admit(
    "rest",
    { get: (name: string) => headers[name] } as Request,
    { once() {}, get() {} } as never,
  );
  expect([call.deadline, call.personDeadline].map((at) => (at - Date.now()) / 1000)).toEqual(seconds);
});

test("a setting is masked from 12 characters", () => {
  const variables = { SHORT_KEY: "a".repeat(11), LONG_KEY: "a".repeat(12) };
  expect(credentialsOf(new Map([["web", { variables } as never]])).map(({ name }) => name)).toEqual(["LONG_KEY"]);
});

test("the inbox shows all that waits, and the newest 10 cards that are settled", async () => {
  const cards = Array.from({ length: 22 }, (_, n) => ({ at: `${n + 10}`, isWaiting: n < 11 }));
  const shown = await createViews({ extensions: { ask: async () => [cards] } } as never).inbox({} as never);
  expect(cards.filter((card) => !shown.includes(card as never))).toEqual([{ at: "21", isWaiting: false }]);
});

test("a box's load is kept for an hour", async () => {
  const boxes = { withDisks: async () => [{ id: "a" }], linkIfAwake: () => true, glance: async () => ({ cpuSec: 0 }) };
  const samplesOf = createSamples({ topics: { notify() {} }, stopping: neverAborted } as never, boxes as never);
  const began = Date.now();
  await vi.advanceTimersByTimeAsync(3_599_000);
  expect(samplesOf("a")[0]?.at).toBe(began);
  await vi.advanceTimersByTimeAsync(1000);
  expect(samplesOf("a")[0]?.at).toBe(began + 15_000);
});
