import { randomBytes, randomUUID } from "node:crypto";
import { afterEach, beforeEach, expect, test } from "vitest";
import { exec } from "../../boxd/protocol/commands.ts";
import type { Driver, Limits } from "../../server/drivers/driver.ts";
import { BoxLink } from "../../server/platform/box-link.ts";

const MiB = 2 ** 20;
export const limits: Limits = { cpus: 1, memoryBytes: 512 * MiB, diskBytes: 1024 * MiB, tasks: 128 };
/** Growth that another test's deletions hide is found only by the watchdog's round, a minute later. */
export const patiently = { timeout: 90_000, interval: 50 };

/** One place for boxes, such as a data folder. Each `open` is a new service's view of it. */
export interface Site {
  open(): Driver;
  remove(): void;
}

export async function run(driver: Driver, id: string, cmd: string): Promise<{ ok: boolean; output: string }> {
  const link = new BoxLink(await driver.connect(id));
  const request = { execId: randomUUID(), cmd, timeoutSec: 100, waitMs: 100_000, background: false, strict: false };
  const { ending, stdout, stderr } = await link.call(exec, request).finally(() => link.close());
  return { ok: ending?.exitCode === 0, output: (stdout.head + stderr.head).trim() };
}

/** A prepared driver on a fresh site for each test. Nobody acts on a full disk, as with a boxd gone bad. */
export function useDriver(newSite: () => Site) {
  const rig = {
    site: undefined as unknown as Site,
    driver: undefined as unknown as Driver,
    warnings: [] as string[],
    prepare: () =>
      rig.driver.prepare(() => {}, {
        async diskFull(id, reason) {
          rig.warnings.push(`${id}: ${reason}`);
        },
      }),
    async start(changes: Partial<Limits> = {}) {
      const id = `sbx-${randomBytes(6).toString("hex")}`;
      await rig.driver.start(id, { ...limits, ...changes });
      return id;
    },
    async sh(id: string, command: string) {
      const { ok, output } = await run(rig.driver, id, command);
      expect(ok, `${command}\n${output}`).toBe(true);
      return output;
    },
    stateOf: async (id: string) => (await rig.driver.list()).get(id),
  };
  beforeEach(async () => {
    const site = newSite();
    Object.assign(rig, { site, driver: site.open(), warnings: [] });
    await rig.prepare();
  });
  afterEach(async () => {
    await Promise.all([...(await rig.driver.list()).keys()].map((id) => rig.driver.purge(id)));
    await rig.driver.close();
    rig.site.remove();
  });
  return rig;
}

