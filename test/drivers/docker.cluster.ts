import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { packageMirrors } from "../../server/image/index.ts";
import { expectWaysIn } from "../cli/ways-in.ts";
import { listen } from "../network/support.ts";
import { startDocker, type TestDocker } from "../support/docker.ts";
import { cleanEnv, cliPath, eventually, run, scratchDir, TestService } from "../support/service.ts";
import { mirrorRelay } from "./mirror-relay.ts";
import { startRegistry } from "./registry.ts";
import { driverSuite } from "./suite.ts";

const dir = scratchDir("docker-client");
let engine: TestDocker;
let relay: Awaited<ReturnType<typeof mirrorRelay>>;
/** A laptop: the engine is named by the current context, and none of Linux's programs is there. */
let laptop: Record<string, string>;

const useContext = (currentContext: string) =>
  writeFileSync(join(engine.env.DOCKER_CONFIG, "config.json"), JSON.stringify({ currentContext, ...relay }));
const cli = (env: Record<string, string>, ...args: string[]) =>
  run(process.execPath, [cliPath, ...args], { env: { ...cleanEnv, ...env } });

beforeAll(async () => {
  engine = await startDocker({ keep: true });
  const image = await engine.loadBoxImage();
  relay = await mirrorRelay(engine);
  await engine.docker("context", "create", "desktop", "--docker", `host=${engine.env.DOCKER_HOST}`);
  await engine.docker("context", "create", "other", "--docker", `host=unix://${dir}/nothing`);
  useContext("desktop");
  laptop = {
    ...{ PATH: dir, DOCKER_HOST: "", DOCKER_CONTEXT: "", DOCKER_CONFIG: engine.env.DOCKER_CONFIG },
    NODE_OPTIONS: `--import ${new URL("as-on-a-mac.mjs", import.meta.url)}`,
    PARALLELSANDBOX_BOX_IMAGE: image,
  };
});
afterAll(async () => {
  relay?.close();
  await engine?.close();
  rmSync(dir, { recursive: true });
});

describe("every tool", () => {
  let service: TestService;
  beforeAll(async () => {
    const registry = await startRegistry();
    const flags = ["--idle-sec", "2", "--privileged-boxes", "--registry-url", registry.url];
    service = await new TestService(flags, laptop).start();
    return registry.close;
  });
  afterAll(() => service.close());
  driverSuite({
    connect: () => service,
    restart: () => service.kill().then(() => service.start()),
    traits: { processesSurviveSleep: true, sharesLoopback: true },
  });

  test("a person gets in by shell, ssh and a forwarded port", async () => {
    // The laptop has no apt from which the service could learn of a private mirror.
    for (const { hostname, port, protocol } of (await packageMirrors()).map((mirror) => new URL(mirror))) {
      await service.client.call("egress_allow", {
        address: `${hostname}:${port || (protocol === "http:" ? 80 : 443)}`,
      });
    }
    await expectWaysIn(service, (await service.box()).id, join(dir, "person"));
  });
});

