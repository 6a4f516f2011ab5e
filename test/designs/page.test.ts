import { readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { Browser, Page } from "playwright-core";
import sharp from "sharp";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { VersionContent } from "../../tools/design-views.ts";
import { launchBrowser } from "../support/browser.ts";
import { connectAdapter, envFor } from "../support/mcp.ts";
import { useService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";
import { shop } from "./diagrams.ts";
import { checkout } from "./drafts.ts";

const service = useService();
const viewport = { width: 1400, height: 860 };
let browser: Browser;
let agent: Awaited<ReturnType<typeof connectAdapter>>;
beforeAll(async () => {
  [browser, agent] = await Promise.all([launchBrowser(), connectAdapter(envFor(service))]);
});
afterAll(() => Promise.all([browser.close(), agent.close()]));

type Saved = { shareUrl: string; version: number; reviewId: string };
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

async function openAsGuest({ shareUrl }: Saved, size = viewport): Promise<Page> {
  const page = await browser.newPage({ viewport: size });
  await page.goto(shareUrl);
  return page;
}

/** The middle of a part of the rightmost picture, on the screen. */
async function middleOf(page: Page, { shareUrl, version }: Saved, name: string) {
  const { boards } = (await (await fetch(`${shareUrl}/design/${version}`)).json()) as VersionContent;
  const [region, image] = [
    boards[0]?.regions.find((one) => one.name === name),
    await page.locator(".ds-crop img").last().boundingBox(),
  ];
  if (!region || !image || !boards[0]) throw new Error(`${name} is not shown`);
  const k = image.width / boards[0].width;
  return { x: image.x + (region.x + region.width / 2) * k, y: image.y + (region.y + region.height / 2) * k };
}

async function pinAndSend(page: Page, { reviewId }: Saved, at: { x: number; y: number }) {
  await button(page, "Pin").click();
  await page.mouse.click(at.x, at.y);
  await page.keyboard.type("Change this");
  await button(page, "Send report").click();
  const { fromHuman, reportId = "" } = await agent.call("sandbox_review", { reviewId, waitSec: 60 });
  await page.close();
  const { pictures } = await service.client.call("sandbox_report", { reportId });
  const picture = sharp(Buffer.from(pictures?.[0]?.data ?? "", "base64"));
  // The agent sees what was marked, and not a blank.
  expect((await picture.stats()).channels[0]?.min).toBeLessThan(100);
  return fromHuman?.find(({ anchor }) => anchor)?.anchor;
}

test("a mark on one phone of two compared versions reaches the agent with the phone's and the element's names", async () => {
  await agent.call("sandbox_draft", { ...checkout, note: "A first go" });
  const saved = await agent.call("sandbox_draft", { ...checkout, note: "One-tap pay is in a sheet" });
  const page = await openAsGuest(saved);
  await button(page, "Next screen").click();
  await button(page, "Next screen").click();
  await button(page, "Compare").click();
  await page.getByText("A first go").waitFor();
  await page.getByText("One-tap pay is in a sheet").waitFor();
  await page.locator(".ds-crop img").nth(1).waitFor();
  expect(await pinAndSend(page, saved, await middleOf(page, saved, 'toggle "Gift wrap"'))).toMatchObject({
    name: 'phone "Delivery and payment" › toggle "Gift wrap"',
    design: { version: 2, phone: "Delivery and payment", path: "boards[0].phones[1].elements[3]" },
  });
});

test("a zoomed diagram names the node under a mark, and downloads as PNG and SVG", async () => {
  const saved = await agent.call("sandbox_architecture", shop);
  const page = await openAsGuest(saved);
  const widthNow = async () => (await page.locator(".ds-crop img").boundingBox())?.width ?? 0;
  await page.locator(".ds-crop img").waitFor();
  const before = await widthNow();
  await button(page, "Zoom in").click();
  expect(await widthNow()).toBeGreaterThan(before * 1.3);
  for (const format of ["PNG", "SVG"]) {
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByLabel(`Download ${format}`).click(),
    ]);
    expect((await sharp(await readFile(await download.path())).metadata()).format).toBe(format.toLowerCase());
  }
  expect(await pinAndSend(page, saved, await middleOf(page, saved, 'node "Orders"'))).toMatchObject({
    design: { group: "Core", node: "Orders" },
  });
});

