// Every tool that touches a box, once, through a real MCP client. Each driver must pass it.
import { randomBytes, randomUUID } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Client } from "../../sdk/client.ts";
import type { ArgumentsOf } from "../../tools/index.ts";
import { puppetBox } from "../agents/support.ts";
import { launchCli, onTerminal } from "../cli/support.ts";
import { answering, curl, listen } from "../network/support.ts";
import { get } from "../previews/support.ts";
import { connectAdapter, envFor } from "../support/mcp.ts";
import { eventually, root, scratchDir } from "../support/service.ts";
import { actor, asPerson } from "../teams/support.ts";
import { pushByCurl } from "../toolchains/support.ts";

export interface Target {
  /** Asked once the caller's own `beforeAll` has run. */
  connect(): { url: string; key: string };
  /** Kills the service, and resolves once one answers at the same address. */
  restart(): Promise<unknown>;
  /** Makes the box seem long unused. Without it, the service must put an unused box to sleep within 30 s. */
  age?(id: string): Promise<unknown>;
  /** Checks what is particular to the driver, on a box whose engine has the image `small`. */
  checkEngineBox?(id: string): Promise<void>;
  traits: {
    processesSurviveSleep: boolean;
    /** Whether host.internal is the loopback of the test. */
    sharesLoopback: boolean;
  };
}

const PAGE = `<title>Shop</title><button onclick="document.title = 'Bought'; console.error('No stock')">Buy</button>`;

const privateServer = async () =>
  `host.internal:${await listen(createServer((_, response) => response.end("private")))}`;

