// The counts that the docs state, each from both sides.
import { beforeEach, describe, expect, test } from "vitest";
import { receiver, status } from "../notifications/support.ts";
import { column } from "../operating/support.ts";
import { png, put } from "../reports/support.ts";
import { ageRecords } from "../signin/support.ts";
import { eventually, useService } from "../support/service.ts";
import { type Actor, asPerson, codeOf, newAccount } from "../teams/support.ts";
import { agesOn, anyDesign } from "./ages.ts";
import { boxLimitsOn } from "./in-a-box.ts";

const service = useService(["--pool", "0"]);
let owner: Actor;
let ownerId: string;
beforeEach(async () => {
  owner = await newAccount(service);
  ownerId = (await owner.call("whoami", {})).member.id;
});

/** Stands in for thousands of calls. Each value is SQL, in which `unique_` and the number `n` differ from row to row. */
function addRows(table: string, count: number, row: Record<string, string | number>): void {
  const numbers = `with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < ${count})`;
  const source = `(select n, '${owner.id}' || n as unique_ from numbers)`;
  const values = ["secrets", "designVersions", "boxUsage"].includes(table) ? row : { id: "unique_", ...row };
  ageRecords(
    service,
    `${numbers} insert into ${table} (${Object.keys(values)}) select ${Object.values(values)} from ${source}`,
  );
}

/** How often each code comes of so many calls, one after another. */
async function codesOf(count: number, call: (index: number) => Promise<unknown>) {
  const counts: Record<string, number> = {};
  for (let index = 0; index < count; index++) {
    const code = await codeOf(call(index));
    counts[code] = (counts[code] ?? 0) + 1;
  }
  return counts;
}

test("5,000 members, 1,000 open invitations and 1,000 keys", async () => {
  const person = { accountId: `'${owner.id}'`, role: "'member'", createdAt: 1 };
  addRows("members", 4998, { ...person, name: "'a'", isOperator: 0 });
  const invitation = { email: "unique_", hash: "unique_", invitedBy: `'${ownerId}'`, expiresAt: 9e12 };
  addRows("invitations", 999, { ...person, ...invitation });
  addRows("apiKeys", 998, { memberId: `'${ownerId}'`, name: "'a'", hash: "unique_", scopes: "'null'", createdAt: 1 });
  for (const call of [
    () => owner.call("member_add", { name: "Last" }),
    (index: number) => owner.call("member_invite", { email: `${index}@example.test` }),
    () => owner.call("key_create", { name: "Last" }),
  ])
    expect(await codesOf(2, call)).toEqual({ ok: 1, conflict: 1 });
});

test("200 secrets, of 4 characters to 64 KiB, and 1 MiB in all", async () => {
  const set = (by: Actor, value: string) => (index: number) => by.call("secret_set", { name: `S${index}`, value });
  for (const length of [3, 65_537]) expect(await codeOf(set(owner, "x".repeat(length))(0))).toBe("invalid_argument");
  const sealed = `'${"A".repeat(64)}'`;
  addRows("secrets", 199, { accountId: `'${owner.id}'`, name: "unique_", sealed, hosts: "'[]'", updatedAt: 1 });
  expect(await codesOf(2, set(owner, "four"))).toEqual({ ok: 1, too_large: 1 });
  expect(await codesOf(17, set(await newAccount(service), "x".repeat(65_536)))).toEqual({ ok: 16, too_large: 1 });
});

test("20 webhooks, each with 10,000 events waiting", async () => {
  const { url } = await receiver(service.client, status(500));
  const { id } = await owner.call("webhook_add", { name: "Full", url });
  const others = () => owner.call("webhook_add", { name: "Other", url, events: ["box.failed"] });
  expect(await codesOf(20, others)).toEqual({ ok: 19, over_limit: 1 });
  const waiting = { webhookId: `'${id}'`, eventKey: "unique_", type: "'box.failed'", sealed: "''", attempts: 0 };
  addRows("deliveries", 9999, { ...waiting, status: "'pending'", nextAt: 9e12, sequence: Date.now() * 1000 - 1e6 });
  for (const status of ["pending", "failed"]) {
    await owner.call("sandbox_schema", { ...anyDesign, topic: status });
    await eventually(async () => {
      const { deliveries } = await owner.call("webhook_deliveries", { id, limit: 1 });
      expect(deliveries).toMatchObject([{ type: "review.requested", status }]);
    });
  }
});

test("a webhook is tried again after 1, 5 and 30 minutes and 2, 5, 10 and 24 hours, and then no more", async () => {
  const { id } = await owner.call("webhook_add", {
    name: "Down",
    url: (await receiver(service.client, status(500))).url,
  });
  const due = { webhookId: `'${id}'`, eventKey: "unique_", type: "'box.failed'", sealed: "''", nextAt: 0 };
  addRows("deliveries", 8, {
    ...due,
    status: "'pending'",
    attempts: "n + 1",
    sequence: `${Date.now() * 1000 - 1e6} + n`,
  });
  const began = Date.now();
  await owner.call("sandbox_schema", anyDesign);
  const [, ...retried] = await eventually(async () => {
    const { deliveries } = await owner.call("webhook_deliveries", { id });
    expect(deliveries[1]).toMatchObject({ status: "failed", attempts: 10 });
    return deliveries.slice(1);
  });
  for (const [index, minutes] of [1440, 600, 300, 120, 30, 5, 1].entries()) {
    const at = Date.parse(`${retried[index]?.nextAttemptAt}`);
    expect([at >= began + minutes * 60_000, at <= Date.now() + minutes * 66_000], `${minutes}`).toEqual([true, true]);
  }
});

