import { fileURLToPath } from "node:url";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { uploadModules, VITE } from "../previews/support.ts";
import { launchBrowser, press } from "../support/browser.ts";
import { connectHttp } from "../support/mcp.ts";
import { needNpmPackages } from "../support/programs.ts";
import { eventually, run, useService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";
import {
  type Agent,
  around,
  ask,
  boxOf,
  coloursOf,
  expectAccessible,
  INK,
  markWith,
  panelOf,
  png,
  sizes,
  withPictures,
} from "./support.ts";

const [SIGNED_IN_GREEN, PAY_BLUE] = [
  [0x14, 0x64, 0x3c],
  [0x1e, 0x3c, 0xa0],
];

const service = useService();
let browser: Browser;
let agent: Agent;
let id: string;

beforeAll(async () => {
  const media = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"];
  browser = await launchBrowser([...media, "--test-third-party-cookie-phaseout"]);
  agent = await connectHttp(service);
  const box = await service.box({ services: [{ name: "web", port: 5173, web: true }] });
  id = box.id;
  const shop = fileURLToPath(new URL("shop", import.meta.url));
  await uploadModules(service, id, await needNpmPackages(VITE), ".");
  const tar = await run("tar", ["-cz", "-C", shop, "."], { encoding: "buffer" });
  const headers = { authorization: `Bearer ${service.key}` };
  await fetch(`${service.url}/v1/boxes/${id}/sync?dest=.`, { method: "POST", headers, body: tar.stdout });
  await box.exec("node node_modules/vite/bin/vite.js --port 5173", { readyPort: 5173, timeoutSec: 120 });
});
afterAll(() => Promise.all([browser.close(), agent.close()]));

async function openCart(page: Page, shareUrl: string) {
  onTestFinished(() => page.context().close());
  await page.goto(shareUrl);
  await page.getByLabel("Name").fill("Ada");
  await press(page, "Sign in");
  await page.getByText("Hello, Ada").waitFor();
  await page.evaluate("scrollTo(0, 520)");
  return panelOf(page);
}

/** Chromium's own recognition needs its maker's servers. This one hears what the test tells it. */
const RECOGNISER = `window.SpeechRecognition = class {
  start() { window.hear = (transcript) => this.onresult({ results: [[{ transcript }]] }); }
  abort() {}
}`;

describe.each(["desktop", "phone"] as const)("on a %s", (size) => {
  const { width } = sizes[size].viewport;

  test("a member circles and pins on an app that they signed in to, and the agent gets what they saw", async () => {
    const review = await ask(agent, { id, what: "Check the cart: is the total right, and can you pay?" });
    const page = await signedInPage(browser, service, sizes[size]);
    let panel = await openCart(page, review.shareUrl);
    await expectAccessible(panel, `${size}-empty`);
    await press(page, "Pay now");

    const [total, pay] = [await boxOf(page.locator("#total")), await boxOf(page.locator("#pay"))];
    await markWith(page, panel, "Circle", around(total));
    await panel.getByLabel("Comment on mark 1").fill("12 + 9 is 21");
    await markWith(page, panel, "Pin", [pay.middle]);
    await panel.getByLabel("Comment on mark 2").fill("Nothing happens");
    await panel.locator("image[href]").nth(1).waitFor();
    await expectAccessible(panel, `${size}-marked`);
    await panel
      .locator("[type=file]")
      .setInputFiles({ name: "a.png", mimeType: "image/png", buffer: await png("blue") });
    await panel.getByText("Attached picture").waitFor();
    await panel.getByLabel("Note").fill("合計が違います <b>");
    await panel.getByText("Draft saved").waitFor();

    await page.reload();
    panel = await panelOf(page);
    const answer = review.answer();
    await press(panel, "Send report");
    const { outcome, reportId = "", fromHuman, images, pictures, pageErrors } = await answer;
    await panel.getByText("on its way to the agent").waitFor();
    await expectAccessible(panel, `${size}-sent`);

    const seen = { url: page.url(), viewport: { width, scrollY: 520 } };
    expect(outcome).toBe("report");
    expect(fromHuman).toMatchObject([
      { text: "合計が違います <b>", signedIn: true },
      { text: "12 + 9 is 21", anchor: { mark: 1, kind: "circle", selector: "#total", text: "$129.00", ...seen } },
      { text: "Nothing happens", anchor: { mark: 2, kind: "pin", selector: "#pay", text: "Pay now", ...seen } },
      { anchor: { kind: "picture" } },
    ]);
    expect(pageErrors?.map(({ msg }) => msg)).toContain("RangeError: The card was not charged");
    expect(images).toMatchObject([{ kind: "marked", marks: [1, 2] }, { kind: "attached" }]);
    const has = await coloursOf(pictures[0], width);
    expect(has(SIGNED_IN_GREEN, [width / 2, 8]), "the sticky header, as signed in").toBe(true);
    expect(has(PAY_BLUE, [pay.x + 8, pay.middle[1]]), "the button, where it was scrolled to").toBe(true);
    expect(has(INK, pay.middle, 2), "the pin").toBe(true);
    expect(has(INK, [total.middle[0], total.y + total.height + 13], 5), "the circle").toBe(true);

    const again = await withPictures(agent, "sandbox_report", { reportId });
    expect(again).toMatchObject({ signedIn: true, fromHuman, pictures });
    expect((await fetch(again.images?.[0]?.url ?? "")).headers.get("content-type")).toBe("image/png");
    await page.reload();
    await page.getByText("Hello, Ada").waitFor();
    expect(page.frames()).toHaveLength(1);
    await page.goto(`${service.url}/boxes/${id}`);
    await page.locator(".entry-media img").first().waitFor();
  });

  test("a guest records with a microphone, corrects the words, and the agent gets them tied to a mark", async () => {
    const review = await ask(agent, { id, what: "Talk me through the cart." });
    const page = await browser.newPage({ ...sizes[size], colorScheme: "dark" });
    await page.addInitScript(RECOGNISER);
    await page.addInitScript(
      `snapshots = 0; addEventListener("message", ({ data }) => data.kind === "capture" && snapshots++, true)`,
    );
    let panel = await openCart(page, review.shareUrl);
    await press(panel, "Record");
    await panel.getByLabel("Write down what I say").check();
    await expectAccessible(panel, `${size}-choices`);
    expect(await panel.getByRole("button", { name: "Screen and voice" }).count()).toBe(size === "desktop" ? 1 : 0);
    await press(panel, size === "desktop" ? "Screen and voice" : "Voice and snapshots");
    await panel.getByRole("button", { name: "Stop", exact: true }).waitFor();
    await panel.evaluate("hear('this button is two small')");
    const pay = await boxOf(page.locator("#pay"));
    await markWith(page, panel, "Pin", [pay.middle]);
    await panel.locator("image[href]").waitFor();
    await expectAccessible(panel, `${size}-recording`);
    await panel.getByText(/^0:(?!0[01])\d\d$/).waitFor();
    if (size === "desktop") await press(panel, "Stop");
    else {
      // Snapshots are taken one after another, so the second to begin follows one that has the pin.
      await page.evaluate("snapshots = 0");
      await page.waitForFunction("snapshots >= 2");
      await panel.getByText("Draft saved").waitFor();
      // A reload cuts the recording off, and must keep what there is of it.
      panel = await page.reload().then(() => panelOf(page));
    }
    await eventually(async () =>
      expect(await panel.evaluate("document.querySelector('audio').readyState")).toBeGreaterThan(0),
    );
    await panel.getByLabel(/^Said at/).fill("this button is too small");
    await expectAccessible(panel, `${size}-recorded`);
    await press(panel, "Send report");

    const { reportId = "", fromHuman, recordings: [recording] = [], transcripts } = await review.answer();
    const { recordingId, durationSec = 0, url = "", audioUrl = "" } = recording ?? {};
    expect(recording?.kind).toBe(size === "desktop" ? "screen" : "voice");
    expect(fromHuman).toMatchObject([
      { author: "Guest", signedIn: false, anchor: { selector: "#pay", recordingId } },
      { text: "this button is too small" },
    ]);
    expect(transcripts).toMatchObject([
      { source: "browser", segments: [{ text: "this button is too small", marks: [1] }] },
    ]);
    expect((await fetch(url)).headers.get("content-type")).toBe(size === "desktop" ? "video/webm" : "audio/webm");
    const sound = [...new Uint8Array(await (await fetch(audioUrl)).arrayBuffer())];
    const decoding = `new AudioContext().decodeAudioData(new Uint8Array([${sound}]).buffer)`;
    expect(await panel.evaluate(`${decoding}.then((all) => all.getChannelData(0).some((one) => one > 0.01))`)).toBe(
      true,
    );

    const last = await withPictures(agent, "sandbox_report", { reportId, recordingId, at: durationSec });
    expect(last.pictures).toHaveLength(1);
    if (size === "phone") expect((await coloursOf(last.pictures[0], width))(INK, pay.middle, 2)).toBe(true);
    await expect(agent.call("sandbox_report", { reportId, at: durationSec + 9 })).rejects.toThrow(/lasts/);
  });
});

test("a modal dialog of the page can be pinned by keyboard alone", async () => {
  const review = await ask(agent, { id, what: "Read the terms." });
  const page = await browser.newPage({ viewport: { width: 1280, height: 864 } });
  await openCart(page, review.shareUrl);
  await press(page, "Terms");
  const panel = await panelOf(page);
  await panel.getByRole("button", { name: "Pin" }).press("Enter");
  await panel.getByRole("application").waitFor();
  for (let step = 0; step < 6; step++) await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await panel.getByLabel("Comment on mark 1").waitFor();
  await page.keyboard.type("Too harsh");
  await page.keyboard.press("Control+Enter");
  expect((await review.answer()).fromHuman).toMatchObject([{ text: "Too harsh", anchor: { selector: "#rule" } }]);
});
