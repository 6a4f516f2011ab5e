import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { isSignedBy, receiver } from "../notifications/support.ts";
import { sees } from "../support/browser.ts";
import { eventually, useService } from "../support/service.ts";
import { newAccount } from "../teams/support.ts";
import { clientOf, faultsOf, press, sizes, usePeople } from "./support.ts";

const service = useService();
const open = usePeople();

const go = (page: Page, section: string) => page.getByRole("link", { name: section, exact: true }).click();

async function fillIn(page: Page, button: string, fields: Record<string, string>, action: string): Promise<void> {
  await press(page, button);
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(value);
  await dialog.getByRole("button", { name: action, exact: true }).click();
}

async function handedOver(page: Page): Promise<string> {
  const value = await page.getByRole("dialog").locator("pre").innerText();
  await press(page, "Done");
  return value;
}

test("a key is made with the keyboard alone, works, and stops when it is revoked", async () => {
  const page = await open(await newAccount(service), "/settings/keys");
  await sees(page, "First key");
  const focused = () => page.evaluate<string>("document.activeElement.textContent");
  for (let tabs = 0; tabs < 30 && (await focused()) !== "New key"; tabs++) await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Escape");
  expect(await focused()).toBe("New key");
  await page.keyboard.press("Enter");
  await page.keyboard.type("Deploy\n");
  const holder = clientOf({ url: service.url, key: await handedOver(page) });
  expect(await holder.call("whoami", {})).toMatchObject({ scopes: ["sandbox"] });
  await fillIn(page, "Revoke: Deploy", {}, "Revoke");
  await page.getByText("Deploy").first().waitFor({ state: "detached" });
  await expect(holder.call("whoami", {})).rejects.toMatchObject({ code: "unauthorized" });
});

test("a refused form says why and keeps what was typed, and a new secret never replaces an old one", async () => {
  const account = await newAccount(service);
  const page = await open(account, "/settings/secrets", sizes.phone);
  await fillIn(
    page,
    "New secret",
    { Name: "1st key", Value: "s3cret-value", hosts: "a.example.com，b.example.com" },
    "Save",
  );
  await sees(page, "A secret is named like a variable");
  expect(await faultsOf(page)).toEqual([]);
  await page.getByLabel("Name").fill(" TOKEN ");
  await press(page, "Save");
  await sees(page, "a.example.com, b.example.com");
  await fillIn(page, "New secret", { Name: "TOKEN", Value: "another-value" }, "Save");
  await sees(page, "There is already a secret with that name");
  expect((await account.client.call("secret_list", {})).secrets).toMatchObject([
    { name: "TOKEN", hosts: ["a.example.com", "b.example.com"] },
  ]);
});

test("an owner sets up a team, and no section has a fault at either size or in either theme", async () => {
  const account = await newAccount(service);
  const { client } = account;
  await client.call("sandbox_start", { name: "metered" });
  await client.call("member_add", { name: "CI" });
  const page = await open(account, "/settings/members", { reducedMotion: "reduce" });
  await fillIn(page, "Invite", { Email: "new@example.test" }, "Invite");
  expect((await fetch(await handedOver(page))).status).toBe(200);
  await press(page, "Change role: CI");
  await page.getByRole("dialog").getByLabel("Role").selectOption("viewer");
  await press(page, "Save");
  await sees(page, /^CI\s*Viewer$/);

  await go(page, "Environments");
  await fillIn(page, "New environment", { Name: "staging" }, "Create");
  await fillIn(page, "Import .env", { Service: "api", "The file's text": "DATABASE_URL=postgres://db\n" }, "Save");
  await sees(page, "DATABASE_URL");
  await fillIn(page, "Add connector", { "Private addresses": "db.internal:5432\n" }, "Create");
  expect(await handedOver(page)).toContain(service.url);
  expect((await client.call("sandbox_environments", {})).environments).toMatchObject([
    { services: [{ name: "api", keys: ["DATABASE_URL"] }], connections: [{ addresses: ["db.internal:5432"] }] },
  ]);

  await go(page, "Log projects");
  await fillIn(page, "New project", { Name: "shop", "Where its pages": "https://shop.example.com" }, "Create");
  expect(await handedOver(page)).toContain((await client.call("project_list", {})).projects[0]?.writeKey);

  await go(page, "Usage");
  await fillIn(page, "Set budget", { "Credits per month": "1500" }, "Save");
  await sees(page, "of its 1,500 credits");

  await go(page, "Audit log");
  await page.getByLabel("Action").fill("budget_set");
  await press(page, "Filter");
  await press(page, "Verify");
  await sees(page, /All \d+ entries are as they were written/);
  await expect.poll(() => page.locator(".item code").allInnerTexts(), { timeout: 30_000 }).toEqual(["budget_set"]);

  const sections = await page.getByRole("navigation", { name: "Settings" }).getByRole("link").allInnerTexts();
  for (const [size, colorScheme] of [
    [sizes.desktop, "light"],
    [sizes.phone, "dark"],
  ] as const) {
    await page.setViewportSize(size.viewport);
    await page.emulateMedia({ colorScheme });
    for (const section of sections) {
      await go(page, section);
      await page.getByRole("status", { name: "Loading" }).first().waitFor({ state: "detached" });
      expect([section, ...(await faultsOf(page))]).toEqual([section]);
    }
  }
});

