import { join } from "node:path";
import { expect, test } from "vitest";
import { openSqlite } from "../../server/platform/database.ts";
import type { Takeover } from "../../server/takeover/tables.ts";
import { SandboxError } from "../../tools/errors.ts";
import { ASK_AGAIN } from "../../tools/live.ts";
import { connectHttp } from "../support/mcp.ts";
import { eventually, useService } from "../support/service.ts";
import { asPerson, codeOf, newMember } from "../teams/support.ts";
import { openSocket } from "./support.ts";

const service = useService(["--idle-sec", "3"]);
const person = async (name: string) => asPerson(await newMember(service, "member", name));
const statusOf = async (id: string) => (await service.client.call("sandbox_status", { id })).status;

async function ask(id: string, note?: string) {
  const result = await service.client.call("sandbox_takeover", { id, note, waitSec: 0 });
  return { ...result, takeoverId: result.takeoverUrl.split("/").at(-1) ?? "" };
}

test("a takeover has one holder, outlasts a restart, and its end is told once", async () => {
  const { id } = await service.box();
  const [ana, ben] = [await person("Ana"), await person("Ben")];
  const { takeoverId, takeoverUrl, outcome, expiresAt = "" } = await ask(id, "Pay");
  expect(outcome).toBe("timed_out");
  expect(await codeOf(service.client.call("takeover_hold", { takeoverId }))).toBe("forbidden");
  expect(await ana.callUnchecked("takeover_hold", { takeoverId })).toMatchObject({ status: "held", isMine: true });
  expect(await ben.callUnchecked("takeover_hold", { takeoverId })).toMatchObject({ holder: "Ana", isMine: false });
  expect(await codeOf(ben.callUnchecked("takeover_return", { takeoverId }))).toBe("conflict");
  const opened = await ask(id);
  expect(Date.parse(opened.expiresAt ?? "")).toBeGreaterThan(Date.parse(expiresAt));

  await service.kill();
  await service.start();
  await ana.callUnchecked("takeover_hold", { takeoverId });
  expect(await ask(id)).toMatchObject({ takeoverUrl, holder: "Ana", expiresAt: opened.expiresAt });
  await expect(service.client.call("sandbox_shot", { id })).rejects.toThrow("A person holds the screen");
  expect((await openSocket(`${service.url}/v1/boxes/${id}/screen`, ben.headers)).told).toEqual({ state: "held" });
  await ana.callUnchecked("takeover_return", { takeoverId, note: "Paid" });

  const agent = await connectHttp(service);
  const told = await agent.call("sandbox_takeover", { id, note: "Pay" });
  expect(told).toEqual({ takeoverUrl, outcome: "returned", note: "Paid", holder: "Ana" });
  await agent.close();
  expect((await ask(id, "Pay")).takeoverUrl).not.toBe(takeoverUrl);
});

test("an agent that asks for something else gets a new takeover, and the note of the last all the same", async () => {
  const [{ id }, ana] = [await service.box(), await person("Ana")];
  const { takeoverId } = await ask(id, "Sign in");
  await ana.callUnchecked("takeover_hold", { takeoverId });
  await ana.callUnchecked("takeover_return", { takeoverId, note: "Signed in" });
  const next = await ask(id, "Now pay");
  expect(next).toMatchObject({ outcome: "timed_out", fromHuman: [{ text: "Signed in", author: "Ana" }] });
  expect(next.takeoverId).not.toBe(takeoverId);
});

test("a link ends with its 30 minutes, and a note that was being written then still arrives", async () => {
  const [{ id }, held, ana] = [await service.box(), await service.box(), await person("Ana")];
  const late = { takeoverId: (await ask(held.id)).takeoverId };
  await ana.callUnchecked("takeover_hold", late);
  const before = Date.now();
  const { takeoverId, expiresAt = "" } = await ask(id);
  const askedAt = Date.parse(expiresAt) - 30 * 60_000;
  expect([askedAt >= before, askedAt <= Date.now()]).toEqual([true, true]);
  await service.kill();
  const db = openSqlite(join(service.data, "service.db")).withTables<{ takeovers: Takeover }>();
  await db
    .updateTable("takeovers")
    .set({ expiresAt: Date.now() })
    .where("id", "in", [takeoverId, late.takeoverId])
    .execute();
  await db.destroy();
  await service.start();
  expect(await service.client.call("sandbox_takeover", { id })).toMatchObject({ outcome: "expired" });
  expect(await ana.callUnchecked("takeover_hold", { takeoverId })).toMatchObject({ status: "expired", isMine: false });
  await ana.callUnchecked("takeover_return", { ...late, note: "Paid" });
  expect(await ask(held.id)).toMatchObject({ outcome: "expired", fromHuman: [{ text: "Paid" }] });
});

test("a waiting agent lets the box freeze, and hears when it is stopped", async () => {
  const { id } = await service.box();
  await ask(id);
  const waiting = service.client.call("sandbox_takeover", { id });
  await eventually(async () => expect(await statusOf(id)).toBe("frozen"));
  await service.client.call("sandbox_stop", { id });
  expect((await waiting).outcome).toBe("expired");
  expect(await codeOf(ask(id, "Again"))).toBe("box_stopped");
});

test("an open page neither keeps a box awake nor wakes it, until the person asks", async () => {
  const [{ headers }, { id }] = [await person("Ana"), await service.box()];
  const url = `${service.url}/v1/boxes/${id}`;
  const shell = await openSocket(`${url}/terminal?wake`, headers);
  shell.type("kept=$((6*7)); echo set$kept\n");
  await shell.shows("set42");
  expect(await shell.closed).toBe(ASK_AGAIN);
  const viewer = await asPerson(await newMember(service, "viewer"));
  expect((await openSocket(`${url}/screen?wake`, viewer.headers)).told).toEqual({ state: "asleep", mayWake: false });
  const asleep = await openSocket(`${url}/terminal`, headers);
  expect([asleep.told, await statusOf(id)]).toEqual([{ state: "asleep", mayWake: true }, "frozen"]);
  const woken = await openSocket(`${url}/terminal?wake`, headers);
  woken.type("echo still$kept\n");
  await woken.shows("still42");
  expect(await asleep.closed).toBe(ASK_AGAIN);
});

test("a member can have a box open in 20 pages and the app in 100, and one more once another has closed", async () => {
  const [{ headers }, { id }] = [await person("Ana"), await service.box()];
  // A stopped box's pages stay open, where a running one's would be closed as it fell asleep.
  await service.client.call("sandbox_stop", { id });
  for (const [path, most] of [
    [`boxes/${id}/terminal`, 20],
    ["app/live", 100],
  ] as const) {
    const open = () => openSocket(`${service.url}/v1/${path}`, headers);
    const pages = await Promise.all(Array.from({ length: most }, open));
    await expect(open()).rejects.toThrow(String(new SandboxError("over_limit", "").status));
    pages[0]?.socket.close();
    await eventually(open);
  }
});
