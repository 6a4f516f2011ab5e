import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readdirSync, statSync } from "node:fs";
import { createServer, request } from "node:http";
import { type AddressInfo, connect, createServer as createNetServer } from "node:net";
import { join } from "node:path";
import { pipeline, type Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { persistently } from "../../sdk/files/box-end.ts";
import { type ErrorCode, SandboxError } from "../../tools/errors.ts";
import { envFor } from "../support/mcp.ts";
import { eventually } from "../support/service.ts";
import { COMMIT_ALL, DESCRIBE, peakMiB, useFiles } from "./support.ts";

const MiB = 2 ** 20;
const world = useFiles(["--public-url", "http://boxes.example"]);

/** It waits while the other tests run. */
let withoutItsLane: Promise<unknown>;
beforeAll(() => {
  const route = `/v1/boxes/${world.box.id}/sync/changes?dest=none&lane=${randomUUID()}`;
  withoutItsLane = world.service.client.request("POST", route).catch((error) => error);
});

/**
 * An adapter behind a proxy that can cut one transfer. With `lanes` it stands in a box's lanes too. Without, their
 * folder is out of reach, as it is through a tunnel. A `host` makes the service take the adapter for a remote one.
 */
async function proxied({ host = new URL(world.service.url).host, lanes = false } = {}) {
  const state = { cutAfter: Number.POSITIVE_INFINITY, cuts: 0, onCut: async () => {}, onLanes: 0 };
  const counter =
    (onward: Writable, back: Writable) =>
    ({ length }: Buffer) => {
      state.cutAfter -= length;
      if (state.cutAfter > 0) return;
      [state.cutAfter, state.cuts] = [Number.POSITIVE_INFINITY, state.cuts + 1];
      onward.destroy();
      void state.onCut().finally(() => back.destroy());
    };
  const folder = mkdtempSync(join(world.scratch, "lanes"));
  let offered = "";
  const relay = createNetServer((near) => {
    const far = connect(join(offered, "lanes.sock"));
    const count = counter(far, near);
    state.onLanes++;
    for (const side of [near, far]) side.on("error", () => {}).on("data", count);
    near.pipe(far).pipe(near);
  });
  if (lanes) await once(relay.listen(join(folder, "lanes.sock")), "listening");
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, host };
    const onward = request(world.service.url + incoming.url, { method: incoming.method, headers }, (answer) => {
      if (answer.headers["x-psbx-lanes"]) {
        offered = decodeURI(String(answer.headers["x-psbx-lanes"]));
        answer.headers["x-psbx-lanes"] = folder;
      }
      outgoing.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      pipeline(answer.on("data", count), outgoing, () => {});
    });
    const count = counter(onward, outgoing);
    incoming.on("data", count).pipe(onward.on("error", () => {}));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const env = { NODE_OPTIONS: "--max-old-space-size=256", PSBX_TOOL_TIMEOUT_SEC: "600" };
  const agent = await world.connect({ ...envFor({ url, key: world.service.key }), ...env });
  onTestFinished(async () => {
    await agent.close();
    relay.close();
    proxy.close().closeAllConnections();
  });
  return { state, agent };
}

test("a 3 GiB file is streamed, survives a cut connection, and is never half there", { timeout: 600_000 }, async () => {
  const { state, agent } = await proxied({ lanes: true });
  const p = world.project({ big: "old" });
  await p.sync({}, agent);
  p.here("truncate -s 3G big; echo end >> big");
  let atCut = "";
  state.cutAfter = 50 * MiB;
  state.onCut = async () => {
    atCut = await p.there("ls -A; wc -c < big");
  };
  const call = { name: "sandbox_sync", arguments: { id: world.box.id, localPath: p.local, dest: p.dest } };
  expect((await agent.mcp.callTool(call, { timeout: 600_000 })).isError).toBeFalsy();
  expect([state.cuts, state.onLanes, atCut]).toEqual([1, 2, "big\n3\n"]);
  expect(await p.there("stat -c %s big; head -c 3 big; tail -c 4 big; rm big; ls -A /work/.sbx/incoming")).toBe(
    `${3 * 2 ** 30 + 4}\noldend\n`,
  );
  expect(peakMiB(agent.pid)).toBeLessThan(256);
});

test.each([true, false])("a pull survives a cut connection, and is never half there, with lanes %s", async (lanes) => {
  const { state, agent } = await proxied({ lanes });
  const p = world.project({ big: "old" });
  const sum = await world.box.sh("head -c 40M /dev/urandom | tee /tmp/big | md5sum");
  let sizeAtCut = 0;
  state.cutAfter = 20 * MiB;
  state.onCut = async () => {
    sizeAtCut = statSync(join(p.local, "big")).size;
  };
  await agent.call("sandbox_pull", { id: world.box.id, path: "/tmp/big", localPath: p.local });
  expect([state.cuts, sizeAtCut, readdirSync(p.local)]).toEqual([1, 3, ["big"]]);
  expect([p.here("md5sum < big"), state.onLanes]).toEqual([sum, lanes ? 2 : 0]);
});