describe("what is particular to Docker", () => {
  const flags = ["--pool", "0", "--box-disk-gib", "0.125"];
  let service: TestService;
  let box: Awaited<ReturnType<TestService["box"]>>;
  const containerOf = (id: string) => engine.docker("ps", "-aq", "--filter", `label=parallelsandbox.box=${id}`);
  beforeAll(async () => {
    service = await new TestService(flags, laptop).start();
    box = await service.box();
    await box.sh("echo kept >file");
  });
  afterAll(() => service.close());

  test("a box has no interface, cannot change its network or boxd, and cannot open boxd's stream", async () => {
    expect(await box.sh("ip -o link show up | cut -d' ' -f2")).toBe("lo:\n");
    for (const cmd of ["nft list ruleset", "touch /.sbx/boxd/main.cjs", "echo >/proc/1/fd/4", "unshare -U true"]) {
      expect((await box.exec(cmd)).stderr).toMatch(/not permitted|Read-only|denied/);
    }
    const vsock = await box.exec(`python3 -c "import socket; socket.socket(socket.AF_VSOCK)"`);
    expect(vsock.stderr).toContain("not permitted");
    expect(await box.sh("ls /proc/self/fd | xargs")).toBe("0 1 2 3\n");
    await expect(service.box({ toolchains: ["docker"] })).rejects.toThrow("privileged container");
  });

  test("a writer past the disk limit is ended, and the box goes on", async () => {
    const fill = "for n in $(seq 100); do head -c 20M /dev/zero >fill$n; sleep 0.2; done";
    expect((await box.exec(fill)).cause).toContain("over its limit");
    expect(await box.sh("rm fill*; cat file")).toBe("kept\n");
  });

  test("a container that was restarted by hand gets its network back", async () => {
    await engine.docker("restart", "-t", "0", await containerOf(box.id));
    expect(await eventually(() => box.sh("getent hosts shop.example"))).toContain("198.19.");
  });

  test("a box stays with its engine when the context changes, and keeps its files in a new container", async () => {
    const before = await containerOf(box.id);
    await service.client.call("sandbox_stop", { id: box.id });
    await service.kill("SIGTERM");
    useContext("other");
    onTestFinished(() => useContext("desktop"));
    flags.push("--box-disk-gib", "1");
    await service.start();
    await service.box({ restore: box.id });
    expect(await box.sh("cat file; ulimit -f")).toBe(`kept\n${2 ** 20}\n`);
    expect(await containerOf(box.id)).not.toBe(before);
    await expect(cli(laptop, "doctor", "--data", service.data, "--driver", "local")).rejects.toThrow("cannot move");
  });

  test("a stopped box outlasts a prune, and one that was deleted is not replaced by an older disk", async () => {
    const { id, sh } = await service.box();
    const copies = () => engine.docker("images", "-q", `*:copy-${id}`);
    for (const word of ["first", "second"]) {
      await sh(`echo ${word} >file`);
      await service.client.call("sandbox_stop", { id });
      await eventually(async () => expect(await copies()).not.toBe(""));
      await engine.docker("system", "prune", "--force");
      expect(await containerOf(id)).toBe("");
      await service.box({ restore: id });
      expect([await sh("cat file"), await copies()]).toEqual([`${word}\n`, ""]);
    }
    await engine.docker("rm", "--force", await containerOf(id));
    await eventually(() => expect(sh("true")).rejects.toThrow("deleted from Docker"));
    await service.client.call("sandbox_stop", { id, purge: true });
    expect(await engine.docker("images", "-aq", "--filter", `label=parallelsandbox.box=${id}`)).toBe("");
  });

  test("the filter in the manual spares a snapshot from a prune of all images, and a loss is named", async () => {
    const { id } = await service.box();
    const { snapshotId } = await service.client.call("sandbox_snapshot", { id });
    await service.client.call("sandbox_stop", { id, purge: true });
    const prune = (...more: string[]) =>
      engine.docker("system", "prune", "--all", "--force", `--filter=label=parallelsandbox.box=${id}`, ...more);
    await prune("--filter=label!=parallelsandbox.owner");
    expect(await engine.docker("images", "-q", `*:snapshot-${snapshotId}`)).not.toBe("");
    await prune();
    await expect(service.box({ from: snapshotId })).rejects.toThrow("deleted from Docker");
  });

  test("a restored backup finds its boxes and snapshots in the engine", async () => {
    const [first, second] = [1, 2].map(() => new TestService(["--pool", "0"], laptop)) as [TestService, TestService];
    onTestFinished(first.close);
    onTestFinished(second.close);
    const { id, sh } = await (await first.start()).box();
    await sh("echo saved >file");
    const { snapshotId } = await first.client.call("sandbox_snapshot", { id });
    await cli(laptop, "backup", join(dir, "backup"), "--data", first.data);
    await sh("echo later >>file");
    await first.kill();
    await cli(laptop, "restore", join(dir, "backup"), "--data", second.data);
    const { client } = await second.start();
    const read = async () => (await client.call("sandbox_exec", { id, cmd: "cat file" })).stdout;
    expect(await read()).toBe("saved\nlater\n");
    await client.call("sandbox_snapshot", { id, snapshotId, action: "revert" });
    expect(await read()).toBe("saved\n");
    await client.call("sandbox_stop", { id, purge: true });
    expect(await containerOf(id)).toBe("");
  });

  test("a box that can no longer boot fails, and the engine does not keep trying", async () => {
    const { id, sh } = await service.box();
    await sh("rm -f /opt/node/bin/node /usr/bin/node");
    await service.client.call("sandbox_stop", { id });
    await expect(service.box({ restore: id })).rejects.toMatchObject({ code: "box_failed" });
    expect(await engine.docker("ps", "-q", "--filter", `label=parallelsandbox.box=${id}`)).toBe("");
  });

  test("a remote engine is reached through Docker's own client", async () => {
    const socket = new URL(engine.env.DOCKER_HOST).pathname;
    const forwarder = createServer({ allowHalfOpen: true }, (near) => {
      const far = connect(socket).on("error", () => near.destroy());
      near
        .on("error", () => far.destroy())
        .pipe(far)
        .pipe(near);
    });
    const env = { ...laptop, PATH: engine.env.PATH, DOCKER_HOST: `tcp://127.0.0.1:${await listen(forwarder)}` };
    const remote = new TestService(["--pool", "0"], env);
    onTestFinished(remote.close);
    const far = await (await remote.start()).box();
    expect(await far.sh("echo far")).toBe("far\n");
    await remote.client.call("sandbox_stop", { id: far.id, purge: true });
    expect(await containerOf(far.id)).toBe("");
  });

  test("on Linux, Docker is chosen only where namespaces are refused", async () => {
    const linux = { ...laptop, NODE_OPTIONS: "", PATH: process.env.PATH ?? "" };
    const doctor = async (env: Record<string, string>) => (await cli(env, "doctor", "--data", join(dir, "new"))).stdout;
    expect(await doctor(linux)).not.toContain("Docker");
    mkdirSync(join(dir, "refusing"));
    writeFileSync(join(dir, "refusing/unshare"), "#!/bin/sh\necho 'not permitted' >&2; exit 1\n", { mode: 0o755 });
    expect(await doctor({ ...linux, PATH: `${dir}/refusing:${linux.PATH}` })).toContain("Boxes run on Docker");
  });

  test("the image's context for another architecture has boxd's native part for it", async () => {
    const [arch, machine] = process.arch === "x64" ? ["arm64", 183] : ["x64", 62];
    await cli({}, "image", join(dir, "context"), "--arch", arch);
    expect(readFileSync(join(dir, "context/boxd/koffi.node")).readUInt16LE(18)).toBe(machine);
  });

  test("while the engine is away callers are told so, and then only live boxes come back, pruned or not", async () => {
    const { id } = await service.box();
    await engine.halt();
    await service.client.call("sandbox_stop", { id });
    await eventually(() => expect(box.exec("true")).rejects.toMatchObject({ code: "not_ready" }));
    await expect(cli(laptop, "doctor", "--data", service.data)).rejects.toThrow("Start Docker Desktop");
    await engine.resume();
    await engine.docker("system", "prune", "--force");
    expect(await box.sh("cat file")).toBe("kept\n");
    expect(await engine.docker("ps", "-q", "--filter", `label=parallelsandbox.box=${id}`)).toBe("");
  });

  test("down leaves nothing running", async () => {
    expect((await cli(laptop, "down", "--data", service.data)).stdout).toContain("Boxes stopped: 1");
    await eventually(async () => expect(await engine.docker("ps", "-q")).toBe(""));
  });
});
