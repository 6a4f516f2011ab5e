import { expect, test } from "vitest";
import { eventually, useService } from "../support/service.ts";
import { actor, newAccount } from "../teams/support.ts";

const service = useService(["--toolchains", "apt:munge"]);

test("a secret that a package makes as it is installed is not shared between accounts, even from the pool", async () => {
  const keyOf = async ({ call }: ReturnType<typeof actor>) => {
    const { id } = await call("sandbox_start", {});
    const read = () => call("sandbox_exec", { id, cmd: "sha256sum </etc/munge/munge.key" });
    const { stdout } = await eventually(read, 200_000);
    expect(stdout).toMatch(/^\w{64} /);
    return stdout;
  };
  const stranger = await newAccount(service);
  const theirs = await keyOf(stranger);
  expect(await keyOf(stranger)).toBe(theirs);
  expect(await keyOf(actor(service.url, service.key))).not.toBe(theirs);
}, 300_000);
