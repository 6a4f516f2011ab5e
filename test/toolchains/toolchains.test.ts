import { mkdirSync, readdirSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { baseLayer } from "../../server/drivers/local/layer.ts";
import { makeRoom } from "../../server/drivers/local/toolchain-layers.ts";
import { toolchainNames } from "../../tools/toolchains.ts";
import { OrdinaryUserService } from "../driver/ordinary-user.ts";
import { exclusively, testCache } from "../support/programs.ts";
import { scratchDir, TestService, useService } from "../support/service.ts";
import { newAccount } from "../teams/support.ts";
import { readyBox } from "./support.ts";

const service = useService(["--pool", "0"]);

test("an unknown or unobtainable toolchain fails with the list, and a name is never taken for a pattern or an option", async () => {
  const list = toolchainNames.join(", ");
  for (const name of ["node-9", "apt:-y", "apt:hello;id", "apt:hello-"])
    await expect(service.box({ toolchains: [name] })).rejects.toThrow(list);
  const failure = await readyBox(service, { toolchains: ["apt:he.lo"] }).then(
    async ({ id }) => (await service.client.call("sandbox_status", { id })).statusReason,
    String,
  );
  expect(failure).toContain("Unable to locate package he.lo");
  expect(failure).toContain(list);
});

test("another account gets the docker toolchain only by the operator's word", async () => {
  const stranger = await newAccount(service);
  const refusal = { code: "forbidden", message: expect.stringContaining("--docker-accounts") };
  await expect(stranger.call("sandbox_start", { toolchains: ["docker"] })).rejects.toMatchObject(refusal);
});

test("the operator's own root filesystem gains what a box needs, and a file that is none is refused", async () => {
  const [standard, archive] = [
    await baseLayer(() => {}, new AbortController().signal),
    join(testCache, "own-root.tar"),
  ];
  const make = `[ ! -e "$2" ] || exit 0; mkdir -p "$2.own/etc"; echo ours >"$2.own/etc/company"
    tar -c -f "$2.part" --owner=0 --group=0 --ignore-failed-read --exclude=./opt/node --exclude=./.sbx -C "$1/rootfs" . -C "$2.own" etc/company
    mv "$2.part" "$2"`;
  await exclusively("own-root", make, standard, archive);
  const own = new TestService(["--base-rootfs", archive, "--docker-accounts", "none"]);
  const wrong = new TestService(["--base-rootfs", import.meta.filename]);
  onTestFinished(async () => void (await Promise.all([own.close(), wrong.close()])));
  const box = await (await own.start()).box();
  expect(await box.sh("cat /etc/company; npm --version >/dev/null && stat -c %U /etc/company")).toBe("ours\nroot\n");
  await expect(own.box({ toolchains: ["docker"] })).rejects.toThrow("--docker-accounts");
  await expect(wrong.start()).rejects.toThrow("does not look like a tar archive");
});

test("a service without root builds layers too, with their owners intact", async () => {
  const rootless = new OrdinaryUserService([]);
  onTestFinished(async () => {
    await rootless.down();
    await Promise.all([rootless.close(), rootless.removeCopy()]);
  });
  const box = await readyBox(await rootless.start(), { toolchains: ["apt:hello"] });
  expect(await box.sh("hello; stat -c %U:%G:%a /usr/bin/hello /usr/bin/chage")).toBe(
    "Hello, world!\nroot:root:755\nroot:shadow:2755\n",
  );
}, 400_000);

test("the least recently used layers make room, but never one that a disk lies on", async () => {
  const dir = scratchDir("layers");
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const layerOf = (age: number) => join(dir, `toolchains-${age}`);
  const ages = Array.from({ length: 20 }, (_, index) => index);
  mkdirSync(join(dir, "machines/boxes/one"), { recursive: true });
  symlinkSync(layerOf(19), join(dir, "machines/boxes/one/layer"));
  for (const age of ages) {
    mkdirSync(layerOf(age));
    writeFileSync(join(layerOf(age), "user-1"), join(dir, "machines"));
    const usedAt = new Date(Date.now() - age * 86_400_000);
    utimesSync(layerOf(age), usedAt, usedAt);
  }
  await makeRoom(dir);
  expect(ages.filter((age) => !readdirSync(dir).includes(`toolchains-${age}`))).toEqual([17, 18]);
});
