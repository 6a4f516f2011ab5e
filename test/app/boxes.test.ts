import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "playwright-core";
import { expect, test } from "vitest";
import { useDesktop } from "../screen/support.ts";
import { sees } from "../support/browser.ts";
import { connectAdapter, envFor } from "../support/mcp.ts";
import { eventually, scratchDir } from "../support/service.ts";
import { newAccount } from "../teams/support.ts";
import { faultsOf, press, sizes, usePeople } from "./support.ts";

const service = useDesktop();
const open = usePeople();

const widthOf = (picture: Locator) =>
  picture.evaluate((image: HTMLImageElement) => image.decode().then(() => image.naturalWidth));

test.each(Object.entries(sizes))(
  "on a %s, a person follows an agent from its first box until it has left",
  async (_, size) => {
    const account = await newAccount(service);
    const page = await open(account, "/", { ...size, permissions: ["clipboard-read", "clipboard-write"] });
    await sees(page, `claude mcp add --transport http parallelsandbox ${service.url}/mcp`);
    expect(await faultsOf(page)).toEqual([]);

    const agent = await connectAdapter(envFor(account));
    const goal = `<img src=x onerror=alert(1)> ${"long".repeat(60)}`;
    const { id } = await agent.call("sandbox_start", { name: "coupons", goal, egress: { allow: [] } });
    await sees(page, "Nothing needs you");
    await account.client.call("secret_set", { name: "TOKEN", value: "hush-hush-hush" });
    const slow = agent.call("sandbox_exec", { id, cmd: "until [ -e go ]; do sleep 0.1; done # hush-hush-hush" });
    await sees(page, "done # [secret:TOKEN]");
    expect(await faultsOf(page)).toEqual([]);
    await agent.call("sandbox_exec", { id, cmd: "touch go; false", note: "Let it go" });
    await slow;

    await page.getByRole("navigation").getByRole("link", { name: "Boxes" }).click();
    await sees(page, goal);
    await agent.call("sandbox_shot", { id });
    expect(await widthOf(page.locator(".tile img"))).toBe(720);
    await agent.close();
    await sees(page, "Agent left");
    await press(page, "Copy pick-up prompt");
    await page.getByRole("button", { name: "Copied" }).waitFor();
    expect(await page.evaluate("navigator.clipboard.readText()")).toContain(id);
    expect(await faultsOf(page)).toEqual([]);

    await page.getByRole("link", { name: "coupons" }).click();
    await page.getByRole("listitem").filter({ hasText: "Let it go" }).getByText("Failed").waitFor();
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
      expect(await faultsOf(page)).toEqual([]);
    }
    await press(page, "Screenshot");
    expect(await widthOf(page.locator("dialog img"))).toBe(1280);
    await page.keyboard.press("Escape");

    await press(page, "Stop");
    await page.getByRole("dialog").getByRole("button", { name: "Stop" }).click();
    await press(page, "Restore");
    await sees(page, "Restored");
    expect(await account.client.call("sandbox_exec", { id, cmd: "ls" })).toMatchObject({ stdout: "go\n" });
  },
);

test("a recording plays, and goes on playing while new steps arrive", async () => {
  const { id, sh } = await service.box({ egress: { allow: [] } });
  await service.client.call("sandbox_shot", { id, record: "start" });
  await sh("xdotool mousemove 50 50 sleep 1 mousemove 90 90");
  await service.client.call("sandbox_shot", { id, record: "stop" });
  const page = await open(service, `/boxes/${id}`);
  await press(page, "Recording");
  const video = await page.locator("video").elementHandle();
  const state = () =>
    video?.evaluate((player: HTMLVideoElement) => [player.src, player.isConnected, player.currentTime > 0]);
  await eventually(async () => expect((await state())?.[2]).toBe(true));
  const before = await state();
  await sh("echo later");
  await sees(page, "echo later");
  expect(await state()).toEqual(before);
});

test("a picture and a box are closed to another account", async () => {
  const { id } = await service.box({ egress: { allow: [] } });
  await service.client.call("sandbox_shot", { id });
  const own = await open(service, `/boxes/${id}`);
  const path = await own.getByAltText("Screenshot").getAttribute("src");
  const other = await open(await newAccount(service), `/boxes/${id}`);
  await sees(other, "There is no such box");
  const fetched = `fetch("${path}").then(({ status }) => status)`;
  expect([await own.evaluate(fetched), await other.evaluate(fetched)]).toEqual([200, 404]);
});

test("the changes of a sleeping box wait to be asked for, and looking leaves the box with its agent", async () => {
  const account = await newAccount(service);
  const folder = scratchDir("app");
  for (const name of ["api", "web"]) {
    mkdirSync(join(folder, name));
    writeFileSync(join(folder, name, "價格 list.txt"), `old ${name}\n`);
  }
  const agent = await connectAdapter(envFor(account), { cwd: folder });
  const { id } = await agent.call("sandbox_start", {});
  for (const dest of ["api", "web"]) await agent.call("sandbox_sync", { id, localPath: dest, dest });
  await agent.call("sandbox_exec", { id, cmd: "sed -i s/old/new/ */*.txt" });
  const status = () => agent.call("sandbox_status", { id });
  await account.client.call("budget_set", { credits: 0 });
  await eventually(async () => expect((await status()).status).toBe("frozen"), 90_000);
  await account.client.call("budget_set", { credits: "none" });

  const page = await open(account, `/boxes/${id}/changes`);
  await sees(page, "This box is asleep");
  expect((await status()).status).toBe("frozen");
  await press(page, "Wake it and show");
  await press(page, "/work/web");
  await sees(page, "new web");
  await sees(page, "價格 list.txt");
  expect(await faultsOf(page)).toEqual([]);
  expect((await status()).agent?.thisConversation).toBe(true);
  await agent.close();
  rmSync(folder, { recursive: true });
});

test("a box's page graphs its load, and its refreshes stay out of the audit log", async () => {
  const account = await newAccount(service);
  const { id } = await account.client.call("sandbox_start", {});
  await account.client.call("sandbox_exec", {
    id,
    cmd: `python3 -c 'import time; a = b"x" * 2**27; time.sleep(99)'`,
    background: true,
  });
  const page = await open(account, `/boxes/${id}`);
  await page
    .getByRole("figure")
    .filter({ hasText: /Memory 1\d\d(\.\d)? MiB/ })
    .waitFor({ timeout: 60_000 });
  const { entries } = await account.client.call("audit_list", {});
  expect(entries.filter(({ action }) => action.startsWith("app_"))).toEqual([]);
});
