import fc from "fast-check";
import { expect, test } from "vitest";
import { Client } from "../../sdk/client.ts";
import { connectHttp } from "../support/mcp.ts";
import { useService } from "../support/service.ts";
import { newProject } from "./support.ts";

const service = useService();
const search = async (args: object) => (await service.client.call("logs_search", args)).rows.map(({ msg }) => msg);

test("a search finds what a plain scan would, page by page", async () => {
  const letter = fc.constantFrom(..."aaabbbcAÉé漢字🙂 \"'%_*\\-(:");
  const messages = fc.sample(fc.string({ unit: letter, minLength: 1, maxLength: 20, size: "max" }), {
    seed: 3,
    numRuns: 7000,
  });
  const queries = fc.sample(fc.string({ unit: letter, minLength: 1, maxLength: 5 }), { seed: 4, numRuns: 30 });
  for (const count of [300, messages.length]) {
    const project = await newProject(service);
    const rows = [...messages.slice(0, count - 1), "ends in Ω"];
    for (let at = 0; at < count; at += 1000) await project.log(...rows.slice(at, at + 1000).map((msg) => ({ msg })));
    for (const query of [...queries, "a", "ω", " ω", "zz", "a OR b", "NEAR(a b)"]) {
      const found: string[] = [];
      let cursor: string | undefined;
      do {
        const page = await service.client.call("logs_search", { project: project.name, query, limit: 1000, cursor });
        found.push(...page.rows.map(({ msg }) => msg));
        cursor = page.nextCursor;
      } while (cursor);
      expect(found, query).toEqual(rows.filter((msg) => msg.toLowerCase().includes(query.toLowerCase())).reverse());
    }
    expect(await search({ level: "info", query: "ends in", limit: 1 })).toEqual(["ends in Ω"]);
  }
});

test("filters narrow a search, and a page's wrong clock does not hide its rows", async () => {
  const { id: project, log, send } = await newProject(service);
  await log(
    { msg: "paid", name: "checkout", user: 7, session: "s1", data: '{"order":"A-1742"}' },
    { msg: "nul \0 and half \ud83d", level: "warn", user: "8" },
    { msg: "long ago", at: Date.now() - 2 * 3_600_000 },
  );
  await send(JSON.stringify({ sentAt: 5000, rows: [{ msg: "from 1970", at: 4000 }] }));
  for (const filter of [{ name: "checkout" }, { user: "7" }, { session: "s1" }, { query: "a-174" }]) {
    expect(await search({ project, ...filter })).toEqual(["paid"]);
  }
  expect(await search({ project, level: "warn", query: "and half" })).toEqual(["nul \ufffd and half \ufffd"]);
  expect(await search({ project, since: "15m", query: "o" })).toEqual(["from 1970", "paid"]);
  expect(await search({ project, since: "3h", query: "ago" })).toEqual(["long ago"]);
  await expect(search({ project, since: "yesterday" })).rejects.toMatchObject({ code: "invalid_argument" });
});

test("errors that differ only in ids are one kind; another place or status is another", async () => {
  const { id: project, log } = await newProject(service);
  const thrown = (id: string, line: number) => ({
    level: "error",
    msg: `No order ${id}`,
    stack: `Error\n    at pay (https://shop.test/a.js?t=${id}:${line}:1)`,
  });
  const request = (msg: string) => ({ level: "error", name: "request", msg });
  await log(thrown("17", 1), thrown("9f1c-22ab", 1), thrown("17", 2), { msg: "No order 17" }, thrown("18", 1));
  await log(request("GET /orders/1 500"), request("GET /orders/2 404"), request("GET /orders/3 500"));
  const first = await service.client.call("logs_errors", { project, limit: 3 });
  const rest = await service.client.call("logs_errors", { project, cursor: first.nextCursor });
  expect([...first.rows, ...rest.rows].map(({ msg, count }) => [msg, count])).toEqual([
    ["GET /orders/3 500", 2],
    ["GET /orders/2 404", 1],
    ["No order 18", 3],
    ["No order 17", 1],
  ]);
  expect(rest.nextCursor).toBeUndefined();
});

test("a tail waits for news, and misses nothing while many pages write at once", async () => {
  const { id: project, log } = await newProject(service);
  const agent = await connectHttp(service);
  let { rows, cursor } = await agent.call("logs_tail", { project, waitSec: 0 });
  expect(rows).toEqual([]);
  const waiting = agent.call("logs_tail", { project, cursor, waitSec: 40 });
  const sent = Array.from({ length: 40 }, (_, page) => Array.from({ length: 15 }, (_, row) => `${page}.${row}`));
  const writing = Promise.all(sent.map((batch) => log(...batch.map((msg) => ({ msg })))));
  ({ rows, cursor } = await waiting);
  while (rows.length < 600) {
    const next = await agent.call("logs_tail", { project, cursor });
    expect(next.rows).not.toEqual([]);
    [rows, cursor] = [[...rows, ...next.rows], next.cursor];
  }
  await writing;
  expect(rows.map(({ msg }) => msg).sort()).toEqual(sent.flat().sort());
  expect((await agent.call("logs_tail", { project })).rows).toEqual(rows.slice(-20));
  await agent.close();
});

test("another account sees neither the project nor its rows", async () => {
  const { id: project, log } = await newProject(service);
  await log({ msg: "ours alone", level: "error" });
  const { key } = await service.client.call("account_create", { name: "Others" });
  const other = new Client(async () => ({ url: service.url, key }));
  for (const tool of ["logs_search", "logs_errors", "logs_tail"] as const) {
    await expect(other.call(tool, { project })).rejects.toMatchObject({ code: "not_found" });
    expect((await other.call(tool, tool === "logs_tail" ? { waitSec: 0 } : {})).rows).toEqual([]);
  }
});

test("rows that were acknowledged outlive a killed service", async () => {
  const { id: project, log } = await newProject(service);
  await log({ msg: "before the crash" });
  await service.kill();
  await service.start();
  expect(await search({ project, query: "crash" })).toEqual(["before the crash"]);
});

test("errors are counted once, however many rows there are", async () => {
  const { id: project, log } = await newProject(service);
  const batch = Array.from({ length: 500 }, (_, row) => ({ level: "error", msg: row % 2 ? "Odd" : "Even" }));
  for (let sent = 0; sent < 40; sent++) await log(...batch);
  const { rows } = await service.client.call("logs_errors", { project });
  expect(rows.map(({ msg, count }) => `${msg} ${count}`)).toEqual(["Odd 10000", "Even 10000"]);
});
