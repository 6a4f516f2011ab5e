import { randomBytes } from "node:crypto";
import { lstatSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { needProgram } from "../support/programs.ts";
import { cleanEnv, cliPath, run, useService } from "../support/service.ts";
import { examplesIn, launch, launchCli, pathWith } from "./support.ts";
import { expectWaysIn } from "./ways-in.ts";

const service = useService(["--pool", "0"]);
const home = join(service.data, "it's 100% hömé");
const config = join(home, ".ssh/config");
const env = { HOME: home, PARALLELSANDBOX_HOME: join(home, ".parallelsandbox") };
const USERS_OWN = "# Mine, caf\xe9\r\nHost *\r\n  ForwardAgent yes\r\n  User me\r\n";
let box: Awaited<ReturnType<typeof service.box>>;

/** With none of our variables, as under an editor. These programs find their settings by the user's id, not by HOME. */
const openssh = (program: string, ...args: string[]) => launch(program, ["-F", config, ...args], {}, home);

beforeAll(async () => {
  await needProgram("ssh", "openssh-client");
  mkdirSync(join(home, ".ssh"), { recursive: true });
  writeFileSync(join(home, "dotfile"), USERS_OWN, "latin1");
  symlinkSync(join(home, "dotfile"), config);
  await service.client.call("secret_set", { name: "PEM", value: 'first "line"\nsecond $line' });
  box = await service.box({ secrets: ["PEM"] });
  const cli = (...args: string[]) => run(process.execPath, [cliPath, ...args], { env: { ...cleanEnv, ...env } });
  await cli("login", service.url, "--key-file", join(service.data, "admin.key"));
  await cli("ssh-config");
});

test("ssh runs commands with the box's usual environment, and no port is open", async () => {
  const probe = 'echo "$PWD|$PATH|$SBX_BOX_ID|$DISPLAY|$(id -un)|$(node -v)"; printf %s "$PEM" | sha1sum';
  const [usual, first, second] = await Promise.all([
    box.sh(probe),
    openssh("ssh", box.id, `${probe}; exit 9`).fed(),
    openssh("ssh", "-tt", box.id).fed("echo $TERM-$(tty); exit\n"),
  ]);
  expect(first).toMatchObject({ code: 9, stdout: usual });
  expect(second).toMatchObject({ code: 0, stdout: expect.stringContaining("-/dev/pts/") });
  const open = openssh("ssh", box.id, "echo in; cat");
  await open.shows("in");
  expect((await service.client.call("sandbox_status", { id: box.id })).running?.ports).toEqual([]);
  expect(await open.fed("and out")).toEqual({ code: 0, stdout: "in\nand out", stderr: "" });
});

test("the examples of the manual work as written", async () => {
  const PATH = pathWith(service.data, { ssh: '/usr/bin/ssh -F "$CONFIG"', scp: '/usr/bin/scp -F "$CONFIG"' });
  const script = examplesIn("cli.md", "sh").slice(1).join("");
  const { code, stdout } = await launch(
    "bash",
    ["-ec", script],
    { ...env, PATH, CONFIG: config, box: box.id },
    home,
  ).fed();
  expect([code, stdout]).toEqual([0, expect.stringContaining(`/work of ${box.id}\nnote.txt\n`)]);
});

test("scp, its older protocol and sftp move files exactly, relative to /work", async () => {
  const bytes = randomBytes(5_000_000);
  writeFileSync(join(home, "up"), bytes);
  expect(await openssh("scp", "up", `${box.id}:a`).fed()).toMatchObject({ code: 0 });
  await box.sh("mv /work/a /work/b");
  const ends = [openssh("scp", "-O", `${box.id}:b`, "old").fed(), openssh("sftp", "-b-", box.id).fed("get b new")];
  expect(await Promise.all(ends)).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect(["old", "new"].map((name) => readFileSync(join(home, name)).equals(bytes))).toEqual([true, true]);
});

test("ssh forwards to a server that it started, as an editor's remote mode does", async () => {
  const socket = join(service.data, "editor.sock");
  const serve = `node -e 'require("http").createServer((_, r) => r.end("served")).listen(7003, () => console.log("up"))'`;
  const editor = openssh("ssh", "-T", "-L", `${socket}:localhost:7003`, box.id, "bash");
  editor.child.stdin.write(`${serve}\n`);
  await editor.shows("up");
  expect((await run("curl", ["-s", "--unix-socket", socket, "http://localhost/"])).stdout).toBe("served");
});

test("every way in works with a key and the printed settings", () => expectWaysIn(service, box.id, join(home, "key")));

test("a box that is not there, or a key that may only read, is told so through ssh", async () => {
  const missing = await openssh("ssh", "sbx-aaaaaaaaaaaa", "true").fed();
  expect(missing).toMatchObject({ code: 255, stderr: expect.stringContaining("There is no box") });
  const { key } = await service.client.call("key_create", { name: "reader", scopes: ["read"] });
  const refused = await launch("ssh", ["-F", config, box.id, "true"], { PARALLELSANDBOX_API_KEY: key }).fed();
  expect(refused.stderr).toContain("outside this key's scopes");
});

test("a session ends with its box", async () => {
  const open = openssh("ssh", box.id, "echo in; sleep 600");
  await open.shows("in");
  await service.client.call("sandbox_stop", { id: box.id });
  expect((await open.ended).code).toBe(255);
});

test("the user's own settings stay byte for byte, lend a box no agent, and hold for their other hosts", async () => {
  expect((await openssh("ssh", "-G", box.id).fed()).stdout).toMatch(/^forwardagent no$/m);
  expect((await openssh("ssh", "-G", "sbx-mine").fed()).stdout).toMatch(/^user me$/m);
  const once = readFileSync(config, "latin1");
  await launchCli(["ssh-config"], env).ended;
  expect(readFileSync(config, "latin1")).toBe(once);
  await launchCli(["ssh-config", "--remove"], env).ended;
  expect([readFileSync(config, "latin1"), lstatSync(config).isSymbolicLink()]).toEqual([USERS_OWN, true]);
});
