import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { advance } from "../../sdk/oauth.ts";
import { sees } from "../support/browser.ts";
import { connectAdapter, envFor } from "../support/mcp.ts";
import { eventually, scratchDir, takeDown, useService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";
import { allowLink } from "./oauth-client.ts";
import { ageRecords, byName, useBrowser, whoamiIn } from "./support.ts";

const service = useService(["--pool", "0"]);
const browser = useBrowser();
type Adapter = Awaited<ReturnType<typeof connectAdapter>>;

/** A user's machine, whose desktop only notes the links that it is asked to open. */
function newMachine() {
  const [home, desktop] = [scratchDir("home"), scratchDir("desktop")];
  onTestFinished(async () => {
    await takeDown(home);
    rmSync(desktop, { recursive: true });
  });
  const log = join(desktop, "opened");
  writeFileSync(join(desktop, "xdg-open"), `#!/bin/sh\necho "$1" >> ${log}\n`, { mode: 0o755 });
  const local = { PARALLELSANDBOX_HOME: home, PATH: `${desktop}:${process.env.PATH}`, DISPLAY: ":77" };
  return {
    local,
    env: { ...local, PARALLELSANDBOX_MCP_URL: `${service.url}/mcp` },
    opened: () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []),
    file: () =>
      join(home, "credentials", readdirSync(join(home, "credentials")).find((name) => name.endsWith(".json")) ?? ""),
  };
}

const withBrowser = { PARALLELSANDBOX_NO_BROWSER: "" };

async function launch(env: Record<string, string>) {
  const adapter = await connectAdapter(env);
  onTestFinished(adapter.close);
  return adapter;
}
const launchMany = (count: number, env: Record<string, string>) =>
  Promise.all(Array.from({ length: count }, () => launch(env)));
const namesOf = async ({ mcp }: Adapter) => (await mcp.listTools()).tools.map(({ name }) => name);
const connect = (adapter: Adapter) => adapter.call("parallelsandbox_connect", {});
const listChange = ({ mcp }: Adapter) =>
  new Promise((resolve) => mcp.setNotificationHandler("notifications/tools/list_changed", resolve));

test("five signed-out adapters share one sign-in, learn their tools unasked, and start a box", async () => {
  const machine = newMachine();
  const adapters = await launchMany(5, { ...machine.env, ...withBrowser });
  for (const adapter of adapters) expect(await namesOf(adapter)).toEqual(["parallelsandbox_connect"]);
  const answers = await Promise.all(adapters.map(connect));
  const { url, code = "" } = answers[0] ?? {};
  expect(answers.map((answer) => answer.url)).toEqual(Array(5).fill(url));
  await eventually(() => expect(machine.opened()).toEqual([url]));

  const changed = Promise.all(adapters.map(listChange));
  const page = await signedInPage(browser(), service);
  await page.goto(url ?? "");
  await sees(page, code);
  await allowLink(page, url);
  await changed;
  for (const adapter of adapters) expect(await namesOf(adapter)).toContain("sandbox_start");
  expect(await adapters[4]?.call("sandbox_start", {})).toMatchObject({ status: "ready" });
  expect((await service.client.call("client_list", {})).clients).toHaveLength(1);
  expect(statSync(machine.file()).mode & 0o777).toBe(0o600);
  expect((await page.goto(url ?? ""))?.status()).toBe(410);
});

test("with no browser the link is in the result; it outlives its adapter, and a denial or revocation gives a new one", async () => {
  const machine = newMachine();
  const page = await signedInPage(browser(), service);
  const first = await launch(machine.env);
  const denied = await connect(first);
  await expect(first.call("sandbox_list", {})).rejects.toMatchObject({
    hint: expect.stringContaining(`${denied.url}`),
  });
  await allowLink(page, denied.url, "Deny");
  const { url } = await connect(first);
  await first.close();
  await allowLink(page, url);

  const second = await launch(machine.env);
  expect(await connect(second)).toMatchObject({ signedIn: true });
  const [{ id = "" } = {}] = (await service.client.call("client_list", {})).clients;
  await service.client.call("client_revoke", { id });
  const renewed = await connect(second);
  expect(renewed.signedIn).toBe(false);
  expect(await namesOf(second)).toEqual(["parallelsandbox_connect"]);
  await allowLink(page, renewed.url);
  await second.call("sandbox_list", {});
  expect(machine.opened()).toEqual([]);
});

test("twenty adapters whose shared token has lapsed refresh together, and all stay signed in", async () => {
  const machine = newMachine();
  const first = await launch(machine.env);
  await allowLink(await signedInPage(browser(), service), (await connect(first)).url);
  await connect(first);
  const adapters = [first, ...(await launchMany(19, machine.env))];
  const listAll = () => Promise.all(adapters.map((adapter) => adapter.call("sandbox_list", {})));
  await listAll();
  const saved = () => JSON.parse(readFileSync(machine.file(), "utf8")).tokens;
  const before = saved();
  ageRecords(service, "update oauthRecords set expiresAt = 1 where model = 'AccessToken'");
  await listAll();
  expect(saved().key).not.toBe(before.key);
});

test("a program that uses two services signs in to each at its own address", async () => {
  for (const url of [service.url, byName(service.url)]) {
    expect((await advance(url, {}, true)).pending?.url).toContain(`${url}/connect`);
  }
});

test("the list shows only what the key may call, and the account's own operations stay shut", async () => {
  const { key } = await service.client.call("key_create", { name: "reader", scopes: ["read"] });
  const names = await namesOf(await launch(envFor({ url: service.url, key })));
  expect(names).toContain("sandbox_list");
  expect(names).not.toContain("sandbox_start");
  const whole = await launch(envFor(service));
  expect(await namesOf(whole)).not.toContain("key_create");
  await expect(whole.call("signin_link", {})).rejects.toMatchObject({ code: "forbidden" });
});

test("only the first automatic start opens the browser, at a link that signs the owner in", async () => {
  const machine = newMachine();
  const env = { ...machine.local, ...withBrowser, PARALLELSANDBOX_PORT: "0", PARALLELSANDBOX_POOL: "0" };
  const adapter = await launch(env);
  await eventually(() => expect(machine.opened()).toHaveLength(1));
  const page = await browser().newPage();
  await page.goto(machine.opened()[0] ?? "");
  expect(await whoamiIn(page)).toMatchObject({ isOperator: true });
  process.kill(JSON.parse(readFileSync(join(env.PARALLELSANDBOX_HOME, "service.json"), "utf8")).pid, "SIGKILL");
  await adapter.call("sandbox_list", {});
  await adapter.close();
  expect(machine.opened()).toHaveLength(1);
});
