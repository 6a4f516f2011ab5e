import { cpSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { readAddress } from "../../sdk/local-home.ts";
import { panelOf } from "../reports/support.ts";
import { launchBrowser, press } from "../support/browser.ts";
import { connectAdapter } from "../support/mcp.ts";
import { testCache } from "../support/programs.ts";
import { cleanEnv, root, run, scratchDir, takeDown } from "../support/service.ts";

const scratch = scratchDir("package");
const repo = join(scratch, "repo");
/** As in a user's shell, not inside one of our own npm scripts. */
const env = Object.fromEntries(Object.entries(cleanEnv).filter(([name]) => !/^npm_/.test(name)));
/** Only to save time: the user's empty home folder gets the machine's downloads and images. */
const caches = {
  XDG_CACHE_HOME: dirname(testCache),
  npm_config_cache: process.env.npm_config_cache ?? join(homedir(), ".npm"),
  npm_config_userconfig: process.env.npm_config_userconfig ?? join(homedir(), ".npmrc"),
  npm_config_prefer_offline: "true",
};

// A copy, because the checkout may have changes that are not committed.
beforeAll(async () => {
  const { stdout } = await run("git", ["ls-files", "-zco", "--exclude-standard"], { cwd: root });
  const { stdout: deleted } = await run("git", ["ls-files", "-zd"], { cwd: root });
  for (const path of stdout.split("\0").filter((path) => path && !deleted.split("\0").includes(path))) {
    mkdirSync(dirname(join(repo, path)), { recursive: true });
    cpSync(join(root, path), join(repo, path));
  }
  const commit = "git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm Copy";
  await run("sh", ["-c", commit], { cwd: repo });
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test("the README's first screen works as written in an empty home, from a git URL through a packed file", {
  timeout: 600_000,
}, async () => {
  const home = join(scratch, "home");
  mkdirSync(home);
  onTestFinished(() => takeDown(join(home, ".parallelsandbox")));
  const firstScreen = readFileSync(join(root, "README.md"), "utf8").split("\n## ")[0] ?? "";
  const script = [...firstScreen.matchAll(/^```sh\n(.*?)^```/gms)].map(([, lines]) => lines).join("");
  const user = {
    ...env,
    ...caches,
    HOME: home,
    npm_config_prefix: home,
    PATH: `${home}/bin:${env.PATH}`,
    PARALLELSANDBOX_PORT: "0",
  };
  const shell = run("bash", ["-ec", script.replace("GIT_URL", `git+file://${repo}`)], { cwd: home, env: user });
  let said = "";
  const link = new Promise<string>((resolve) =>
    shell.child.stderr?.on("data", (text) => {
      said += text;
      const found = /(http:\/\/\S*(?:127\.0\.0\.1|localhost)\S+)\s/.exec(said)?.[1];
      if (found) resolve(found);
    }),
  );
  const address = await Promise.race([link, shell.then(() => said)]);

  const { command, args } = JSON.parse(readFileSync(join(home, ".claude.json"), "utf8")).mcpServers.parallelsandbox;
  expect(command).toBe(process.execPath);
  const agent = await connectAdapter({ HOME: home }, { path: args[0], cwd: home });
  const { id } = await agent.call("sandbox_start", {});
  await agent.call("sandbox_sync", { id, localPath: ".claude/skills", dest: "skills" });
  expect((await agent.call("sandbox_exec", { id, cmd: "ls skills/*" })).stdout).toContain("SKILL.md");
  await agent.close();
  expect(await (await fetch(`${readAddress(join(home, ".parallelsandbox"))?.url}/llms.txt`)).text()).toContain(
    "sandbox_start",
  );

  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(address);
  const panel = await panelOf(page);
  await panel.getByLabel("Note", { exact: true }).fill("Make it warmer");
  await press(panel, "Send report");
  expect((await shell).stdout).toMatch(/Make it warmer.*Boxes stopped: 2/s);
});
