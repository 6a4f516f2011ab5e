import { existsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { put } from "../reports/support.ts";
import { allowLink } from "../signin/oauth-client.ts";
import { useBrowser } from "../signin/support.ts";
import { needProgram } from "../support/programs.ts";
import { useService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";
import { examplesIn, launch, launchCli, makeProject, onTerminal, pathWith } from "./support.ts";

const service = useService(["--pool", "0"]);
const browser = useBrowser();
const env = { PARALLELSANDBOX_HOME: service.data, PATH: pathWith(service.data) };
const cli = (...args: string[]) => launchCli(args, env);
let box: Awaited<ReturnType<typeof service.box>>;
beforeAll(async () => {
  box = await service.box({ name: "shop" });
  const settings = "autoload compinit; compinit -uD; bindkey -e; source <(parallelsandbox completion zsh); PS1=ready";
  writeFileSync(join(service.data, ".zshrc"), settings);
});

test("the examples of the manual work as written", async () => {
  const project = makeProject(join(service.data, "project"));
  const [script = ""] = examplesIn("cli.md", "sh");
  const { code, stdout } = await launch("bash", ["-ec", script], env, project).ended;
  expect([code, existsSync(join(project, "tested.txt"))]).toEqual([0, true]);
  expect(stdout).toMatch(/^passed$.*ready +\w+ +just now +Run the tests$.*^note\.txt\nIt gave 3$/ms);
});

test("login waits for a person, saves nothing that was refused, and logout forgets it", async () => {
  const home = { PARALLELSANDBOX_HOME: join(service.data, "home") };
  const file = join(home.PARALLELSANDBOX_HOME, "login.json");
  const page = await signedInPage(await browser(), service);
  async function login(button: string) {
    const waiting = launchCli(["login", `${service.url}/mcp`], home);
    await allowLink(page, /Open (\S+)/.exec(await waiting.shows("allow it"))?.[1] ?? "", button);
    return waiting.ended;
  }
  expect(await login("Deny")).toMatchObject({ code: 1, stderr: expect.stringContaining("was refused") });
  expect((await launchCli(["login", service.url, "--key-file", "-"], home).fed("psbx_wrong\n")).code).toBe(1);
  expect((await launchCli(["login", "http://example.com"], home).ended).stderr).toContain("https://");
  expect(existsSync(file)).toBe(false);

  expect(await login("Allow")).toMatchObject({ code: 0, stdout: expect.stringContaining("Signed in") });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect((await launchCli(["exec", box.id, "echo in"], home).ended).stdout).toBe("in\n");
  await launchCli(["logout"], home).ended;
  expect((await service.client.call("client_list", {})).clients).toEqual([]);
  const after = await launchCli(["list"], { ...home, PARALLELSANDBOX_API_URL: service.url }).ended;
  expect([existsSync(file), after.stderr]).toEqual([false, expect.stringContaining("parallelsandbox login")]);
});

test("a review shows its link at once, shows that it waits, and ends with the answer", async () => {
  await box.exec("python3 -m http.server 8000", { readyPort: 8000 });
  const review = onTerminal(`psbx review ${box.id} "Try it"`, env);
  const [, shareUrl = ""] = /person at (\S+)/.exec(await review.shows(/\d s {2}review/)) ?? [];
  await put(shareUrl, { text: "Make it blue" });
  expect(await review.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("Make it blue") });
});

test("a file is printed bare, and a part of one does not pass for the whole", async () => {
  await box.sh(String.raw`printf 'a\r\n\tb' > short; seq 200000 > long`);
  expect(await cli("files", box.id, "read", "short").ended).toEqual({
    code: 0,
    stdout: "a\r\n\tb",
    stderr: "",
  });
  expect(await cli("files", box.id, "read", "--path", "long").ended).toMatchObject({ code: 1 });
  expect((await cli("start", "--print", "idd").ended).stderr).toContain("Its fields are: id");
});

test("a build shows its output as a command does, and says when it was reused", async () => {
  await box.sh("mkdir app");
  const build = () => cli("build", box.id, "echo making; mkdir out; touch out/a", "app", "out").ended;
  expect(await build()).toMatchObject({
    code: 0,
    stdout: "making\n",
    stderr: expect.stringContaining("reused: false"),
  });
  expect(await build()).toMatchObject({ code: 0, stderr: expect.stringContaining("reused: true") });
});

const completers = {
  bash: (line: string) =>
    onTerminal("bash --norc -i", env).fed(`source <(parallelsandbox completion bash)\n${line}\t\x01echo\x20\nexit\n`),
  async zsh(line: string) {
    const zsh = onTerminal("zsh -di", { ...env, ZDOTDIR: service.data });
    await zsh.shows("ready");
    zsh.child.stdin.write(`${line}\t\x01echo\x20\nexit\n`);
    return zsh.ended;
  },
  fish: (line: string) =>
    launch("fish", ["-Nc", `parallelsandbox completion fish | source; complete -C '${line}'`], env).ended,
};

test.each(["bash", "zsh", "fish"] as const)("%s completes commands, flags, choices, boxes and files", async (shell) => {
  await needProgram(shell);
  const cases = [
    ["ssh-c", "ssh-config"],
    ["exec --timeo", "--timeout-sec"],
    ["files any se", "search"],
    [`shell ${box.id.slice(0, 10)}`, box.id],
    [`sync any ${service.data}/admin.k`, "admin.key"],
  ];
  const said = await Promise.all(cases.map(([typed]) => completers[shell](`parallelsandbox ${typed}`)));
  expect(said.map(({ stdout }) => stdout)).toEqual(cases.map(([, word = ""]) => expect.stringContaining(word)));
});