export function driverSuite({ connect, restart, age, checkEngineBox, traits }: Target): void {
  const dir = scratchDir("suite");
  let agent: Awaited<ReturnType<typeof connectAdapter>>;
  let [main, other]: Awaited<ReturnType<typeof start>>[] = [];

  async function start(args: ArgumentsOf<"sandbox_start">) {
    const { id } = await agent.call("sandbox_start", args);
    const exec = (cmd: string, more = {}) => agent.call("sandbox_exec", { id, cmd, ...more });
    const sh = async (cmd: string) => {
      let result = await exec(cmd);
      // On a fresh machine, a toolchain may take longer than one call.
      while (result.stillRunning) result = await exec(cmd, { execId: result.execId });
      const { exitCode, stdout, stderr } = result;
      expect(exitCode, stderr).toBe(0);
      return stdout.trim();
    };
    return { id, exec, sh };
  }

  beforeAll(async () => {
    agent = await connectAdapter(envFor(connect()));
    [main, other] = await Promise.all([
      start({ services: [{ name: "web", port: 8000, web: true, cmd: answering(PAGE) }] }),
      start({ services: [{ name: "api", port: 9000, cmd: answering("from the other box") }] }),
    ]);
  });
  afterAll(async () => {
    await agent?.close();
    rmSync(dir, { recursive: true });
  });

  test("a command gets its input, and gives its output and status", async () => {
    const result = await main.exec("cat; echo $SBX_BOX_ID $PWD $UID >/dev/stderr; exit 3", { stdin: "héllo" });
    expect(result).toMatchObject({ stdout: "héllo", stderr: `${main.id} /work 0\n`, exitCode: 3 });
    expect(await main.exec("sleep 60", { timeoutSec: 0.2 })).toMatchObject({ timedOut: true });
  });

  test("a background command is listed and stopped, and no signal ends the box", async () => {
    const { id } = main;
    const { bgId } = await main.exec("echo up; exec sleep 600", { readyLog: "up" });
    await main.sh("kill -9 1; kill -TERM 1");
    const listed = await agent.call("sandbox_procs", { id, bgId });
    expect(listed.procs).toContainEqual(expect.objectContaining({ bgId, running: true, logTail: "up\n" }));
    await agent.call("sandbox_procs", { id, bgId, action: "stop" });
    expect((await main.exec("pgrep -xf 'sleep 600'")).exitCode).toBe(1);
  });

  test("files arrive whole by sync, and leave whole by pull and get", async () => {
    const { id } = main;
    const bulk = randomBytes(20 * 2 ** 20);
    writeFileSync(join(dir, "bulk"), bulk);
    writeFileSync(join(dir, "note.txt"), "one\n");
    expect(await agent.call("sandbox_sync", { id, localPath: dir, dest: "app" })).toMatchObject({ sentFiles: 2 });
    await agent.call("sandbox_files", { id, action: "edit", path: "app/note.txt", old: "one", new: "two" });
    expect((await agent.call("sandbox_files", { id, action: "diff", path: "app" })).patch).toContain("+two");
    await agent.call("sandbox_pull", { id, path: "app/bulk", localPath: join(dir, "back") });
    expect(readFileSync(join(dir, "back")).equals(bulk)).toBe(true);
    const { url } = await agent.call("sandbox_get", { id, path: "app/note.txt" });
    expect(await (await fetch(url)).text()).toBe("two\n");
    await main.sh("rm app/bulk");
  });

  test("a name leads to the box's own service, and once wired to another box", async () => {
    expect(await main.sh(curl("web:8000"))).toBe(PAGE);
    await agent.call("sandbox_wire", { id: main.id, service: "api", port: 80, fromBox: other.id, fromPort: 9000 });
    expect(await main.sh(curl("api"))).toBe("from the other box");
  });

  test("a preview shows the page to a member alone", async () => {
    const { webUrl = "" } = await agent.call("sandbox_status", { id: main.id });
    expect((await get(webUrl, { headers: { "x-psbx-key": connect().key } })).body).toContain("Buy</button>");
    expect((await get(webUrl)).body).not.toContain("Buy</button>");
  });

  test("a person gets in by a shell and by a forwarded port", async () => {
    const { url, key } = connect();
    const env = { PARALLELSANDBOX_HOME: dir, PARALLELSANDBOX_API_URL: url, PARALLELSANDBOX_API_KEY: key };
    const [shell, forward] = [onTerminal(`psbx shell ${main.id}`, env), launchCli(["forward", main.id, "0:8000"], env)];
    await shell.shows("/work");
    shell.child.stdin.write("echo in-$SBX_BOX_ID\r");
    await shell.shows(`in-${main.id}`);
    const [address] = /127\.0\.0\.1:\d+/.exec(await forward.shows("leads to")) ?? [];
    expect(await (await fetch(`http://${address}`)).text()).toContain(PAGE);
  });

  test("a build step that one box has run is restored in another", async () => {
    const step = { dir: "lib", cmd: "mkdir out; date +%N >out/stamp", out: ["out"] };
    for (const box of [main, other]) {
      await box.sh("mkdir lib; echo source >lib/input");
      expect(await agent.call("sandbox_build", { id: box.id, ...step })).toMatchObject({ reused: box === other });
    }
    expect(await other.sh("cat lib/out/stamp")).toBe(await main.sh("cat lib/out/stamp"));
  });

  const imagePrefix = async () => `${(await agent.call("sandbox_status", { id: main.id })).registry?.imagePrefix}`;

  test("an image that a box pushes is published as a version, and another box reads it", async () => {
    const { cmd, blob, blobUrl, digest } = pushByCurl(await imagePrefix(), "api", 3000);
    expect(await main.exec(cmd, { stdin: blob })).toMatchObject({ exitCode: 0 });
    const version = await agent.call("sandbox_publish_version", { service: "api", label: "one", image: "api:v1" });
    expect(version.digest).toBe(digest);
    expect((await agent.call("sandbox_versions", { service: "api" })).versions).toEqual([version]);
    expect(await other.sh(`curl -fsS ${blobUrl}`)).toBe(blob);
  });

  test("a box's own engine builds a version, pulls it and runs it as a service, which reaches other names", async () => {
    const box = await start({ toolchains: ["docker"], services: [{ name: "web", port: 8000, fromBox: main.id }] });
    const dockerfile = `FROM small\nCMD serve $PORT "curl -sS web:8000"`;
    await box.sh(readFileSync(join(root, "test/toolchains/notes/make-base"), "utf8"));
    await box.sh(`echo '${dockerfile}' | docker build --push -t $SBX_IMAGE_PREFIX/relay:v1 -`);
    await box.sh("docker rmi $SBX_IMAGE_PREFIX/relay:v1");
    await agent.call("sandbox_publish_version", { service: "relay", label: "one", image: "relay:v1" });
    await agent.call("sandbox_wire", { id: box.id, service: "relay", port: 7000, version: "one" });
    await eventually(async () => expect(await box.sh(curl("relay:7000"))).toBe(PAGE));
    const address = await privateServer();
    const refused = await box.exec(`docker run --rm small ${curl(address)}`);
    expect(refused).toMatchObject({
      stdout: "",
      notices: expect.arrayContaining([expect.stringContaining(`allow ${address}`)]),
    });
    await checkEngineBox?.(box.id);
    // Where this is possible at all, it must not keep the box from ending.
    await box.exec("docker pause service-relay");
    await agent.call("sandbox_stop", { id: box.id, purge: true });
  }, 600_000);

  test("a secret is in the box and masked in results", async () => {
    await new Client(async () => connect()).call("secret_set", { name: "TOKEN", value: "open-sesame" });
    await agent.call("sandbox_secrets", { id: main.id, names: ["TOKEN"] });
    expect(await main.sh("echo $TOKEN; echo $TOKEN | wc -c")).toBe("[secret:TOKEN]\n12");
  });

  test("a private address is refused until the operator allows it", async () => {
    const address = await privateServer();
    const refused = await main.exec(curl(address));
    expect(refused).toMatchObject({ stdout: "", notices: [expect.stringContaining(`allow ${address}`)] });
    if (!traits.sharesLoopback) return;
    await new Client(async () => connect()).call("egress_allow", { address });
    expect(await main.sh(curl(address))).toBe("private");
  });

  test("the browser is operated, its errors are logged, and the screen is pictured", async () => {
    const actions = [
      { action: "goto", url: "http://localhost:8000" },
      { action: "click", text: "Buy" },
    ] as const;
    const acted = await agent.call("sandbox_act", { id: main.id, actions: [...actions] });
    expect(acted).toMatchObject({ ok: true, title: "Bought" });
    const errors = async () => (await agent.call("logs_errors", { boxId: main.id })).rows.map(({ msg }) => msg);
    await eventually(async () => expect(await errors()).toContain("No stock"));
    const shot = await agent.call("sandbox_shot", { id: main.id });
    expect(shot).toMatchObject({ width: 1280, height: 800 });
    expect((await fetch(shot.url ?? "")).headers.get("content-type")).toBe("image/png");
  });

  test("a person takes the screen over, and hands it back", async () => {
    const [{ id }, { url, key }] = [main, connect()];
    const { takeoverUrl } = await agent.call("sandbox_takeover", { id, note: "Pay", waitSec: 0 });
    const [person, takeoverId] = [await asPerson(actor(url, key)), takeoverUrl.split("/").at(-1)];
    await person.callUnchecked("takeover_hold", { takeoverId });
    await expect(agent.call("sandbox_shot", { id })).rejects.toThrow("A person holds the screen");
    await person.callUnchecked("takeover_return", { takeoverId, note: "Paid" });
    expect(await agent.call("sandbox_takeover", { id })).toMatchObject({ outcome: "returned", note: "Paid" });
  });

  test("an agent in a box takes a prompt, and replies", async () => {
    const client = new Client(async () => connect());
    const { id, run } = await puppetBox(client);
    expect(await run("say(process.env.SBX_BOX_ID)")).toMatchObject({ state: "idle", reply: id });
    await client.call("sandbox_stop", { id, purge: true });
  });

  test("a review's answer reaches the call that waits for it", async () => {
    const { reviewId, shareUrl } = await agent.call("sandbox_review", { id: main.id, what: "Try it", waitSec: 0 });
    const waiting = agent.call("sandbox_review", { reviewId });
    const body = new FormData();
    body.set("report", JSON.stringify({ outcome: "report", text: "Fine", marks: [], attachments: [], recordings: [] }));
    await fetch(`${shareUrl}/reports/rpt_${randomUUID().replaceAll("-", "")}`, { method: "PUT", body });
    expect(await waiting).toMatchObject({ outcome: "report" });
  });

  test("a fork has the whole disk and a life of its own, and a revert brings a snapshot back", async () => {
    const { id } = other;
    await other.sh("echo before | tee state /etc/state; rm /usr/bin/jq");
    const { snapshotId } = await agent.call("sandbox_snapshot", { id });
    await other.sh("echo after | tee state /etc/state");
    const fork = await start({ from: snapshotId });
    const seen = await fork.sh("cat state /etc/state; echo $SBX_BOX_ID; command -v jq; echo fork >state");
    expect(seen).toBe(`before\nbefore\n${fork.id}`);
    expect(await other.sh("cat state")).toBe("after");
    await agent.call("sandbox_snapshot", { id, snapshotId, action: "revert" });
    await agent.call("sandbox_snapshot", { snapshotId, action: "delete" });
    expect(await other.sh("cat state /etc/state")).toBe("before\nbefore");
    expect(await fork.sh("cat state")).toBe("fork");
    await agent.call("sandbox_stop", { id: fork.id, purge: true });
  });

  test("a stopped box is restored with its files and services, and a purged one is not", async () => {
    const { id } = other;
    await other.sh("echo kept >/usr/local/kept");
    await agent.call("sandbox_stop", { id });
    await expect(other.exec("true")).rejects.toMatchObject({ code: "box_stopped" });
    await start({ restore: id });
    expect(await other.sh(`cat /usr/local/kept; ${curl("api:9000")}`)).toBe("kept\nfrom the other box");
    await agent.call("sandbox_stop", { id, purge: true });
    await expect(start({ restore: id })).rejects.toMatchObject({ hint: expect.stringContaining("disk is gone") });
  });

  test("a command outlives the service, and runs once", async () => {
    const cmd = "echo ran >>runs; until [ -e go ]; do sleep 0.05; done; cat runs";
    const { bgId } = await main.exec(cmd, { background: true });
    await restart();
    await main.sh("touch go");
    const { procs } = await agent.call("sandbox_procs", { id: main.id, bgId, action: "wait" });
    expect(procs).toMatchObject([{ exitCode: 0, logTail: "ran\n" }]);
    expect(await main.sh(curl("web:8000"))).toBe(PAGE);
  });

  test("a toolchain is there from the start, and one that does not exist is named", async () => {
    const versionIn = async (name: string) => (await start({ toolchains: [`apt:${name}`] })).sh(`${name} --version`);
    await Promise.all([
      expect(versionIn("tree")).resolves.toMatch(/^tree v/),
      expect(versionIn("no-such-package")).rejects.toThrow("Unable to locate package no-such-package"),
    ]);
  });

  test("an unused box sleeps, and the next call wakes it", async () => {
    await main.exec("sleep 700", { background: true });
    // An open browser can count as work.
    await main.exec("pkill chromium");
    await age?.(main.id);
    const status = () => agent.call("sandbox_status", { id: main.id });
    await eventually(async () => expect((await status()).status).toBe("frozen"), 90_000);
    expect(await main.sh(`cat app/note.txt; ${curl("web:8000")}`)).toBe(`two\n${PAGE}`);
    expect((await main.exec("pgrep -xf 'sleep 700'")).exitCode === 0).toBe(traits.processesSurviveSleep);
  });
}
