// Three replicas, and each step of a journey through another. A box is held by the one that started it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { catalog } from "../../tools/index.ts";
import { GREETING, openSocket } from "../live/support.ts";
import { newProject, ORIGIN } from "../logs/support.ts";
import { app, boxWith, get, open } from "../previews/support.ts";
import { put } from "../reports/support.ts";
import { awaitDesktop, BUILD_MS } from "../screen/support.ts";
import { cleanEnv, cliPath, eventually, shellOf, type TestService } from "../support/service.ts";
import { actor, asPerson, codeOf, newAccount, newMember } from "../teams/support.ts";
import { type Cluster, newCluster, stores, through } from "./cluster.ts";

let cluster: Cluster;
let [a, b, c] = [] as unknown as [TestService, TestService, TestService];
beforeAll(async () => {
  cluster = await newCluster(stores);
  // All at once, on a database with no tables.
  [a, b, c] = await Promise.all([cluster.add(), cluster.add(), cluster.add()]);
});
afterAll(() => cluster.close());

const withKey = () => ({ headers: { "x-psbx-key": a.key } });

test("a review is opened on one, answered on a second and resumed on a third", async () => {
  const { id } = await boxWith(a, [app("web", 3000)]);
  const { reviewId, shareUrl } = await a.client.call("sandbox_review", { id, open: "box", waitSec: 0 });
  const waiting = c.client.call("sandbox_review", { reviewId });
  expect((await put(through(b, shareUrl), { text: "Make it blue" })).status).toBe(200);
  expect(await waiting).toMatchObject({ outcome: "report", fromHuman: [{ text: "Make it blue" }] });
});

test("a preview works through any, and a change of wiring or a stop cuts it there", async () => {
  const [box, other] = [await boxWith(a, [app("web", 3000)]), await boxWith(c, [app("web", 3000)])];
  for (const replica of [a, b, c]) expect((await get(through(replica, box.url), withKey())).body).toContain("App");
  async function isCutBy(change: () => Promise<unknown>) {
    const cut = once((await open(through(b, `${box.url}/slow`), withKey())).resume(), "error");
    await change();
    await cut;
  }
  await isCutBy(() => c.client.call("sandbox_wire", { id: box.id, service: "web", mode: "link", fromBox: other.id }));
  expect(await box.sh("curl -s http://web:3000/")).toContain("App");
  await isCutBy(() => c.client.call("sandbox_stop", { id: box.id }));
  await b.client.call("sandbox_start", { restore: box.id });
  expect(await shellOf(c, box.id)("curl -s http://web:3000/")).toContain("App");
});

test("a file that one has stored is served by another, whole and in part", async () => {
  const { id, sh } = await a.box();
  await sh("seq 2000000 > numbers");
  const { url } = await b.client.call("sandbox_get", { id, path: "numbers" });
  expect((await (await fetch(through(c, url))).text()).split("\n")).toHaveLength(2_000_001);
  expect(await (await fetch(through(a, url), { headers: { range: "bytes=2-5" } })).text()).toBe("2\n3\n");
});

test("a secret that one has just changed is given and masked by the others", async () => {
  await a.client.call("secret_set", { name: "TOKEN", value: "the first value" });
  const { id } = await b.box({ secrets: ["TOKEN"] });
  for (let round = 0; round < 10; round++) {
    const value = `secret-value-${round}`;
    await a.client.call("secret_set", { name: "TOKEN", value });
    expect(await shellOf(c, id)(`echo "$TOKEN" ${value} \${TOKEN##*-}`)).toBe(
      `[secret:TOKEN] [secret:TOKEN] ${round}\n`,
    );
  }
});

test("a key that one revokes is cut off at another in the middle of a call", async () => {
  const { id, sh } = await a.box();
  const member = await newMember(a, "member");
  const cut = codeOf(actor(b.url, member.key).call("sandbox_exec", { id, cmd: "touch begun; sleep 600" }));
  await eventually(() => sh("ls begun"));
  await c.client.call("member_remove", { id: member.id });
  expect(await cut).toBe("unauthorized");
});

