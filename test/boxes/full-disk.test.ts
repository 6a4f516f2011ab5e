import { chmodSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import Sqlite from "libsql";
import { afterAll, afterEach, expect, test } from "vitest";
import { Machine } from "../../server/drivers/local/machine.ts";
import { outputOf, ownerShell } from "../../server/drivers/local/shell.ts";
import { asSandboxError } from "../../tools/errors.ts";
import { eventually, root, scratchDir, useService } from "../support/service.ts";

const dir = scratchDir("runtime");
const [runtime, failures, doomed] = [join(dir, "runtime"), join(dir, "failures"), join(dir, "doomed")];
// It fails without a word, as on a full disk, once for each line of that file.
// With the file `doomed`, it once starts a daemon that ends before it has answered.
const script = `#!/bin/sh
if [ -s ${failures} ]; then sed -i 1d ${failures}; exit 1; fi
if rm ${doomed} 2>/dev/null; then sed -i 's/"args":\\[[^]]*\\]/"args":["sleep","1"]/' config.json; fi
exec runc "$@"`;
writeFileSync(runtime, script, { mode: 0o755 });
afterAll(() => rmSync(dir, { recursive: true }));

const flags = ["--pool", "0", "--runtime", runtime];
const service = useService(flags, {
  NODE_OPTIONS: `--require "${join(root, "test/boxes/small-disk.cjs")}"`,
});
const { client, data } = service;
const leaveFree = (mib: number) => writeFileSync(join(data, "free-mib"), `${mib}`);
const failBoots = (count: number) => writeFileSync(failures, "\n".repeat(count));
const sql = (text: string) => new Sqlite(join(data, "service.db"), { timeout: 5000 }).exec(text);
const statusOf = (id: string) => client.call("sandbox_status", { id, fields: ["keptUntil"] });
const machineOf = (id: string) => new Machine(join(data, "machines/boxes"), id);
afterEach(() => rmSync(join(data, "free-mib"), { force: true }));

async function powerOff(id: string): Promise<void> {
  process.kill(Number(machineOf(id).init()), "SIGKILL");
  await eventually(async () => expect(machineOf(id).state()).toBe("off"));
}

test.each([
  ["the service's", () => writeFile("/dev/full", "a")],
  ["a script's", () => outputOf(ownerShell("head -c1 /dev/zero >/dev/full", []))],
])("%s write that finds no space names the disk", async (_whose, write) => {
  expect(asSandboxError(await write().catch((error) => error)).code).toBe("disk_full");
});

test("a boot that meets a full disk fails no box, whether or not the disk still is full", async () => {
  const { id, sh } = await service.box();
  await sh("echo kept >file");
  await powerOff(id);
  leaveFree(0);
  failBoots(1);
  // The first call may still meet the old link.
  await eventually(() => expect(sh("true")).rejects.toThrow("disk is full"));
  leaveFree(5000);
  failBoots(1);
  writeFileSync(machineOf(id).path(".pid"), "");
  expect(await sh("cat file")).toBe("kept\n");
});

test("a box never runs on an overlay that the kernel has made read-only", async () => {
  const { id, sh } = await service.box();
  await client.call("sandbox_stop", { id });
  // The kernel clears no folder this deep, and then does as on a full disk.
  const work = machineOf(id).path("work/work");
  chmodSync(work, 0o700);
  mkdirSync(join(work, "a/b/c/d"), { recursive: true });
  await expect(service.box({ restore: id })).rejects.toThrow("read-only");
  rmSync(join(work, "a"), { recursive: true });
  await service.box({ restore: id });
  expect(await sh("echo written >/etc/file; cat /etc/file")).toBe("written\n");
});

test("a daemon that ends as it starts is started once more", async () => {
  writeFileSync(doomed, "");
  expect(await (await service.box()).sh("echo up")).toBe("up\n");
  expect(existsSync(doomed)).toBe(false);
});

test("a start deletes only disks that were given up, only if that makes room, and no more than it takes", async () => {
  const boxes = await Promise.all([service.box(), service.box(), service.box()]);
  const ids = boxes.map(({ id }) => id);
  for (const { id, sh } of boxes) {
    await sh("head -c 40M /dev/zero >big");
    await client.call("sandbox_stop", { id });
  }
  sql(`update boxes set "statusReason" = 'Nobody used it for too long.' where id = '${ids[0]}'`);
  const kept = () => Promise.all(ids.map(async (id) => !!(await statusOf(id)).keptUntil));
  leaveFree(1024 + 20);
  await expect(service.box()).rejects.toMatchObject({ code: "machine_full" });
  expect(await kept()).toEqual([true, true, true]);
  leaveFree(1024 + 100);
  await Promise.all([service.box(), service.box()]);
  expect(await kept()).toEqual([true, false, true]);
});

test("a purge that could not be written down leaves no box to restore empty", async () => {
  const { id } = await service.box();
  sql(`create trigger cut before update on boxes when new.id = '${id}' and new.status = 'stopped' and new."keptUntil" is null
    begin select raise(fail, 'cut'); end`);
  await expect(client.call("sandbox_stop", { id, purge: true })).rejects.toThrow();
  await expect(service.box({ restore: id })).rejects.toMatchObject({ hint: expect.stringContaining("disk is gone") });
  sql("drop trigger cut");
});

test("a freeze and a start that were left half done are finished", async () => {
  const [paused, half] = await Promise.all([service.box(), service.box()]);
  await service.kill();
  sql(`update boxes set status = 'frozen', "statusReason" = 'Paused by Owner.' where id = '${paused.id}'`);
  flags.push("--idle-sec", "2");
  await service.start();
  expect(machineOf(paused.id).state()).toBe("frozen");

  await half.sh("true");
  sql(`insert into spares values ('${half.id}');
    update boxes set status = 'starting', "changedAt" = 0 where id = '${half.id}'`);
  await eventually(async () => expect((await statusOf(half.id)).status).toBe("stopped"));
});