/** What every driver promises. */
export function driverSuite(newSite: () => Site): void {
  const rig = useDriver(newSite);
  const { sh, start, stateOf } = rig;

  test("a box has the everyday tools, its own name and a writable disk", async () => {
    const id = await start();
    expect(await sh(id, "echo $(hostname) $(id -u) $HOME")).toBe(`${id} 0 /root`);
    await sh(
      id,
      "git --version && curl -V && python3 -c 'import ssl' && npm -v && ps && apt-get -v && useradd someone",
    );
    await sh(id, "getent hosts localhost && getent hosts $(hostname)");
    expect(await sh(id, "npm prefix -g")).toBe("/usr/local");
  });

  test("stop keeps the files and ends the processes; purge keeps nothing", async () => {
    const id = await start();
    await sh(id, "echo kept >/tmp/note; sleep 1234 >/dev/null 2>&1 &");
    for (const _ of [1, 2]) await rig.driver.stop(id);
    expect(await stateOf(id)).toBe("off");
    await expect(rig.driver.connect(id)).rejects.toThrow();
    await rig.driver.start(id, limits);
    expect(await sh(id, "cat /tmp/note; pgrep -cx sleep; true")).toBe("kept\n0");
    for (const _ of [1, 2]) await rig.driver.purge(id);
    expect(await stateOf(id)).toBeUndefined();
    await rig.driver.start(id, limits);
    await sh(id, "test ! -e /tmp/note");
  });

  test("starting a running box again does not reboot it", async () => {
    const id = await start();
    await sh(id, "touch /dev/shm/since-boot");
    await rig.driver.start(id, limits);
    await sh(id, "test -e /dev/shm/since-boot");
  });

  test("a frozen box does no work until thawed, and can be stopped as it is", async () => {
    const [id, other] = [await start(), await start()];
    await rig.driver.freeze(id);
    expect(await stateOf(id)).toBe("frozen");
    const waiting = sh(id, "date +%s%N");
    const whileFrozen = await sh(other, "sleep 0.3; date +%s%N");
    await rig.driver.thaw(id);
    expect(BigInt(await waiting)).toBeGreaterThan(BigInt(whileFrozen));
    await rig.driver.freeze(id);
    await rig.driver.stop(id);
    await rig.driver.start(id, limits);
    expect(await stateOf(id)).toBe("running");
  });

  test("a new service adopts running, frozen and stopped boxes before it has prepared", async () => {
    const [running, frozen, off] = await Promise.all([start(), start(), start()]);
    await rig.driver.freeze(frozen);
    await rig.driver.stop(off);
    await rig.driver.close();
    rig.driver = rig.site.open();
    const states = Object.fromEntries(await rig.driver.list());
    expect(states).toEqual({ [running]: "running", [frozen]: "frozen", [off]: "off" });
    await rig.driver.thaw(frozen);
    expect(await sh(frozen, "hostname")).toBe(frozen);
  });

  test("a box that deleted its own Node still boots", async () => {
    const id = await start();
    await sh(id, "rm -rf /opt/node /etc/passwd");
    await rig.driver.stop(id);
    await rig.driver.start(id, limits);
    await sh(id, "test ! -e /opt/node");
  });

  test("many starts at once all succeed, each on its own disk", async () => {
    const ids = await Promise.all(Array.from({ length: 12 }, () => start()));
    const seen = await Promise.all(ids.map((id) => sh(id, "hostname >>/tmp/who; cat /tmp/who")));
    expect(seen).toEqual(ids);
  });

  test("a box cannot make namespaces, or a socket that ignores them, or change boxd", async () => {
    const id = await start();
    const socketOf = (family: string) => `python3 -c 'import socket as s; s.socket(s.${family})'`;
    await sh(id, socketOf("AF_INET"));
    for (const command of [
      socketOf("AF_VSOCK"),
      "unshare --user true",
      "unshare --mount true",
      "touch /.sbx/boxd/main.cjs",
    ])
      expect((await run(rig.driver, id, command)).output).toMatch(/not permitted|not supported|Read-only|denied/);
  });

  test("a box gets no more memory or tasks than its limits", async () => {
    const id = await start({ memoryBytes: 200 * MiB, tasks: 40 });
    const allocate = (mib: number) => run(rig.driver, id, `python3 -c 'b"x" * (${mib} << 20)'`);
    expect([(await allocate(600)).ok, (await allocate(50)).ok]).toEqual([false, true]);
    const threads = (count: number) => {
      const program = `import threading as t, time\nfor _ in range(${count}): t.Thread(target=time.sleep, args=[9], daemon=True).start()`;
      return run(rig.driver, id, `ulimit -s 512; python3 -c '${program}'`);
    };
    expect([(await threads(60)).ok, (await threads(5)).ok]).toEqual([false, true]);
  });

  const fillers = {
    "many files": "for n in $(seq 12); do head -c 10M /dev/zero >/tmp/fill$n; done",
    "reserved space": "for n in 1 2 3; do fallocate -l 40M /tmp/fill$n; done",
    "deleted files that are still open":
      'for n in 4 5 6; do eval "exec $n>/tmp/fill"; rm /tmp/fill; head -c 40M /dev/zero >&$n; done; sleep 99 >/dev/null 2>&1 &',
  };
  test.each(Object.entries(fillers))("a disk filled with %s is reported, and can be cleared", async (_, fill) => {
    const [id, bystander] = [await start({ diskBytes: 64 * MiB }), await start({ diskBytes: 64 * MiB })];
    await run(rig.driver, id, fill);
    await expect.poll(() => rig.warnings[0], patiently).toMatch(new RegExp(`^${id}: .*over its limit of 0.06 GiB`));
    await sh(id, "rm -f /tmp/fill*; echo fine >/tmp/after");
    await sh(bystander, "head -c 20M /dev/zero >/tmp/modest");
    expect(rig.warnings.join()).not.toContain(bystander);
  });

  test("a box that ignores its full disk is ended, and boots again to be cleared", async () => {
    const small = { ...limits, diskBytes: 32 * MiB };
    const id = await start(small);
    await sh(id, "(for n in $(seq 400); do head -c 5M /dev/zero >/tmp/fill$n; sleep 0.05; done) >/dev/null 2>&1 &");
    await expect.poll(() => stateOf(id), patiently).toBe("off");
    await rig.driver.start(id, small);
    await sh(id, "test -e /tmp/fill1 && test ! -e /tmp/fill400 && rm /tmp/fill*");
  });
}
