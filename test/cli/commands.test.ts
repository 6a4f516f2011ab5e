import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { addFlags } from "../../cli/flags.ts";
import { catalog } from "../../tools/index.ts";
import { cleanEnv, cliPath, eventually, run, useService } from "../support/service.ts";

const service = useService(["--pool", "0"]);
let box: Awaited<ReturnType<typeof service.box>>;
beforeAll(async () => {
  box = await service.box({ goal: "Red \x1b[31m text" });
});

function launch(args: string[], stdin = "") {
  const running = run(process.execPath, [cliPath, ...args], {
    env: { ...cleanEnv, PARALLELSANDBOX_HOME: service.data },
  });
  running.child.stdin?.end(stdin);
  const ended = running.catch((failure) => failure).then(({ code = 0, stdout, stderr }) => ({ code, stdout, stderr }));
  return { child: running.child, ended };
}
const cli = (...args: string[]) => launch(args).ended;
const json = async (...args: string[]) => JSON.parse((await cli(...args, "--json")).stdout);

test.each(catalog)("no flag of $name is taken twice", (tool) => {
  const command = new Command().option("--json").option("--print").option("--help");
  addFlags(command, tool);
  expect(command.options.length).toBeGreaterThanOrEqual(Object.keys(tool.input.shape).length + 3);
});

test("exec gives the command's own streams and exit code, and keeps words whole", async () => {
  expect(await cli("exec", box.id, "echo out; echo err >&2; exit 7")).toEqual({
    code: 7,
    stdout: "out\n",
    stderr: "err\n",
  });
  expect((await cli("exec", box.id, "--", "printf", "%s|", "a b", "it's", "$HOME", "", "--version")).stdout).toBe(
    "a b|it's|$HOME||--version|",
  );
  expect(await cli("sandbox_exec", "--id", box.id, "--cmd", "exit 3", "--json")).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('"exitCode":3'),
  });
  expect((await cli("exec", box.id, "sleep 60", "--timeout-sec", "0.1")).code).toBe(124);
  expect((await cli("exec", box.id, "kill -TERM $$")).code).toBe(143);
  expect(await cli("exec", "sbx-none", "true")).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("There is no box"),
  });
});

test("output that was shortened says where the rest is", async () => {
  expect((await cli("exec", box.id, "seq 100000", "--json")).stdout).toMatch(/"outputUrl":"http/);
});

test("Ctrl-C ends the command in the box too", async () => {
  const { child } = launch(["exec", box.id, "touch /tmp/up; sleep 600", "--exec-id", "interrupted"]);
  await eventually(() => box.sh("test -e /tmp/up"));
  child.kill("SIGINT");
  expect((await once(child, "exit"))[1]).toBe("SIGINT");
  expect((await service.client.call("sandbox_procs", { id: box.id, bgId: "interrupted" })).procs).toMatchObject([
    { running: false },
  ]);
});

test("values are read as the schema has them: numbers, lists, pairs, JSON, files and stdin", async () => {
  const { stdout } = await launch(
    ["exec", box.id, 'echo "$A $B $(cat)"', "--env", "A=1", "--env", "B=x=y", "--stdin-file", "-"],
    "piped",
  ).ended;
  expect(stdout).toBe("1 x=y piped\n");
  const started = await json("start", "--name", "007", "--size", "0.5", "--services", '{"name":"api","port":80}');
  expect(await json("status", started.id, "--fields", "name,size,services")).toMatchObject({
    name: "007",
    size: 0.5,
    services: [{ name: "api" }],
  });
  const { id } = await json("key-create", "@ci", "--scopes", "read", "--scopes", "tool:sandbox_exec");
  expect((await json("key_list")).keys).toContainEqual(
    expect.objectContaining({ id, name: "@ci", scopes: ["read", "tool:sandbox_exec"] }),
  );
  expect([await json("budget-set", "500"), await json("budget-set", "none")].map(({ budget }) => budget)).toEqual([
    500,
    undefined,
  ]);
});

test("a file of pairs is read as a .env, and a file for a list by its lines", async () => {
  const path = join(service.data, "pairs");
  writeFileSync(path, '\uFEFF# Settings\r\nA=1\r\nexport B="x y"\r\n');
  expect((await cli("exec", box.id, 'echo "$A|$B"', "--env-file", path)).stdout).toBe("1|x y\n");
  const { stdout } = await launch(["status", box.id, "--fields-file", "-", "--json"], "size\r\nstatus\r\n").ended;
  expect(JSON.parse(stdout)).toMatchObject({ size: 1, status: "ready" });
});

test("an endless file is refused, and a result that cannot be written is a failure", async () => {
  expect((await cli("exec", box.id, "cat", "--stdin-file", "/dev/zero")).stderr).toContain("over 32 MiB");
  const env = { ...cleanEnv, PARALLELSANDBOX_HOME: service.data };
  await expect(
    run("sh", ["-c", '"$@" list > /dev/full', "sh", process.execPath, cliPath], { env }),
  ).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining("could not be written"),
  });
});

test("a secret that was echoed has no line end, and one of several lines is exact", async () => {
  await launch(["secret-set", "ONE", "--value-file", "-"], "\uFEFFtoken\r\n").ended;
  await launch(["secret-set", "MANY", "--value-file", "-"], "first\nlast\n").ended;
  const { sh } = await service.box({ secrets: ["ONE", "MANY"] });
  expect(await sh('printf %s "$ONE" | wc -c; printf %s "$MANY" | wc -c')).toBe("5\n11\n");
});

test("a mistake is named, and fails", async () => {
  expect(await cli("status")).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("id: required") });
  expect((await cli("exec", box.id, "true", "--timeout-sec", "soon")).stderr).toContain("timeoutSec");
  expect((await cli("exec", box.id, "ls", "-la")).stderr).toContain("Put -- before");
  expect((await cli("budget-set", "1,000")).stderr).toContain("a plain number");
  expect((await cli("key-create", "two", "words")).stderr).toContain("Too many words");
  expect((await cli("exec", box.id, "--cmd-file", process.execPath)).stderr).toContain("UTF-8");
  expect(await json("stop", "sbx-none")).toMatchObject({ code: "not_found" });
});

test("a list is a table, in which others' text cannot steer the terminal", async () => {
  const { stdout } = await cli("list");
  expect(stdout).toMatch(/^ID +NAME +STATUS/);
  expect(stdout).toContain("Red \\x1b[31m text");
});

test("sync and pull work on this machine's files", async () => {
  const folder = join(service.data, "project");
  mkdirSync(folder);
  writeFileSync(join(folder, "a.txt"), "here");
  expect(await cli("sync", box.id, folder, "app")).toMatchObject({ code: 0 });
  expect(await cli("pull", box.id, "app/a.txt", join(folder, "b.txt"))).toMatchObject({ code: 0 });
  expect(readFileSync(join(folder, "b.txt"), "utf8")).toBe("here");

  const { child, ended } = launch(["sync", box.id, folder, "app", "--watch"]);
  onTestFinished(() => void child.kill());
  await once(child.stdout as NodeJS.EventEmitter, "data");
  writeFileSync(join(folder, "a.txt"), "edited");
  await eventually(async () => expect(await box.sh("cat app/a.txt")).toBe("edited"));
  await service.client.call("sandbox_stop", { id: box.id });
  writeFileSync(join(folder, "a.txt"), "too late");
  expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining("The box has stopped") });
});
