import { expect, test } from "vitest";
import { inDatabase } from "../operating/support.ts";
import { connectHttp } from "../support/mcp.ts";
import { eventually, useService } from "../support/service.ts";
import { codeOf, newAccount, newKey, newMember } from "./support.ts";

const service = useService(["--pool", "0"]);

const sql = (statement: string, ...values: unknown[]): unknown[] =>
  inDatabase(service.data, (db) =>
    db.prepare(`${statement}${/^select/.test(statement) ? "" : " returning *"}`).all(values),
  );

async function accountWithEntries(count: number) {
  const owner = await newAccount(service);
  await Promise.all(Array.from({ length: count }, () => owner.call("member_list", {})));
  return owner;
}

test("it says who did what through which door, refusals too", async () => {
  const owner = await newAccount(service);
  const [member, viewer] = [await newMember(owner, "member", "Build job"), await newMember(owner, "viewer")];
  const { id } = await member.call("sandbox_start", {});
  const mcp = await connectHttp(member);
  await mcp.call("sandbox_exec", { id, cmd: "true" });
  await mcp.close();
  await (await member.client.request("GET", `/v1/boxes/${id}/pull?path=.&as=archive`)).toArray();
  await codeOf(viewer.call("sandbox_stop", { id }));
  expect((await owner.call("audit_list", { target: id })).entries.reverse()).toMatchObject([
    { member: "Build job", memberId: member.id, action: "sandbox_start", door: "rest", outcome: "allowed" },
    { member: "Build job", action: "sandbox_exec", door: "mcp", client: "test-agent/1.0.0", outcome: "allowed" },
    { action: "sandbox_pull", details: { path: "." } },
    { memberId: viewer.id, action: "sandbox_stop", outcome: "forbidden" },
  ]);
});

test("no value reaches it: not a secret's, a command's, a file's, a new key, or a key pasted in the wrong place", async () => {
  const owner = await newAccount(service);
  const { id } = await owner.call("sandbox_start", {});
  const value = "hunter2-value";
  await owner.call("sandbox_exec", { id, cmd: `echo ${value}`, env: { A: value }, stdin: value, note: value });
  await owner.call("sandbox_files", { id, action: "write", path: "a", content: value });
  await owner.call("secret_set", { name: "TOKEN", value });
  await owner.client.request("PUT", "/v1/secrets/OTHER", { body: JSON.stringify({ value }) });
  await owner.call("environment_set", { name: "dev" });
  await owner.call("environment_import", { name: "dev", dotenv: `A=${value}` });
  await codeOf(owner.call("secret_set", { name: `TOKEN=${value}`, value: "" }));
  const { key } = await newKey(owner, ["read"]);
  await codeOf(owner.call("key_revoke", { id: key }));
  await newKey(owner, ["read"], `like ${key}`);
  await codeOf(owner.client.callUnchecked("key_create", { name: value, scopes: value }));
  const stored = JSON.stringify(sql("select * from auditEntries"));
  expect(stored).toContain("like [a key]");
  for (const secret of [value, key, owner.key]) expect(stored).not.toContain(secret);
});

test("calls at once make one sound chain, which pages without gaps", async () => {
  const owner = await accountWithEntries(300);
  await newKey(owner, ["read"], "odd \0 \ud800 text");
  expect(await owner.call("audit_verify", {})).toMatchObject({ ok: true, entries: 301 });
  const first = await owner.call("audit_list", { action: "member_list", limit: 200 });
  const rest = await owner.call("audit_list", { action: "member_list", cursor: first.nextCursor });
  expect([...first.entries, ...rest.entries].map(({ sequence }) => sequence)).toEqual(
    Array.from({ length: 300 }, (_, index) => 300 - index),
  );
  expect(rest.nextCursor).toBeUndefined();
});

test.each([
  ["a changed entry", ["update auditEntries set memberId = 'other' where sequence = 3 and"], "Entry 3 was changed"],
  ["a changed outcome", ["update auditEntries set body = replace(body, 'allowed', 'forbidden') where"], "Entry 1 was"],
  ["a removed entry", ["delete from auditEntries where sequence = 3 and"], "Entry 3 is missing"],
  ["a removed start", ["delete from auditEntries where sequence < 3 and"], "Entry 1 is missing"],
  ["a cut end", ["delete from auditEntries where sequence > 3 and"], "cut short after entry 3"],
  [
    "a log deleted whole",
    ["delete from auditEntries where", "delete from auditSeals where"],
    "cut short after entry 0",
  ],
])("%s shows, and later entries do not heal it", async (_, statements, problem) => {
  const owner = await accountWithEntries(5);
  const { account } = await owner.call("whoami", {});
  for (const statement of statements) sql(`${statement} accountId = ?`, account.id);
  expect(await owner.call("audit_verify", {})).toMatchObject({ ok: false, problem: expect.stringContaining(problem) });
  expect((await owner.call("audit_verify", {})).ok).toBe(false);
});

test("a database that was put back shows against a head that was kept elsewhere", async () => {
  const owner = await accountWithEntries(3);
  const { id } = (await owner.call("whoami", {})).account;
  const [{ seal }] = sql("select seal from auditSeals where accountId = ?", id) as [{ seal: string }];
  await newMember(owner, "admin");
  const { head } = await owner.call("audit_verify", {});
  expect((await owner.call("audit_verify", { head })).ok).toBe(true);
  sql("delete from auditEntries where accountId = ? and sequence > 3", id);
  sql("update auditSeals set seal = ? where accountId = ?", seal, id);
  expect(await owner.call("audit_verify", { head })).toMatchObject({
    ok: false,
    problem: expect.stringContaining("older copy"),
  });
});

test("kill -9 loses no answered call, nor a command that was still running", async () => {
  const owner = await newAccount(service);
  const { id } = await owner.call("sandbox_start", {});
  const stop = new AbortController();
  const running = codeOf(owner.call("sandbox_exec", { id, cmd: "touch up; sleep 60", execId: "long" }, stop.signal));
  await eventually(async () => expect((await owner.call("sandbox_exec", { id, cmd: "ls" })).stdout).toBe("up\n"));
  const answered = Array.from({ length: 20 }, (_, index) => `short-${index}`);
  await Promise.all(answered.map((execId) => owner.call("sandbox_exec", { id, cmd: "true", execId })));
  const killed = service.kill();
  stop.abort();
  await Promise.all([killed, running]);
  await service.start();
  const { entries } = await owner.call("audit_list", { action: "sandbox_exec", limit: 1000 });
  expect(entries.map(({ details }) => details.execId)).toEqual(expect.arrayContaining(["long", ...answered]));
  expect((await owner.call("audit_verify", {})).ok).toBe(true);
});
