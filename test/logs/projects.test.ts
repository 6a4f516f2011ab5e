import { once } from "node:events";
import { readdirSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import Sqlite from "libsql";
import { expect, test } from "vitest";
import { eventually, useService } from "../support/service.ts";
import { mapTo, newProject, ORIGIN, post } from "./support.ts";

const service = useService();
const stack = "Error: no\n    at pay (https://shop.test/assets/app.js?v=2:1:5)";
const errorsOf = async (project: string) => (await service.client.call("logs_errors", { project })).rows;

test("a write key only writes, and only from its origins", async () => {
  const { id: project, send, writeKey } = await newProject(service);
  const body = '{"rows":[{"msg":"hi"}]}';
  expect((await post(service, "/v1/tools/logs_search", "{}", writeKey)).status).toBe(401);
  expect((await post(service, `/v1/projects/${project}/sourcemaps`, "", writeKey)).status).toBe(401);
  expect((await post(service, `/v1/logs?key=${service.key}`, body)).status).toBe(401);
  expect((await send(body, { origin: "https://other.test" })).status).toBe(403);
  expect((await send(body, {})).status).toBe(403);
  expect((await send(body)).status).toBe(200);
  await service.client.call("project_update", { project, newKey: true });
  expect((await send(body)).status).toBe(401);
  expect((await service.client.call("logs_search", { project })).rows).toHaveLength(1);
});

test("a project that cannot work is refused with the cause", async () => {
  const { name } = await newProject(service);
  const create = async (input: object) => (await post(service, "/v1/projects", JSON.stringify(input))).json();
  expect(await create({ name, origins: [ORIGIN] })).toMatchObject({ code: "conflict" });
  for (const origin of ["shop.test", "https://shop.test/cart", "https://a.*.test"]) {
    expect((await create({ name: "new", origins: [origin] })).error).toContain(`"${origin}" is not an origin`);
  }
});

test("a batch that is malformed or too large is refused whole, and a long message is cut", async () => {
  const { id: project, send, log } = await newProject(service);
  const rows = (count: number, msg: unknown) => JSON.stringify({ rows: Array(count).fill({ msg }) });
  expect((await (await send("{")).json()).code).toBe("invalid_argument");
  expect((await (await send(rows(1, 5))).json()).error).toContain("rows[0].msg");
  expect((await send(rows(1001, "x"))).status).toBe(400);
  expect((await send(rows(2, "x".repeat(600_000)))).status).toBe(413);
  await log({ msg: "x".repeat(20_000) });
  const found = await service.client.call("logs_search", { project });
  expect(found.rows.map(({ msg }) => msg)).toEqual([`${"x".repeat(8000)}…`]);
});

test("a late upload resolves the errors of its own release alone", async () => {
  const { id: project, log, upload } = await newProject(service);
  await log(...["1", "2"].map((release) => ({ level: "error", msg: "no", stack, release })));
  expect((await errorsOf(project))[1]?.unresolved).toBe("/assets/app.js: no map is uploaded for it in release 1");
  await upload("1", { "/assets/app.js.map": mapTo("../src/wrong.ts") });
  await upload("1", { "assets/app.js": `\ufeff)]}'\r\n${mapTo("../src/pay.ts", 2)}` });
  expect((await errorsOf(project)).map((row) => row.stackResolved)).toEqual([
    undefined,
    "Error: no\n    at pay (src/pay.ts:2:1)",
  ]);
  const sections = `{"version":3,"sections":[{"offset":{"line":0,"column":2},"map":${mapTo("part.ts")}}]}`;
  const maps = { "https://shop.test/assets/app.js.map": sections };
  await service.client.call("project_sourcemaps", { project, release: "2", maps });
  expect((await errorsOf(project))[0]?.stackResolved).toContain("assets/part.ts:1:1");
});

test("an upload with one bad part changes nothing, and names the part", async () => {
  const { id: project, log, upload } = await newProject(service);
  await log({ level: "error", msg: "no", stack, release: "1" });
  const good = { "/assets/app.js.map": mapTo("a.ts") };
  const refusal = async (sent: Promise<Response>) => (await (await sent).json()).error;
  expect(await refusal(upload("1", { ...good, "/b.js.map": "let b", "/c.js.map": "{}" }))).toContain("/b.js is not a");
  expect(await refusal(upload("1", { ...good, "/b.js.map": Buffer.alloc(65 * 2 ** 20) }))).toContain("over 64 MiB");
  expect(await refusal(upload("", good))).toMatch(/^release:/);
  expect(await refusal(upload("1", {}))).toContain("no map");
  expect(await refusal(post(service, `/v1/projects/${project}/sourcemaps`, "{}"))).toContain("content type");
  expect((await errorsOf(project))[0]).not.toHaveProperty("stackResolved");
});

test("a project keeps its newest 1 GiB of maps, and an upload that is refused pushes none of them out", async () => {
  const { id: project, log, upload } = await newProject(service);
  await log({ level: "error", msg: "no", stack, release: "1" });
  await upload("1", { "/assets/app.js.map": mapTo("live.ts") });
  await service.sql(`update "sourceMaps" set bytes = ${2 ** 30 - 2 ** 14}, "keptAt" = 1 where source = '${project}'`);
  for (const [maps, status, isKept] of [
    [{ "/a.js.map": mapTo("a.ts") }, 200, true],
    [{ "/b.js.map": mapTo("b".repeat(20_000)), "/c.js.map": "let c" }, 400, true],
    [{ "/b.js.map": mapTo("b.ts") }, 200, false],
  ] as const) {
    expect((await upload("2", maps)).status).toBe(status);
    expect(Boolean((await errorsOf(project))[0]?.stackResolved)).toBe(isKept);
  }
});

test("a map has 2 million lines, and those that its sections skip cost nothing", async () => {
  const { id: project, log, upload } = await newProject(service);
  const withLines = (lines: number) => ({ "/a.js.map": JSON.stringify({ sources: [], mappings: ";".repeat(lines) }) });
  expect((await upload("1", withLines(2_000_000))).status).toBe(200);
  expect((await (await upload("1", withLines(2_000_001))).json()).error).toContain("over 2000000 lines");
  const section = (line: number, column: number, map: string) => ({ offset: { line, column }, map: JSON.parse(map) });
  const inner = JSON.stringify({ sections: [section(0, 0, mapTo("b.ts")), section(0, 5, mapTo("c.ts"))] });
  await upload("1", {
    "/a.js.map": JSON.stringify({ sections: [section(0, 0, mapTo("a.ts")), section(1e8, 10, inner)] }),
  });
  const places = ["1:1", "100000001:11", "100000001:15", "100000001:16"];
  await log({
    level: "error",
    msg: "no",
    release: "1",
    stack: places.map((at) => `at ${ORIGIN}/a.js:${at}`).join("\n"),
  });
  expect((await errorsOf(project))[0]?.stackResolved?.match(/\w\.ts/g)).toEqual(["a.ts", "b.ts", "b.ts", "c.ts"]);
});

test("a project keeps the newest 200,000 scripts of its releases", async () => {
  const { id: project, log, upload } = await newProject(service);
  await log({ level: "error", msg: "no", stack, release: "1" });
  await upload("1", { "/assets/app.js.map": mapTo("oldest.ts") });
  await service.sql(`update "mappedScripts" set "keptAt" = 1 where source = '${project}'`);
  await service.sql(`with recursive numbers(n) as (select 2 union all select n + 1 from numbers where n < 199999)
    insert into "mappedScripts" (source, version, script, "mapPath", "keptAt") select '${project}', n, '', '', n from numbers`);
  for (const [release, isKept] of Object.entries({ a: true, b: false })) {
    expect((await upload(release, { "/a.js.map": mapTo("a.ts") })).status).toBe(200);
    expect(Boolean((await errorsOf(project))[0]?.stackResolved)).toBe(isKept);
  }
});

test("an account has 8 uploads of maps at once, and one that is cut gives its place back", async () => {
  const { id: project, upload } = await newProject(service);
  const headers = { authorization: `Bearer ${service.key}`, "content-type": "multipart/form-data; boundary=a" };
  const stalled = Array.from({ length: 9 }, () => {
    const sending = request(`${service.url}/v1/projects/${project}/sourcemaps`, { method: "POST", headers });
    sending.on("error", () => {}).write("--a");
    return sending;
  });
  const [refusal] = await Promise.race(stalled.map((sending) => once(sending, "response")));
  expect(refusal.statusCode).toBe(429);
  for (const sending of stalled) sending.destroy();
  const eight = () => Promise.all(Array.from({ length: 8 }, () => upload("1", { "/a.js.map": mapTo("a.ts") })));
  await eventually(async () => expect((await eight()).map(({ status }) => status)).toEqual(Array(8).fill(200)));
});

test("a batch has 1,000 rows and 1 MiB, each field is cut at its length, and a result ends at 256 KiB", async () => {
  const { id: project, send, log } = await newProject(service);
  const fullest = JSON.stringify({ rows: Array(1000).fill({ msg: "x" }) }).padEnd(2 ** 20);
  expect([(await send(fullest)).status, (await send(`${fullest} `)).status]).toEqual([200, 413]);
  const search = (limit: number) => service.client.call("logs_search", { project, limit });
  const most = { msg: 8000, data: 8000, stack: 8000, url: 1000, name: 200, release: 200, user: 200, session: 200 };
  const row = (end: string) =>
    Object.fromEntries(Object.entries(most).map(([name, length]) => [name, "x".repeat(length) + end]));
  await log(row("x"), row(""));
  expect((await search(2)).rows).toMatchObject([row(""), row("…")]);
  // Each row counts as 100 bytes more than its text.
  await log(...Array(65).fill({ msg: "x".repeat(4096 - 100) }));
  expect(await search(1000)).toMatchObject({ rows: { length: 64 }, nextCursor: expect.any(String) });
});

test("deleting a project deletes its rows and its maps", async () => {
  const { id: project, log, upload } = await newProject(service);
  const blobs = () => readdirSync(join(service.data, "files/source-maps")).length;
  await log({ msg: "soon gone" });
  await upload("1", { "/a.js.map": mapTo("a.ts") });
  const before = blobs();
  await service.client.call("project_delete", { project });
  expect(blobs()).toBe(before - 1);
  expect((await service.client.call("logs_search", { query: "soon gone" })).rows).toEqual([]);
});

test("rows go from the disk after seven days, and not before", async () => {
  const { id: project, log } = await newProject(service);
  await log({ msg: "new" });
  await service.kill();
  const db = new Sqlite(join(service.data, "logs.db"));
  const copy = db.prepare(`insert into logRows (id, accountId, source, at, bytes, msg, searched, tags)
    select id - :days * 86400000000, accountId, source, at, bytes, :msg, :msg, tags from logRows where msg = 'new'`);
  for (const days of [6, 8]) copy.run({ days: BigInt(days), msg: `${days} days` });
  await service.start();
  const kept = () => db.prepare("select msg from logRows where source = ? order by id").pluck().all([project]);
  await eventually(() => expect(kept()).toEqual(["6 days", "new"]));
  db.close();
});
