import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { needProgram } from "../support/programs.ts";
import { launch, launchCli, onTerminal } from "./support.ts";

/** Streamed output, a shell, a port, ssh and scp, once each. For the suite that every driver must pass. */
export async function expectWaysIn({ url, key }: { url: string; key: string }, id: string, dir: string) {
  mkdirSync(dir, { recursive: true });
  const env = { PARALLELSANDBOX_HOME: dir, PARALLELSANDBOX_API_URL: url, PARALLELSANDBOX_API_KEY: key };
  const cli = (...args: string[]) => launchCli(args, env);
  expect((await cli("exec", id, "head -c 300000 /dev/zero").ended).stdout.length).toBe(300_000);
  const shell = onTerminal(`psbx shell ${id}`, env);
  await shell.shows("/work");
  shell.child.stdin.write("echo $((6*7))x; exit\r");
  expect((await shell.ended).stdout).toContain("42x");

  await needProgram("ssh", "openssh-client");
  const settings = await cli("ssh-config", "--print").ended;
  expect(settings.code, settings.stderr).toBe(0);
  writeFileSync(join(dir, "ssh_config"), settings.stdout);
  const openssh = (program: string, ...args: string[]) => launch(program, ["-F", "ssh_config", ...args], env, dir);
  const session = openssh("ssh", "-tt", id, "echo $SBX_BOX_ID > /work/own-id; python3 -m http.server 7100");
  await Promise.race([session.ended, once(session.child.stdout, "data")]);
  await session.shows("Serving HTTP");
  expect(await openssh("scp", `${id}:own-id`, "own-id").fed()).toMatchObject({ code: 0 });
  expect(readFileSync(join(dir, "own-id"), "utf8")).toBe(`${id}\n`);
  const address = /127\.0\.0\.1:\d+/.exec(await cli("forward", id, "0:7100").shows("leads to"));
  expect(await (await fetch(`http://${address}/own-id`)).text()).toBe(`${id}\n`);
}
