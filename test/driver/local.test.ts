import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { addressFileOf, readAddress } from "../../sdk/local-home.ts";
import { createLocalDriver } from "../../server/drivers/local/index.ts";
import { parseStat } from "../../server/drivers/local/processes.ts";
import { reserves } from "../../server/drivers/reserves.ts";
import { portableNode } from "../../server/image/host-node.ts";
import { seenFromBox } from "../../server/image/host-settings.ts";
import { claimDataFolder } from "../../server/platform/data-folder.ts";
import { MIB } from "../../server/platform/sizes.ts";
import { root, scratchDir } from "../support/service.ts";
import { driverSuite, limits, patiently, run, useDriver } from "./suite.ts";
import { cgroupsOf, hostMounts, processesOf, tracesOf } from "./traces.ts";

let dataDir: string;
let boxdDir: string;

/** Private, longer than a socket's path may be, and full of what mount options and shells trip on. */
function newSite() {
  const top = mkdtempSync(join(tmpdir(), "driver-"));
  dataDir = join(top, `my data, 'v:2' $HOME \\ é ${"long".repeat(30)}`);
  boxdDir = join(top, "boxd");
  cpSync(join(root, "dist/boxd"), boxdDir, { recursive: true });
  const options = { dataDir, boxdDir };
  return { open: () => createLocalDriver(options), remove: () => rmSync(top, { recursive: true }) };
}

describe("as any driver", () => driverSuite(newSite));