test("a schema's reference leads to its field, and a mark names the field", async () => {
  const id = { name: "id", type: "uuid", note: "The key" };
  const buyer = { name: "buyer_id", type: "uuid", note: "Who bought it", ref: "users.id", new: true };
  const between = [1, 2, 3, 4, 5, 6, 7, 8].map((n) => ({ name: `other_${n}`, columns: [id] }));
  const tables = [
    { name: "orders", label: "What was bought", columns: [id, buyer] },
    ...between,
    { name: "users", new: true, columns: [{ ...id, note: "<i>Who</i> they are" }] },
  ];
  const saved = await agent.call("sandbox_schema", { topic: "Orders", tables });
  const page = await openAsGuest(saved);
  await button(page, "users.id").click();
  expect(await page.locator(":focus").getAttribute("data-path")).toBe("tables[9].columns[0]");
  const { x = 0, y = 0 } = (await page.getByText("<i>Who</i> they are").boundingBox()) ?? {};
  expect(await pinAndSend(page, saved, { x: x + 30, y: y + 15 })).toMatchObject({
    design: { table: "users", field: "id" },
  });
});

test("on a phone, a draft opens at its first screen, with the note and the button in view", async () => {
  const page = await openAsGuest(await agent.call("sandbox_draft", checkout), { width: 390, height: 780 });
  await page.getByRole("region", { name: "Cart" }).waitFor();
  for (const control of [page.getByLabel("Note", { exact: true }), button(page, "Send report")]) {
    const { y = Infinity, height = 0 } = (await control.boundingBox()) ?? {};
    expect(y + height).toBeLessThanOrEqual(780);
  }
  await page.close();
});

test("appUrl takes a member to the newest version, and another account nowhere", async () => {
  const first = await agent.call("sandbox_architecture", { ...shop, topic: "Members" });
  const second = await agent.call("sandbox_architecture", { ...shop, topic: "Members" });
  const page = await signedInPage(browser, service);
  await page.goto(first.shareUrl);
  await page.getByRole("link", { name: "Open it" }).click();
  await page.waitForURL(second.shareUrl);
  const { key } = await service.client.call("account_create", { name: "Other" });
  const stranger = await signedInPage(browser, { url: service.url, key });
  expect((await stranger.goto(first.appUrl))?.status()).toBe(404);
  expect((await stranger.goto(`${first.shareUrl}/design/1/1.svg`))?.status()).toBe(410);
});

test("a member deletes a design, which ends its links and its agent's wait, and frees its topic", async () => {
  const plan = { topic: "Doomed", nodes: [{ id: "api", label: "API" }] };
  const first = await agent.call("sandbox_architecture", plan);
  const { appUrl, shareUrl, reviewId, designId } = await agent.call("sandbox_architecture", plan);
  const waiting = agent.call("sandbox_review", { reviewId, waitSec: 60 }).catch(String);
  const kept = () =>
    readdirSync(`${service.data}/files`, { recursive: true }).filter(
      (path) => /\.svg$/.test(`${path}`) && path.includes(designId),
    );
  expect(kept()).toHaveLength(2);
  const page = await signedInPage(browser, service);
  await page.goto(appUrl);
  await button(page, "Delete the design").click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete the design" }).click();
  await page.waitForURL(`${service.url}/`);
  expect(await waiting).toContain("There is no review");
  for (const url of [first.shareUrl, shareUrl]) expect((await fetch(`${url}/design`)).status).toBe(404);
  expect(kept()).toEqual([]);
  expect(await agent.call("sandbox_architecture", plan)).toMatchObject({ version: 1 });
  await page.close();
});