test("a connector on one serves a box of another, until a third disconnects it", async () => {
  const echo = createServer((socket) => socket.on("error", () => {}).end("private")).listen(0, "127.0.0.1");
  onTestFinished(() => void echo.close());
  await once(echo, "listening");
  // A box may not ask for loopback, so the connector's own resolver gives the server a name.
  const address = `db.corp.internal:${(echo.address() as AddressInfo).port}`;
  await a.client.call("environment_set", { name: "staging" });
  const { token = "" } = await a.client.call("environment_connect", { name: "staging", addresses: [address] });
  const resolver = new URL("loopback-names.cjs", import.meta.url).pathname;
  const args = ["--require", resolver, cliPath, "connector", "--url", b.url, "--allow", address];
  const connector = spawn(process.execPath, args, { env: { ...cleanEnv, PARALLELSANDBOX_CONNECTOR_TOKEN: token } });
  onTestFinished(() => void connector.kill());
  const connections = async () => (await c.client.call("sandbox_environments", {})).environments[0]?.connections ?? [];
  await eventually(async () => expect(await connections()).toMatchObject([{ online: true }]));
  const { sh } = await a.box({ environment: "staging", egress: { allow: [] } });
  expect(await sh(`cat < /dev/tcp/${address.replace(":", "/")}`)).toBe("private");
  await c.client.call("environment_disconnect", { name: "staging", connector: (await connections())[0]?.name });
  expect((await once(connector, "exit"))[0]).toBe(1);
});

test("a scene runs in a page that is connected to one and fetches its code from another", async () => {
  const { id, url } = await boxWith(a, [app("web", 3000)]);
  const [scene, { host }] = [`${url}/__psbx/scene`, new URL(through(b, url))];
  const page = new WebSocket(`${b.url.replace("http", "ws")}${new URL(scene).pathname}/socket`, {
    headers: { host, ...withKey().headers },
  });
  onTestFinished(() => page.terminate());
  page.on("message", async (job) => {
    const { body } = await get(through(c, `${scene}/jobs/${job}`), { headers: { host, ...withKey().headers } });
    page.send(JSON.stringify({ id: String(job), url, json: JSON.stringify(body) }));
  });
  await once(page, "open");
  expect((await c.client.call("sandbox_scene", { id, js: "6 * 7" })).result).toContain("6 * 7");
});

test("a terminal and a live screen work through one that does not hold the box", { timeout: BUILD_MS }, async () => {
  await awaitDesktop(a);
  const { id } = await a.box();
  const { headers } = await asPerson(actor(b.url, b.key));
  const terminal = await openSocket(`${b.url}/v1/boxes/${id}/terminal?cols=80&rows=24`, headers);
  terminal.type("echo $((6 * 7))-done\r");
  await terminal.shows("42-done");
  const screen = await openSocket(`${b.url}/v1/boxes/${id}/screen`, headers);
  screen.socket.send(Buffer.concat([GREETING, Buffer.from([3, 0, 0, 0, 0, 0, 1, 0, 1, 0])]));
  await eventually(() => expect(screen.bytes().length).toBeGreaterThan(256 * 256 * 4));
  await c.client.call("sandbox_stop", { id });
  await Promise.all([terminal.closed, screen.closed]);
});

test("starts at once on all keep to a limit and to a requestId, and make one sound audit chain", async () => {
  const team = await newAccount(a);
  const each = [a, b, c].map(({ url }) => actor(url, team.key));
  await b.client.call("account_limit", { id: team.id, maxBoxes: 3 });
  const same = await Promise.all(each.map(({ call }) => call("sandbox_start", { requestId: "once" })));
  expect(new Set(same.map(({ id }) => id)).size).toBe(1);
  const codes = await Promise.all([...each, ...each].map(({ call }) => codeOf(call("sandbox_start", {}))));
  expect(codes.sort()).toEqual(["ok", "ok", ...Array(4).fill("over_limit")]);
  await Promise.all(each.flatMap(({ call }) => Array.from({ length: 20 }, () => call("sandbox_list", {}))));
  expect(await team.call("audit_verify", {})).toMatchObject({ ok: true, entries: 69 });
});