describe("on this host", () => {
  const rig = useDriver(newSite);
  const { sh, start, stateOf } = rig;
  const boxFile = (id: string, name: string) => join(dataDir, "machines/boxes", id, name);
  const quiet = { diskFull: async () => {} };

  test("a box's root is neither root nor the user on the host, and no mount shows there", async () => {
    const id = await start();
    await sh(id, "true");
    const [pid] = processesOf(id);
    const uid = Number(/^Uid:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
    expect(uid).toBeGreaterThan(65_535);
    expect(hostMounts()).toEqual([]);
  });

  test("a box takes none of the 200 keys that the kernel allows its user, and can reach no keyring", async () => {
    const id = await start();
    const calls = process.arch === "x64" ? "248, 249, 250" : "217, 218, 219";
    const program = `import ctypes as c, errno
for n in ${calls}: c.CDLL(None, use_errno=True).syscall(n, 0, 0, 0, 0, 0); print(errno.errorcode[c.get_errno()])`;
    expect(await sh(id, `python3 -c '${program}'`)).toBe("ENOSYS\nENOSYS\nENOSYS");
    const keys = execFileSync("nsenter", ["--user", `--target=${processesOf(id)[0]}`, "cat", "/proc/keys"]);
    expect(String(keys)).not.toContain(id);
  });

  test("the bytecode that the host saved fits a box on the same Node, and so spares it the compiling", async () => {
    const isRejected = `const { Script } = vm;
      vm.Script = function (...args) { console.log(new Script(...args).cachedDataRejected); process.exit() };
      require("/.sbx/boxd/load.cjs")`;
    const rejected = await sh(await start(), `node -e '${isRejected}'`);
    expect(rejected).toMatch((await portableNode()) ? "false" : /true|false/);
  });

  test("stop leaves no process or cgroup, and purge with close no file", async () => {
    const id = await start();
    await sh(id, "setsid sleep 99 >/dev/null 2>&1 & mkdir -m 0 /tmp/locked");
    expect(processesOf(id)).toHaveLength(2);
    const sharedCgroups = cgroupsOf(id).map(dirname);
    await rig.driver.stop(id);
    expect(tracesOf(id)).toEqual([]);
    await rig.driver.purge(id);
    await rig.driver.close();
    expect(sharedCgroups.filter(existsSync)).toEqual([]);
    expect(["boxes", "trash"].flatMap((name) => readdirSync(join(dataDir, "machines", name)))).toEqual([]);
  });

  test("a crashed box is off, and close clears what it left", async () => {
    const id = await start();
    for (const pid of processesOf(id)) process.kill(pid, "SIGKILL");
    await expect.poll(() => stateOf(id), patiently).toBe("off");
    await rig.driver.close();
    expect(tracesOf(id)).toEqual([]);
  });

  test("a process that took over a dead box's pid is left alone", async () => {
    const [id, other] = [await start(), await start()];
    const [[dead], [successor]] = [processesOf(id), processesOf(other)];
    process.kill(Number(dead), "SIGKILL");
    const record = readFileSync(boxFile(id, "init"), "utf8");
    writeFileSync(boxFile(id, "init"), record.replace(/^\d+/, String(successor)));
    expect(await stateOf(id)).toBe("off");
    await rig.driver.stop(id);
    await sh(other, "true");
  });

  test("two data folders with the same box id leave each other alone", async () => {
    const id = await start();
    const neighbour = createLocalDriver({ dataDir: `${dataDir}2`, boxdDir });
    await neighbour.prepare(() => {}, quiet);
    await neighbour.start(id, limits);
    await run(neighbour, id, "touch /tmp/theirs");
    await neighbour.purge(id);
    await neighbour.close();
    await sh(id, "test ! -e /tmp/theirs");
  });

  test("an upgrade leaves a running box's boxd as it was, and a boxd that dies says why", async () => {
    const before = await start();
    writeFileSync(join(boxdDir, "main.cjs"), 'throw new Error("a broken upgrade");');
    await rig.prepare();
    await sh(before, "grep -q SBX_LISTEN_FD /.sbx/boxd/main.cjs");
    const after = await start();
    await expect.poll(() => stateOf(after), patiently).toBe("off");
    await expect(rig.driver.connect(after)).rejects.toThrow("a broken upgrade");
  });

  test("a runtime that is missing or fails is named, and leaves nothing", async () => {
    const missing = createLocalDriver({ dataDir, boxdDir, runtime: "no-such-runtime" });
    const lack = { code: "setup_needed", message: expect.stringContaining("no-such-runtime") };
    await expect(missing.prepare(() => {}, quiet)).rejects.toMatchObject(lack);
    const runtime = join(boxdDir, "runtime");
    writeFileSync(runtime, "#!/bin/sh\necho out of order >&2; exit 1", { mode: 0o755 });
    rig.driver = createLocalDriver({ dataDir, boxdDir, runtime });
    await rig.prepare();
    await expect(rig.driver.start("sbx-neverboots", limits)).rejects.toThrow("out of order");
    expect(tracesOf("sbx-neverboots")).toEqual([]);
  });

  test("an id cannot name a folder elsewhere", async () => {
    for (const id of ["", "..", "../boxd", "a/b"]) await expect(rig.driver.purge(id)).rejects.toThrow("no box id");
  });
});

test("the pid that a crashed service left is forgotten by the next holder, so `down` kills no stranger", () => {
  const data = scratchDir("stale");
  onTestFinished(() => rmSync(data, { recursive: true }));
  writeFileSync(addressFileOf(data), JSON.stringify({ url: "http://127.0.0.1:1", pid: process.pid }));
  expect(readAddress(data)?.pid).toBe(process.pid);
  expect(claimDataFolder(data)).toBe(true);
  expect(readAddress(data)).toBeUndefined();
});

test("the host's reserves grow with it, between their bounds", () => {
  const inMib = (reserve: (total: number) => number, totals: number[]) =>
    totals.map((total) => reserve(total * MIB) / MIB);
  expect(inMib(reserves.memory, [2550, 2570, 40_950, 40_970])).toEqual([256, 257, 4095, 4096]);
  expect(inMib(reserves.disk, [20_460, 20_500, 40_940, 40_980])).toEqual([1024, 1025, 2047, 2048]);
});

test("no process name can pass for another parent or birth time", () => {
  const real = readFileSync("/proc/self/stat", "utf8");
  const name = fc.string({ unit: fc.constantFrom(")", "(", " ", "Z", "1", "\n"), maxLength: 15 });
  const property = fc.property(name, (text) => {
    const { pid, parent, born, alive } = parseStat(real.replace(/\(.*\)/, `(${text})`));
    expect([pid, parent, born, alive]).toEqual([process.pid, process.ppid, parseStat(real).born, true]);
  });
  fc.assert(property, { seed: 1 });
});

test("a mirror's credentials never reach a box", () => {
  const property = fc.property(fc.string().map(encodeURIComponent), (secret) => {
    const address = `https://me:${secret}@mirror.test:8443/debian/?token=${secret}`;
    expect(seenFromBox(address)).toBe("https://mirror.test:8443/debian/");
  });
  fc.assert(property, { seed: 1 });
});

test("boxd's main file holds no import(), which fails in a script that runs from saved bytecode", () => {
  expect(readFileSync(join(root, "dist/boxd/main.cjs"), "utf8").match(/\bimport\(.*/g)).toBeNull();
});
