// Answers that real engines, pods and stores give, and that the ones in the cluster suite cannot be made to.
import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { createServer as createPlainServer } from "node:net";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { afterAll, expect, test, vi } from "vitest";
import { gateTls } from "../../boxd/protocol/pod.ts";
import { createDockerDriver, findEngine } from "../../server/drivers/docker/index.ts";
import { securityOptions } from "../../server/drivers/docker/seccomp.ts";
import { Gate } from "../../server/drivers/kubernetes/gate.ts";
import { whyStuck } from "../../server/drivers/kubernetes/pod-status.ts";
import { s3Blobs } from "../../server/platform/s3.ts";
import { listen } from "../network/support.ts";
import { scratchDir } from "../support/service.ts";

const data = scratchDir("peers");
afterAll(() => {
  vi.unstubAllEnvs();
  rmSync(data, { recursive: true });
});

function engineThatSays(status: number, body: object): void {
  const socket = join(data, `${status}.sock`);
  const answer: RequestListener = (_, response) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  createServer(answer).listen(socket).unref();
  vi.stubEnv("DOCKER_HOST", `unix://${socket}`);
}

test("Docker Desktop that is paused is waited for, and fails no box", async () => {
  engineThatSays(503, { message: "Docker Desktop is manually paused." });
  const driver = createDockerDriver({ data, boxdDir: "", baseImage: "" });
  const message = expect.stringContaining("manually paused");
  await expect(driver.connect("sbx-one")).rejects.toMatchObject({ code: "not_ready", message });
});

test("an engine that would drop a limit, as a rootless one may, is named for it", async () => {
  const limits = { MemoryLimit: true, CpuCfsQuota: false, PidsLimit: true };
  engineThatSays(200, { ServerVersion: "28.0.1", OSType: "linux", Architecture: "aarch64", ...limits });
  expect(await findEngine(data)).toMatch(/^Docker 28.0.1 at .*no cgroup to limit a box's CPU$/);
});

test("no default seccomp profile of Docker's is relied on, and an operator's own is kept", () => {
  const isOurs = (name: string) => Boolean(securityOptions(["name=cgroupns", `name=seccomp,profile=${name}`]));
  expect(["default", "builtin", "unconfined", "/etc/own.json"].map(isOurs)).toEqual([true, true, true, false]);
});

test.for([
  ["a node", "False", 5, "No node can take"],
  ["its start", "True", 15, "did not start"],
] as const)("a pod waits for %s so long and no longer", ([, status, minutes, words]) => {
  const pod = { status: { conditions: [{ type: "PodScheduled", status }] } };
  expect(whyStuck(pod, minutes * 60_000)).toBeUndefined();
  expect(whyStuck(pod, minutes * 60_000 + 1)?.message).toContain(words);
});

async function gateThatWaits(ms: number, onDisk: (disk: string) => void): Promise<Gate> {
  const key = randomBytes(32);
  const gate = createSecureServer({ ...gateTls, pskCallback: () => key }, (request, response) =>
    text(request).then(
      (disk) => response.end(onDisk(disk)),
      () => {},
    ),
  );
  const front = createPlainServer({ pauseOnConnect: true }, (socket) =>
    setTimeout(() => gate.emit("connection", socket), ms),
  );
  return new Gate("127.0.0.1", key, await listen(front));
}

test("a gate that is short of CPU still gets its saved disk", async () => {
  const onDisk = vi.fn();
  await (await gateThatWaits(2100, onDisk)).load(Readable.from(["disk"]));
  expect(onDisk).toHaveBeenCalledWith("disk");
});

test("a saved disk whose download broke during the dial fails the load, and does not hang it", async () => {
  const gate = await gateThatWaits(0, () => expect.unreachable());
  await expect(gate.load(new PassThrough().destroy())).rejects.toThrow();
});

test("a store may say that what is to be deleted is not there, as Google's does", async () => {
  const port = await listen(
    createServer(({ method, url = "" }, response) => {
      if (method !== "DELETE") return response.end();
      const code = url.includes("absent") ? "NoSuchKey" : "NoSuchBucket";
      return response.writeHead(404).end(`<Error><Code>${code}</Code><Message>${code}</Message></Error>`);
    }),
  );
  const blobs = await s3Blobs(`http://key:secret@127.0.0.1:${port}/bucket`);
  await blobs.delete("absent");
  await expect(blobs.delete("other")).rejects.toThrow("NoSuchBucket");
});