test.for([
  ["20 GiB", 1, 20 * 2 ** 30 - 40 * 2 ** 20],
  ["100,000 files", 99_999, 0],
] as const)("an account's downloads come to %s, also when they arrive at once", async ([, count, bytes]) => {
  const { id } = await owner.call("sandbox_start", {});
  await owner.call("sandbox_exec", { id, cmd: "truncate -s 40M large; echo > small" });
  const file = { accountId: `'${owner.id}'`, name: "''", contentType: "''", keptUntil: 9e12 };
  addRows("downloads", count, { ...file, room: "'downloads'", bytes });
  const get = (path: string) => codeOf(owner.call("sandbox_get", { id, path }));
  const codes = await Promise.all([get("large"), get("large")]);
  // Each may have been refused for the other's sake.
  if (!codes.includes("ok")) codes[0] = await get("large");
  expect([...codes.sort(), await get("small")]).toEqual(["ok", "over_limit", "over_limit"]);
  const kept = `select count(*) from downloads where accountId = '${owner.id}'`;
  expect(column(service.data, kept)).toEqual([count + 1]);
  ageRecords(service, `delete from downloads where accountId = '${owner.id}'`);
});

test("an account's reports keep 20 GiB of files, and then still take words", async () => {
  const [{ reviewId }, { headers }] = [await owner.call("sandbox_schema", anyDesign), await asPerson(owner)];
  const a = new Blob([await png("teal")], { type: "image/png" });
  const file = { accountId: `'${owner.id}'`, name: "''", contentType: "''", keptUntil: 9e12 };
  addRows("downloads", 1, { ...file, room: "'reports'' files'", bytes: 20 * 2 ** 30 - a.size });
  const link = `${service.url}/r/${reviewId}`;
  const send = () => put(link, { attachments: ["a"] }, { files: { a }, headers });
  expect([await send(), await send(), await put(link, { text: "Words" }, { headers })]).toMatchObject([
    { status: 200 },
    { status: 409, error: expect.stringContaining("20 GiB") },
    { status: 200 },
  ]);
});

test("20,000 versions of designs", async () => {
  const { designId } = await owner.call("sandbox_schema", anyDesign);
  const version = { designId: `'${designId}'`, version: "-n", input: "''", content: "''", createdAt: 9e12 };
  addRows("designVersions", 19_998, version);
  const draw = () => owner.call("sandbox_schema", { ...anyDesign, topic: "Another" });
  expect(await codesOf(2, draw)).toEqual({ ok: 1, over_limit: 1 });
  ageRecords(service, "delete from designVersions where version < 0");
});

test("a thread has 200 replies", async () => {
  const [{ id }, person] = [await owner.call("sandbox_start", {}), await asPerson(owner)];
  const { noteId } = (await person.callUnchecked("note_send", { id, text: "a" })) as { noteId: string };
  const texts = { accountId: "'a'", text: "'a'", author: "'a'", writer: "'agent'" };
  addRows("notes", 199, { ...texts, sequence: "n", replyTo: `'${noteId}'` });
  const reply = () => owner.call("sandbox_say", { id, text: "b", replyTo: noteId });
  expect(await codesOf(2, reply)).toEqual({ ok: 1, over_limit: 1 });
});

test("a result carries the oldest 100 unread notes, and the next one the rest", async () => {
  const { id } = await owner.call("sandbox_start", {});
  const whose = { accountId: `'${owner.id}'`, boxId: `'${id}'`, author: "'a'", writer: "'member'" };
  addRows("notes", 100, { ...whose, sequence: "101 - n", text: "101 - n" });
  await (await asPerson(owner)).callUnchecked("note_send", { id, text: "last" });
  async function heard() {
    const { fromHuman = [] } = (await owner.call("sandbox_status", { id })) as { fromHuman?: { text: string }[] };
    return fromHuman.map(({ text }) => text);
  }
  expect(await heard()).toEqual(Array.from({ length: 100 }, (_, index) => `${index + 1}`));
  expect(await heard()).toEqual(["last"]);
});

test("a member's oldest sign-in ends when they have over 1,000", async () => {
  const oldest = await asPerson(owner);
  addRows("sessions", 998, { hash: "unique_", memberId: `'${ownerId}'`, createdAt: 9e12, expiresAt: 9e12 });
  const afterAnother = () => asPerson(owner).then(() => oldest.callUnchecked("whoami", {}));
  expect(await codesOf(2, afterAnother)).toEqual({ ok: 1, unauthorized: 1 });
});