test("the language is the whole account's, and a viewer is offered nothing that would be refused", async () => {
  const account = await newAccount(service);
  const { id } = await account.client.call("sandbox_start", {});
  const { key } = await account.client.call("member_add", { name: "Watcher", role: "viewer" });
  const viewer = await open({ url: service.url, key }, `/boxes/${id}`);
  await sees(viewer, "Timeline");
  expect(await viewer.getByRole("main").innerText()).not.toMatch(/Stop|Changes|Terminal/);
  await viewer.goto(`${service.url}/settings/secrets`);
  await viewer.waitForURL("**/settings");

  const owner = await open(account, "/settings");
  for (const [name, code, inbox] of [
    ["日本語", "ja", "受信トレイ"],
    ["繁體中文", "zh-TW", "收件匣"],
  ] as const) {
    await press(owner, name);
    await sees(owner, inbox);
    await viewer.reload();
    await sees(viewer, inbox);
    expect(await viewer.locator("html").getAttribute("lang")).toBe(code);
  }
  await sees(await open(service), "Inbox");
});

test("a chosen theme wins over the system's, also after a reload", async () => {
  const page = await open(service, "/settings", { colorScheme: "light" });
  await press(page, "Dark");
  await page.reload();
  await sees(page, "Theme");
  expect(await page.evaluate("getComputedStyle(document.documentElement).backgroundColor")).toBe("rgb(20, 20, 22)");
});

test("an admin sets up a webhook, Slack and a schedule in the app, and resumes a paused box", async () => {
  const far = await receiver(service.client);
  const account = await newAccount(service);
  const { id } = await account.client.call("sandbox_start", {});
  await account.client.call("sandbox_snapshot", { id, name: "Shop" });
  const page = await open(account, "/settings/notifications");

  await fillIn(page, "New webhook", { Name: "<b>Deploys</b>", URL: far.url }, "Create");
  const secret = await handedOver(page);
  await press(page, "Test");
  await sees(page, "<b>Deploys</b> · The test arrived.");
  expect(far.received.map((one) => isSignedBy(secret, one))).toEqual([true]);
  await fillIn(page, "Connect", { "Signing secret": "a".repeat(32) }, "Connect");
  await sees(page, `${service.url}/v1/slack/`);
  expect(await faultsOf(page)).toEqual([]);
  await press(page, "Link my Slack user");
  await sees(page, "/sandbox link ");

  await page.goto(`${service.url}/settings/schedules`);
  await press(page, "New schedule");
  for (const [name, value] of Object.entries({
    Name: "Nightly",
    When: "0 0 29 2 *",
    Command: "echo $((6 * 7))-done",
  })) {
    await page.getByRole("textbox", { name }).fill(value);
  }
  await page.getByRole("option", { name: /Shop/ }).waitFor({ state: "attached" });
  await press(page, "Create");
  await press(page, "Run now");
  await eventually(async () => {
    expect((await account.client.call("schedule_list", {})).schedules[0]?.lastRun?.status).toBe("succeeded");
  });
  await press(page, "Runs: Nightly");
  await sees(page, "42-done");
  expect(await faultsOf(page)).toEqual([]);

  await account.client.call("sandbox_pause", { id });
  await page.goto(`${service.url}/boxes/${id}`);
  await press(page, "Resume");
  await eventually(async () => expect((await account.client.call("sandbox_status", { id })).status).toBe("ready"));
});
