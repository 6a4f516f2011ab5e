// Rates and sizes that would take minutes to reach through a service, each from both sides.
import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { sql } from "kysely";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { jsonOf } from "../../app/log-sdk/text.ts";
import type { LogEntry } from "../../server/logs/entry.ts";
import { createIngest } from "../../server/logs/ingest.ts";
import { createPins } from "../../server/logs/maps/pins.ts";
import { createMapStore, type MapStore } from "../../server/logs/maps/store.ts";
import { takeMaps } from "../../server/logs/maps/upload.ts";
import { createRetention } from "../../server/logs/retention.ts";
import { framesOf } from "../../server/logs/stack.ts";
import { logMigrations, type RowTables, type StoredRow } from "../../server/logs/tables.ts";
import type { Context } from "../../server/platform/context.ts";
import { migrate, openSqlite } from "../../server/platform/database.ts";
import { alone, neverAborted } from "../../server/platform/replicas.ts";
import { MIB } from "../../server/platform/sizes.ts";
import { codeOf } from "../teams/support.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"] }));
afterEach(() => void vi.useRealTimers());

const replicas = alone(neverAborted);
const nothing = async () => {};

function ingestInto(insert: (rows: StoredRow[]) => Promise<unknown>, source: string) {
  const secrets = { maskerOf: async () => ({ text: String }) };
  const parts = { database: { insert }, retention: { grew: nothing }, topics: { notify: nothing }, secrets };
  const [ingest, from] = [createIngest(parts as never), { accountId: "a", source }];
  const body = '{"rows":[]}';
  const request = () => Object.assign(Readable.from([Buffer.from(body)]), { headers: { "content-length": "11" } });
  return {
    accept: (count: number, entry: Partial<LogEntry>) =>
      ingest.accept(from, Array(count).fill({ level: "info", msg: "", ...entry })),
    receive: () => codeOf(ingest.receive(from, request() as IncomingMessage, {} as ServerResponse)),
  };
}

test.for([
  ["prj_a", 200_000],
  ["sbx-a", 20_000],
] as const)("%s takes %i rows in 10 s, where 1,000 characters count as one more", async ([source, most]) => {
  const names: (string | null)[] = [];
  const { accept, receive } = ingestInto(async (rows) => names.push(...rows.map(({ name }) => name)), source);
  await accept(most / 1000, { msg: "x".repeat(999_000) });
  expect(names.splice(0)).toEqual(Array(most / 1000).fill(null));
  vi.advanceTimersByTime(9999);
  expect([await receive(), await receive(), names]).toEqual(["rate_limited", "rate_limited", ["dropped"]]);
  vi.advanceTimersByTime(1);
  expect(await receive()).toBe("ok");
});

test("a batch is refused while over 64 MiB wait to be stored", async () => {
  const insert = vi.fn<() => Promise<void>>();
  const { accept, receive } = ingestInto(insert, "prj_a");
  // Each row counts as 100 bytes more than its text.
  for (const [count, code] of [
    [8192, "ok"],
    [1, "rate_limited"],
  ] as const) {
    await new Promise((resolve) => {
      insert.mockImplementationOnce(() => new Promise(() => resolve(0)));
      void accept(count, { msg: "x".repeat(8000), user: "x".repeat(92) });
    });
    expect(await receive()).toBe(code);
  }
});

test.for([
  ["prj_a", 512, 1024],
  ["sbx-a", 64, 256],
] as const)("%s keeps %i MiB of rows and %i of maps, and then its oldest go", async ([source, rowsMib, mapsMib]) => {
  const db = openSqlite(":memory:");
  await migrate(db, logMigrations);
  await sql`create table logRows (id integer primary key, accountId text, source text, bytes integer)`.execute(db);
  const writer = db.withTables<RowTables>();
  const retention = createRetention({ writer, isInUse: () => true, shrink: nothing });
  const maps = createMapStore({ db, replicas, blobs: { delete: nothing } } as unknown as Context);
  const counts = [];
  for (const [at, { rows, map }] of [
    { rows: rowsMib * MIB, map: mapsMib * MIB },
    { rows: 1, map: 1 },
  ].entries()) {
    await sql`insert into logRows (accountId, source, bytes) values ('a', ${source}, ${rows})`.execute(db);
    await retention.grew({ accountId: "a", source }, rows);
    await sql`insert into sourceMaps values (${`m${at}`}, ${source}, ${map}, ${at})`.execute(db);
    await maps.assign({ source, version: "1", script: `${at}` }, { mapId: `m${at}`, mapPath: "" });
    await maps.trim(source);
    counts.push((await sql`select bytes from logRows union all select bytes from sourceMaps`.execute(db)).rows);
  }
  expect(counts.flat()).toEqual([rowsMib * MIB, mapsMib * MIB, 1, 1].map((bytes) => ({ bytes })));
});

test.for([
  ["a map has 64 MiB", [64 * MIB], [64 * MIB + 1]],
  ["an upload has 512 MiB", Array(8).fill(64 * MIB), [...Array(8).fill(64 * MIB), 1]],
  ["an upload has 5,000 maps", Array(5000).fill(1), Array(5001).fill(1)],
] as [string, number[], number[]][])("%s", async ([, ...uploads]) => {
  const store = { check: nothing, add: nothing, assign: nothing, trim: nothing } as unknown as MapStore;
  const bytes = Buffer.allocUnsafe(64 * MIB + 1);
  const take = (sizes: number[]) => {
    const parts = sizes.map((size, index) => ({ names: [`/${index}.js`], bytes: bytes.subarray(0, size) }));
    return codeOf(takeMaps(store, "prj_a", { release: "1", parts }));
  };
  expect(await Promise.all(uploads.map(take))).toEqual(["ok", "too_large"]);
});

test("300 scripts are read from a box in a minute", async () => {
  const pins = createPins({ find: nothing, assign: nothing } as unknown as MapStore, replicas);
  const connect = vi.fn(() => Promise.reject(new Error("Nothing listens.")));
  const stack = "Error\n    at http://web/app.js:1:1";
  const pin = (loadedAt: number) =>
    pins.pinAll("sbx-a", [{ level: "error", msg: "", stack, loadedAt }], () => ({ host: "web", connect }));
  for (let load = 1; load <= 301; load++) await pin(load);
  expect(connect).toHaveBeenCalledTimes(300);
  vi.advanceTimersByTime(60_000);
  await pin(301);
  expect(connect).toHaveBeenCalledTimes(301);
});

test("50 frames of a stack are resolved, and a logged object is cut at 500 values", () => {
  expect([50, 51].map((count) => framesOf("at http://web/app.js:1:1\n".repeat(count)).length)).toEqual([50, 50]);
  // The list is a value too.
  expect([499, 500].map((count) => JSON.parse(jsonOf(Array(count).fill(0))).at(-1))).toEqual([0, "…"]);
});