test("a budget that is set on one freezes a box of another", async () => {
  const team = await newAccount(a);
  const { id } = await team.call("sandbox_start", {});
  const elsewhere = actor(b.url, team.key);
  await elsewhere.call("budget_set", { credits: 0 });
  expect((await elsewhere.call("sandbox_status", { id })).status).toBe("frozen");
  expect(await codeOf(elsewhere.call("sandbox_exec", { id, cmd: "true" }))).toBe("over_budget");
  expect((await elsewhere.call("usage", {})).boxes).toMatchObject([{ id }]);
});

test("a box of one is saved, forked and reverted through the others", async () => {
  const { id, sh } = await a.box();
  await sh("echo before > file");
  const { snapshotId } = await b.client.call("sandbox_snapshot", { id });
  await sh("echo after > file");
  const fork = await c.box({ from: id });
  await b.client.call("sandbox_snapshot", { id, action: "revert", snapshotId });
  expect([await shellOf(c, id)("cat file"), await shellOf(a, fork.id)("cat file")]).toEqual(["before\n", "after\n"]);
});

test("a tail on one passes over no row that two others take in at once", async () => {
  const { name: project, writeKey } = await newProject(a);
  let { cursor } = await c.client.call("logs_tail", { project, waitSec: 0 });
  const sent = Array.from({ length: 40 }, (_, at) => `row ${at}`);
  const sending = sent.map((msg, at) => {
    const request = {
      method: "POST",
      headers: { origin: ORIGIN },
      body: JSON.stringify({ rows: [{ level: "error", msg }] }),
    };
    return fetch(`${(at % 2 ? a : b).url}/v1/logs?key=${writeKey}`, request);
  });
  const seen: string[] = [];
  while (seen.length < sent.length) {
    const page = await c.client.call("logs_tail", { project, cursor });
    expect(page.rows).not.toEqual([]);
    seen.push(...page.rows.map(({ msg }) => msg));
    cursor = page.cursor;
  }
  await Promise.all(sending);
  expect(seen.sort()).toEqual(sent.sort());
  expect((await b.client.call("logs_search", { project, query: "ROW 17" })).rows).toHaveLength(1);
  expect((await b.client.call("logs_errors", { project })).rows).toMatchObject([{ count: 40 }]);
});

test("every tool that reads, and needs no more than a box, has queries that PostgreSQL takes", async () => {
  const { id } = await a.box();
  const person = await asPerson(actor(b.url, b.key));
  const reading = catalog.filter(({ effect, runsIn, name }) => effect === "read" && !runsIn && !/shot|tail/.test(name));
  const codes: Record<string, string> = {};
  for (const { name, input, forPeople } of reading) {
    const args = [{ id }, {}].find((one) => input.safeParse(one).success);
    if (args) codes[name] = await codeOf((forPeople ? person : b.client).callUnchecked(name, args));
  }
  expect(codes).toMatchObject({ app_overview: "ok", app_box: "ok", sandbox_media: "ok", usage: "ok" });
  expect(Object.keys(codes).filter((name) => codes[name] === "internal")).toEqual([]);
});

test("a second replica on Docker is refused, even where its host name and path are the first one's", async () => {
  const other = await newCluster(stores, ["--driver", "docker"]);
  onTestFinished(other.close);
  const noEngine = { DOCKER_HOST: `unix://${a.data}/nothing` };
  await expect(other.add(noEngine)).rejects.toThrow("No Docker engine answers");
  await expect(other.add(noEngine)).rejects.toThrow("The Docker driver serves one replica");
});

test.each([
  ["PARALLELSANDBOX_SECRETS_KEY", "x".repeat(32), "Give all the same PARALLELSANDBOX_SECRETS_KEY"],
  ["PARALLELSANDBOX_S3_URL", "", "Give all the same bucket"],
])("a replica with another %s is refused", async (name, value, reason) => {
  await expect(cluster.add({ [name]: value })).rejects.toThrow(reason);
});
