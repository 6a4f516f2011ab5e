// What becomes of calls and boxes when a replica ends.
import { once } from "node:events";
import { afterAll, beforeAll, expect, test } from "vitest";
import { puppetBox } from "../agents/support.ts";
import { app, boxWith, get, open } from "../previews/support.ts";
import { processesOfBox } from "../support/processes.ts";
import { eventually, shellOf, type TestService } from "../support/service.ts";
import { type Cluster, newCluster, stores, through } from "./cluster.ts";

let cluster: Cluster;
let survivor: TestService;
beforeAll(async () => {
  cluster = await newCluster(stores, ["--idle-sec", "2"]);
  survivor = await cluster.add();
});
afterAll(() => cluster.close());

const GATED = "echo ran >> runs; until [ -e go ]; do sleep 0.05; done; echo finished";

/** With no key of its own for a retry, and no retry. */
const plainExec = async ({ url, key }: TestService, args: object) => {
  const request = { method: "POST", headers: { authorization: `Bearer ${key}` }, body: JSON.stringify(args) };
  return (await fetch(`${url}/v1/tools/sandbox_exec`, request)).json();
};
const sparesOf = async () => (await cluster.query("select id from spares")).map(({ id }) => id as string);

test("killing the holder in mid-command loses nothing, runs nothing twice, and cuts no preview", async () => {
  const ownSpares = await sparesOf();
  const holder = await cluster.add();
  const { id, url, sh } = await boxWith(holder, [app("web", 3000)]);
  const withKey = { headers: { "x-psbx-key": holder.key } };
  const stream = await open(through(survivor, `${url}/slow`), withKey);
  const answer = plainExec(survivor, { id, cmd: GATED });
  await eventually(() => sh("cat runs"));
  await eventually(async () => expect(await sparesOf()).toHaveLength(2));
  const [spare = ""] = (await sparesOf()).filter((one) => !ownSpares.includes(one));
  await holder.kill();

  const after = shellOf(survivor, id);
  await after("touch go");
  expect(await answer).toMatchObject({ exitCode: 0, stdout: "finished\n" });
  expect(await after("cat runs")).toBe("ran\n");
  const { steps = [] } = await survivor.client.call("sandbox_status", { id });
  expect(steps.filter(({ summary }) => summary.includes("until"))).toMatchObject([{ ok: true }]);
  await get(through(survivor, `${url}/release`), withKey);
  expect((await stream.toArray()).join("")).toContain("last");
  await eventually(async () => expect(await sparesOf()).toEqual(ownSpares));
  expect(processesOfBox(spare)).toEqual([]);
});

test("a caller whose own replica is killed gets the same run's result from another", async () => {
  const entry = await cluster.add();
  const { id, sh } = await survivor.box();
  const args = { id, cmd: GATED, execId: "once" };
  const lost = expect(plainExec(entry, args)).rejects.toThrow();
  await eventually(() => sh("cat runs"));
  await entry.kill();
  await lost;
  await sh("touch go");
  expect(await plainExec(survivor, args)).toMatchObject({ exitCode: 0, stdout: "finished\n" });
  expect(await sh("cat runs")).toBe("ran\n");
});

test("a replica that loses its session ends, and its boxes are served and frozen with no call", async () => {
  const holder = await cluster.add();
  const server = await boxWith(survivor, [app("web", 3000)]);
  const { id } = await holder.box({ services: [{ name: "web", port: 3000, fromBox: server.id }] });
  const exit = once(holder.process, "exit");
  await cluster.query(`select pg_terminate_backend(pid) from pg_locks, holders where key = '${id}' and objid =
    (hashtextextended('public replica ' || replica, 0) & 4294967295)::oid and mode = 'ExclusiveLock'`);
  expect(await exit).toEqual([1, null]);
  expect(holder.output).toContain("lost its database session");
  const statusOf = async () => (await cluster.query(`select status from boxes where id = '${id}'`))[0].status;
  await eventually(async () => expect(await statusOf()).toBe("frozen"));
  expect(await shellOf(survivor, id)("curl -s http://web:3000/")).toContain("App");
});

test("a restart of PostgreSQL ends no replica, and moves no box", async () => {
  const holder = await cluster.add();
  const { id, sh } = await holder.box();
  await survivor.client.call("secret_set", { name: "TOKEN", value: "the first value" });
  const answer = plainExec(survivor, { id, cmd: GATED });
  await eventually(() => sh("cat runs"));
  const holderOfBox = () => cluster.query(`select replica from holders where key = '${id}'`);
  const before = await holderOfBox();
  await stores.postgres.restart();

  await eventually(() => sh("touch go"));
  expect(await answer).toMatchObject({ exitCode: 0, stdout: "finished\n" });
  await survivor.client.call("secret_set", { name: "TOKEN", value: "the second value" });
  expect(await sh("cat runs; echo the second value")).toBe("ran\n[secret:TOKEN]\n");
  expect(await holderOfBox()).toEqual(before);
  await holder.kill();
  expect(await shellOf(survivor, id)("cat runs")).toBe("ran\n");
});

test("at SIGTERM it takes no new connection, and answers the call that it has", async () => {
  const leaving = await cluster.add();
  const { id } = await leaving.box();
  const sh = shellOf(survivor, id);
  // It goes on by itself, so that a slow machine cannot outlast the wait for it.
  const answer = plainExec(leaving, { id, cmd: "touch begun; sleep 2; echo finished" });
  await eventually(() => sh("ls begun"));
  const exit = leaving.kill("SIGTERM");
  await eventually(() => expect(fetch(`${leaving.url}/healthz`)).rejects.toThrow());
  expect(await answer).toMatchObject({ exitCode: 0, stdout: "finished\n" });
  await exit;
  expect([leaving.process.exitCode, await sh("echo on")]).toEqual([0, "on\n"]);
});

test("an agent's turn, question and queue pass to another replica", async () => {
  const holder = await cluster.add();
  const { id, send, sh } = await puppetBox(holder.client);
  await send(`fs.appendFileSync("runs", "x"); say("one "); await until("go"); say("two"); await ask("May I?")`);
  await send(`say("next")`);
  await eventually(() => sh("test -e runs"));
  await holder.kill();

  const act = (more: object) => survivor.client.call("sandbox_agent", { id, action: "wait", waitSec: 50, ...more });
  await shellOf(survivor, id)("touch go");
  const { pending, turnId } = await act({});
  expect(pending).toMatchObject([{ title: "May I?" }]);
  expect(await act({ action: "answer", option: "allow" })).toMatchObject({ state: "idle", reply: "next" });
  expect((await act({ turnId })).reply).toBe("one two");
  expect(await shellOf(survivor, id)("cat runs")).toBe("x");
});