test("a first sync that is cut while git is at work in the box ends as a whole one does", async () => {
  const { state, agent } = await proxied();
  const p = world.project({ a: "1" }, `${COMMIT_ALL}; mkdir d; truncate -s 1M d/{1..30}; echo i > z; git add -N z`);
  state.cutAfter = 25 * MiB;
  const { changedOnBox, notes } = await p.sync({}, agent);
  expect([state.cuts, changedOnBox, notes]).toEqual([1, [], undefined]);
  const all = `git status --porcelain=2; git branch; ${DESCRIBE}`;
  expect(await p.there(all)).toBe(p.here(all));
});

test("a sync that was cut three times is not blamed on another", async () => {
  const codes: ErrorCode[] = ["connection_lost", "connection_lost", "connection_lost", "expired"];
  const attempt = async () => {
    const code = codes.shift();
    if (code) throw new SandboxError(code, code);
    return "done";
  };
  expect(await persistently(attempt)).toBe("done");
});

test("thousands of new files, among links and large ones, arrive exactly and are all on record", async () => {
  const names = Array.from({ length: 6000 }, (_, n) => `d${n % 3}/é${n % 40}/${n}`);
  const p = world.project(
    Object.fromEntries(names.map((name, n) => [name, name.repeat(n % 500 ? n % 300 : 40_000)])),
    "ln -s 0 d0/é0/link; head -c 3M /dev/urandom > d1/é1/large; chmod 775 d2/é2/*",
  );
  expect(await p.sync()).toMatchObject({ sentFiles: 6002, changedOnBox: [] });
  expect(await p.there(`${DESCRIBE} | md5sum`)).toBe(p.here(`${DESCRIBE} | md5sum`));
  expect(await p.sync()).toMatchObject({ uploadedBytes: 0, changedOnBox: [] });
  expect(await p.there("ls -A /work/.sbx/incoming")).toBe("");
});

test("a lane carries nothing without the service's word", async () => {
  const { url, key } = world.service;
  await world.box.sh("echo private > /tmp/private");
  const get = (route: string, token: string) =>
    fetch(`${url}/v1/boxes/${world.box.id}/${route}`, { headers: { authorization: `Bearer ${token}` } });
  const offer = (await get("sync/manifest?dest=none", key)).headers.get("x-psbx-lanes") ?? "";
  const ticket = randomUUID();
  const lane = connect(join(decodeURI(offer), "lanes.sock"));
  lane.write(ticket);
  const carried = text(lane);
  const pull = `pull?path=/tmp/private&as=frames&lane=${ticket}`;
  expect([(await get(pull, "wrong")).status, lane.bytesRead]).toEqual([401, 0]);
  expect(await (await get(pull, key)).text()).toBe("");
  expect(await carried).toContain("private\n");
});

test("bytes are compressed for a remote service, and not on loopback", async () => {
  const { agent } = await proxied({ host: "boxes.example" });
  const [p, back] = [world.project({ text: "line\n".repeat(MiB) }, COMMIT_ALL), world.project()];
  expect((await p.sync({ dest: "near" })).uploadedBytes).toBeGreaterThan(5 * MiB);
  expect((await p.sync({}, agent)).uploadedBytes).toBeLessThan(MiB);
  await agent.call("sandbox_pull", { id: world.box.id, path: p.dest, localPath: back.local });
  expect(back.here(DESCRIBE)).toBe(p.here(DESCRIBE));
});

test.each([{ lanes: true }, {}, { host: "boxes.example" }])(
  "no buffer is filled again before it has left: %o",
  async (way) => {
    const { agent } = await proxied(way);
    const [p, ...copies] = [world.project(), world.project(), world.project()];
    await world.box.sh(
      `mkdir ${p.dest}; cd ${p.dest}; for n in 1024 1025 1400 2048 9000; do head -c $n\\K /dev/urandom > $n; done`,
    );
    await Promise.all(
      copies.map(({ local }) => agent.call("sandbox_pull", { id: world.box.id, path: p.dest, localPath: local })),
    );
    for (const copy of copies) expect(copy.here(DESCRIBE)).toBe(await p.there(DESCRIBE));
    await copies[0].sync({}, agent);
    expect(await copies[0].there(DESCRIBE)).toBe(await p.there(DESCRIBE));
  },
);

test("a box gives back the memory that a large sync took", async () => {
  const [p, box] = [world.project({}, "truncate -s 200M big"), await world.service.box()];
  const ownMiB = async () => Number(await box.sh("awk '/RssAnon/ { print $2 }' /proc/1/status")) / 1024;
  const before = await ownMiB();
  await p.sync({ id: box.id });
  await eventually(async () => expect(await ownMiB()).toBeLessThan(before + 10));
});

test("a refusal that comes in the middle of an upload reaches the caller", async () => {
  const p = world.project({ a: "1" });
  await p.sync();
  p.here("truncate -s 200M big");
  await world.box.sh("rmdir /work/.sbx/incoming; touch /work/.sbx/incoming");
  await expect(p.sync()).rejects.toThrow(/incoming/);
  await world.box.sh("rm /work/.sbx/incoming");
  p.here("echo small > big");
  expect((await p.sync()).sentFiles).toBe(1);
});

test("a sync whose lane never comes is taken for cut, and does not wait for ever", async () => {
  expect(await withoutItsLane).toMatchObject({ code: "connection_lost" });
});
