// The real build is that of test/support/global-setup.ts. Here a stand-in for its builder fails, or takes for ever.
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Desktop } from "../../server/drivers/local/desktop.ts";
import { baseLayer } from "../../server/drivers/local/layer.ts";
import { outputOf, ownerShell } from "../../server/drivers/local/shell.ts";
import { testCache } from "../support/programs.ts";
import { eventually, run, TestService, takeDown } from "../support/service.ts";
import { screenBox } from "./support.ts";

const { signal } = new AbortController();

/** A service on a machine that has the base image and no desktop. */
async function withoutDesktop(builder: string) {
  const cache = mkdtempSync(join(testCache, "desktop-"));
  const layers = join(cache, "parallelsandbox/layers");
  const base = realpathSync(await baseLayer(() => {}, signal));
  mkdirSync(layers, { recursive: true });
  symlinkSync(base, join(layers, basename(base)));
  writeFileSync(join(cache, "mmdebstrap"), `#!/bin/sh\n${builder}\n`, { mode: 0o755 });
  const service = new TestService([], { XDG_CACHE_HOME: cache, PATH: `${cache}:${process.env.PATH}` });
  onTestFinished(async () => {
    await service.close();
    await takeDown(cache);
  });
  const built = new Desktop(signal).folder;
  return { service, box: await screenBox(await service.start()), built, folder: join(layers, basename(built)) };
}

test("a failed build names its cause, and the same box gains the desktop from another builder's work", async () => {
  const { box, built, folder } = await withoutDesktop("echo 'E: The mirror is down' >&2; exit 1");
  await expect(box.shot()).rejects.toMatchObject({ code: "setup_needed", message: expect.stringContaining("is down") });
  expect(await box.exec("xdotool version")).toMatchObject({
    exitCode: 127,
    stderr: expect.stringContaining("could not be built"),
  });

  const script = 'exec 9>"$2.lock"; flock 9; echo; read -r _; cp -al "$1/rootfs" "$2/new"; mv "$2/new" "$2/rootfs"';
  const other = ownerShell(script, [built, folder]);
  onTestFinished(() => void other.kill());
  await once(other.stdout as NodeJS.ReadableStream, "data");
  const waiting = box.exec("xdotool getdisplaygeometry 2>said");
  await eventually(() => box.sh("grep Waiting said"));
  other.stdin?.end("\n");
  await outputOf(other);
  expect((await waiting).stdout).toBe("1280 800\n");
});

test.each(["down", "SIGTERM", "SIGKILL"] as const)("%s ends the service and a build that is under way", async (how) => {
  const { service, box, folder } = await withoutDesktop("touch begun; exec sleep 3600");
  await box.exec("xdotool version", { background: true });
  await eventually(() => expect(existsSync(`${folder}.part/begun`)).toBe(true));
  await (how === "down" ? service.close() : service.kill(how));
  // Every process of the build holds the lock.
  await eventually(() => run("flock", ["--nonblock", `${folder}.lock`, "true"]));
  expect(existsSync(join(folder, "rootfs"))).toBe(false);
});
