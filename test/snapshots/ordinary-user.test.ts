import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { OrdinaryUserService } from "../driver/ordinary-user.ts";
import { eventually } from "../support/service.ts";
import { describeFiles, oddFiles, snapshotsOf } from "./support.ts";

const service = new OrdinaryUserService([]);
beforeAll(async () => void (await service.start()));
afterAll(async () => {
  await service.down();
  await Promise.all([service.close(), service.removeCopy()]);
});

test("without root, forks and reverts are as faithful, and a folder in a fork's /work can be renamed", async () => {
  const { snapshot, save } = snapshotsOf(service);
  const parent = await service.box();
  await parent.sh(oddFiles);
  const [before, snapshotId] = [await parent.sh(describeFiles), await save(parent.id)];
  await parent.sh("rm -r gone /srv/tree/deep; echo more >>swap/file");
  const child = await service.box({ from: parent.id });
  expect(await child.sh(describeFiles)).toBe(await parent.sh(describeFiles));
  await child.sh(`python3 -c 'import os; os.rename("swap", "renamed")'`);
  await snapshot({ action: "revert", id: child.id, snapshotId });
  expect(await child.sh(describeFiles)).toBe(before);
});

test("without root, a build's ready copy does not keep the next service from starting boxes", async () => {
  const { id, sh } = await service.box();
  await sh("mkdir app");
  await service.client.call("sandbox_build", {
    id,
    dir: "app",
    cmd: "mkdir out; head -c 2M /dev/urandom >out/big",
    out: ["out"],
  });
  const copies = () => readdirSync(join(service.data, "machines/saved"));
  const earlier = copies();
  const before = await eventually(() => {
    expect(earlier).not.toEqual(expect.arrayContaining(copies()));
    return copies().filter((name) => !earlier.includes(name));
  });
  await service.kill();
  await service.start();
  expect(await (await service.box()).sh("echo up")).toBe("up\n");
  await eventually(() => expect(copies().filter((name) => before.includes(name))).toEqual([]));
});
