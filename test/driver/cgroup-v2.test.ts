import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { sharedLimits } from "../../server/drivers/local/capacity.ts";
import { cliPath, eventually, run, scratchDir, TestService } from "../support/service.ts";
import { processesOf, tracesOf } from "./traces.ts";

/** Where a host whose controllers are on version 1 also mounts version 2, which can still freeze. */
const unified = "/sys/fs/cgroup/unified";

const enter = `mkdir "$0"; echo $$ >"$0/cgroup.procs"
exec unshare --cgroup --mount sh -ec 'umount -Rl /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup; exec "$@"' sh "$@"`;

/** On such a host, root's service sees version 2 alone, from the top of a cgroup, as in a container. */
class UnifiedService extends TestService {
  readonly #top = process.getuid?.() === 0 && existsSync(unified) ? join(unified, basename(this.data)) : undefined;

  protected override async command(): Promise<[string, ...string[]]> {
    return this.#top ? ["sh", "-ec", enter, this.#top, ...(await super.command())] : super.command();
  }

  async leave(): Promise<void> {
    const inside = this.#top ? ["nsenter", "--cgroup", "--mount", `--target=${this.process.pid}`] : [];
    await run("env", [...inside, process.execPath, cliPath, "down", "--data", this.data]);
    await this.close();
    // This fails if a cgroup of the boxes is left.
    if (this.#top) await eventually(() => run("rmdir", [`${this.#top}/service`, this.#top ?? ""]), 5000);
  }
}

test("on cgroup v2 a box freezes, wakes and stops, and is limited even without the controllers", async () => {
  const service = await new UnifiedService(["--pool", "0", "--idle-sec", "1"]).start();
  onTestFinished(() => service.leave());
  const { id, sh } = await service.box();
  const limitOf = (flag: string, files: string) => sh(`cat /sys/fs/cgroup/{${files}} 2>/dev/null; ulimit ${flag}`);
  expect(await limitOf("-d", "memory.max,memory/memory.limit_in_bytes")).toMatch(/^\d+$/m);
  expect(await limitOf("-u", "pids.max,pids/pids.max")).toMatch(/^4096$/m);
  const frozen = () =>
    eventually(async () => expect((await service.client.call("sandbox_status", { id })).status).toBe("frozen"));
  await sh("setsid sleep 99 >/dev/null 2>&1 &");
  await frozen();
  expect(await sh("pgrep -cx sleep")).toBe("1\n");
  await frozen();
  expect(processesOf(id)).toHaveLength(2);
  await service.client.call("sandbox_stop", { id });
  expect(tracesOf(id)).toEqual([]);
});

test("boxes together stay within the limits of a slice or container, however far above their own cgroup", () => {
  const top = scratchDir("cgroups");
  onTestFinished(() => rmSync(top, { recursive: true }));
  const tree = {
    "": {},
    slice: { "memory.max": 2 ** 30, "memory.high": "max", "pids.max": 400 },
    "slice/unit": { "memory.max": "max", "memory.high": "max", "pids.max": 1000 },
  };
  for (const [dir, files] of Object.entries(tree)) {
    mkdirSync(join(top, dir), { recursive: true });
    for (const [name, value] of Object.entries({ ...files, "cgroup.procs": "" }))
      writeFileSync(join(top, dir, name), `${value}\n`);
  }
  const home = { version: 2 as const, dirs: { "": join(top, "slice/unit") }, path: "/slice/unit" };
  expect(sharedLimits(home)).toMatchObject({ memoryBytes: 768 * 2 ** 20, tasks: 300 });
});