test("usage lists the 200 largest boxes", async () => {
  const month = `'${new Date().toISOString().slice(0, 7)}'`;
  const whose = { accountId: `'${owner.id}'`, memberId: `'${ownerId}'`, boxId: "unique_", month };
  addRows("boxUsage", 201, { ...whose, boxSec: "60 * n", storageByteSec: 0, outboundBytes: 0, diskBytes: 0 });
  const { boxes } = await owner.call("usage", {});
  expect([boxes.length, boxes.at(-1)?.id]).toEqual([200, `${owner.id}2`]);
});

test("100 log projects", async () => {
  const made = { accountId: `'${owner.id}'`, name: "unique_", origins: "'[]'", writeKey: "unique_", createdAt: 1 };
  addRows("logProjects", 99, made);
  const create = (index: number) => owner.call("project_create", { name: `${index}`, origins: ["*"] });
  expect(await codesOf(2, create)).toEqual({ ok: 1, conflict: 1 });
});

test("a schedule's command may take an hour, and it keeps its last 100 runs", async () => {
  const { snapshotId = "" } = await owner.call("sandbox_snapshot", { id: (await owner.call("sandbox_start", {})).id });
  const create = (timeoutSec: number) =>
    owner.call("schedule_create", { name: "a", cron: "0 0 29 2 *", snapshotId, cmd: "true", timeoutSec });
  await expect(create(3601)).rejects.toThrow("at most 3600");
  const { id } = await create(3600);
  const texts = { accountId: "'a'", memberId: "'a'", name: "'a'", snapshotId: "'a'", job: "'{}'", result: "'{}'" };
  const ended = { scheduleId: `'${id}'`, status: "'succeeded'", createdAt: 1, dueAt: "n", skippedTicks: 0 };
  addRows("scheduleRuns", 100, { ...texts, ...ended });
  await owner.call("schedule_run", { id });
  const kept = `select count(*) || ' from ' || min(dueAt) from scheduleRuns where scheduleId = '${id}'`;
  await eventually(() => expect(column(service.data, kept)).toEqual(["100 from 2"]));
});

test("100 schedules, and 20 agents in a box with 100 queued messages each", async () => {
  const { id } = await owner.call("sandbox_start", {});
  const { snapshotId = "" } = await owner.call("sandbox_snapshot", { id });
  const schedule = () => owner.call("schedule_create", { name: "a", cron: "0 0 29 2 *", snapshotId, cmd: "true" });
  const texts = { name: "'a'", snapshotId: "'a'", job: "'{}'", cron: "'@daily'", timezone: "'UTC'" };
  addRows("schedules", 99, { accountId: `'${owner.id}'`, memberId: `'${ownerId}'`, createdAt: 1, ...texts });
  expect(await codesOf(2, schedule)).toEqual({ ok: 1, over_limit: 1 });
  // It never answers, so its first message stays under way.
  const start = () => owner.call("sandbox_agent", { id, action: "start", cmd: "sleep 600" });
  const { agentId } = await start();
  expect(await codesOf(20, start)).toEqual({ ok: 19, over_limit: 1 });
  const send = () => owner.call("sandbox_agent", { id, action: "send", agentId, prompt: "a" });
  expect(await codesOf(102, send)).toEqual({ ok: 101, over_limit: 1 });
});

test("a password of 10 to 1,000 characters, a form of 64 KiB, and 20 passkeys", async () => {
  const { headers } = await asPerson(owner);
  const post = async (path: string, body?: URLSearchParams) =>
    (await fetch(service.url + path, { method: "POST", headers, body, redirect: "manual" })).status;
  const form = (length: number) => new URLSearchParams({ email: "own@example.test", password: "x".repeat(length) });
  const padded = (bytes: number) => new URLSearchParams(`${form(10)}&more=`.padEnd(bytes, "x"));
  const statuses = [];
  for (const body of [form(9), form(10), form(1000), form(1001), padded(65_536), padded(65_537)])
    statuses.push(await post("/account", body));
  expect(statuses).toEqual([400, 303, 303, 400, 303, 400]);

  const passkey = { memberId: `'${ownerId}'`, publicKey: "''", counter: 0, createdAt: 1 };
  addRows("passkeys", 19, passkey);
  expect(await post("/account/passkey/options")).toBe(200);
  addRows("passkeys", 1, { ...passkey, id: "'last'" });
  expect(await post("/account/passkey/options")).toBe(409);
});

test("60 registrations and 600 sign-ins begun from one address", async () => {
  async function refusedOf(count: number, path: string, init: RequestInit) {
    const post = async () => (await fetch(service.url + path, { method: "POST", ...init })).text();
    let refused = 0;
    for (let sent = 0; sent < count; sent++) refused += +(await post()).includes("too many");
    return refused;
  }
  expect(await refusedOf(61, "/oauth/register", {})).toBe(1);
  expect(await refusedOf(601, "/oauth/device", {})).toBe(1);
});

describe("in a box", () => boxLimitsOn(service));
describe("of age", () => agesOn(service));
