import type { Browser } from "playwright-core";
import sharp from "sharp";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { launchBrowser, press } from "../support/browser.ts";
import { connectHttp } from "../support/mcp.ts";
import { eventually, useService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";
import {
  type Agent,
  ask,
  boxOf,
  coloursOf,
  expectAccessible,
  INK,
  markWith,
  panelOf,
  plainBox,
  sizes,
} from "./support.ts";

const HEADING = [0x1e, 0x3c, 0xa0];

const service = useService();
let browser: Browser;
let agent: Agent;
let id: string;

beforeAll(async () => {
  [browser, agent, { id }] = await Promise.all([launchBrowser(), connectHttp(service), plainBox(service)]);
});
afterEach(async () => {
  for (const context of browser.contexts()) await context.close();
});
afterAll(() => Promise.all([browser.close(), agent.close()]));

test("on a zoomed-out page with a strict policy, the panel has its full size and a drawing is burnt in", async () => {
  const review = await ask(agent, { id, what: "Look at the heading." });
  const page = await browser.newPage(sizes.phone);
  await page.goto(review.shareUrl);
  const panel = await panelOf(page);
  expect(await panel.evaluate("innerWidth")).toBe(390);
  expect(await page.evaluate("innerWidth")).toBe(980);
  await expectAccessible(panel, "phone-zoomed");
  await panel.getByRole("button", { name: "Draw" }).press("Enter");
  for (const key of ["Enter", "ArrowRight", "ArrowRight", "Enter"]) await panel.getByRole("application").press(key);
  await panel.getByText("Draft saved").waitFor();
  await panel.getByLabel("Note").press("Control+Enter");
  const { pictures, fromHuman, pageErrors } = await review.answer();
  expect(pageErrors, "what taking the picture could not fetch is no error of the page's").toBeUndefined();
  expect(fromHuman).toMatchObject([{ anchor: { kind: "drawing", viewport: { width: 980 } } }]);
  const has = await coloursOf(pictures[0], 390);
  expect(has(HEADING, [300, 40]), "the heading").toBe(true);
  expect(has(INK, [219, 281], 2), "the line").toBe(true);
});

test("a report outlives a lost connection, a lost answer and a reload, and arrives once", async () => {
  const review = await ask(agent, { id, what: "Go through a tunnel." });
  const page = await signedInPage(browser, service);
  await page.goto(`${review.shareUrl}?plain`);
  await page.getByLabel("Note").fill("From the train");
  await page.context().setOffline(true);
  await press(page, "Send report");
  await page.getByText("No connection").waitFor();
  await page.route("**/reports/*", async (route) => {
    await route.fetch().catch(() => {});
    await route.abort().catch(() => {});
  });
  await page.context().setOffline(false);
  const { reportId } = await review.answer();
  await page.unrouteAll({ behavior: "wait" });
  await page.reload();
  await page.getByText(/on its way to the agent|This round is over/).waitFor();
  await page.waitForFunction("!localStorage.length");
  const notes = await page.evaluate(`fetch("/v1/tools/note_list", { method: "POST", body: '{"id":"${id}"}',
    headers: { "content-type": "application/json" } }).then((answer) => answer.json())`);
  const { threads } = notes as { threads: { text: string }[] };
  expect(threads.filter(({ text }) => text === "From the train")).toMatchObject([{ reportId, signedIn: true }]);
});

test("the page's own scripts cannot read the link, the pass or the draft, and cannot send", async () => {
  const review = await ask(agent, { id, what: "Trust nothing." });
  const page = await signedInPage(browser, service);
  // Chromium's versions differ in what they deny a frame that gets no cookies. This is the most.
  await page.addInitScript(`window.heard = [];
    addEventListener("message", (event) => heard.push(event.data), true);
    if (window !== top) Object.defineProperty(window, "localStorage", { get() { throw new Error("Denied"); } });`);
  await page.goto(review.shareUrl);
  const panel = await panelOf(page);
  await page.getByLabel("Password").fill("hunter2");
  const snapshot = `import("/__psbx/review/snapshot.js").then(({ snapshot }) => snapshot()).then(decodeURIComponent)`;
  expect(await page.evaluate(snapshot)).toMatch(/^(?!.*hunter2).*Password/s);
  await panel.getByLabel("Note").fill("My own words");
  await markWith(page, panel, "Pin", [[100, 80]]);
  await panel.getByText("Draft saved").waitFor();
  const learnt = await page.evaluate<string>(`(async () => {
    const frame = document.querySelector("iframe");
    for (const kind of ["send", "submit", "done"]) frame.contentWindow.postMessage({ kind, id: 1, text: "Ship it" }, "*");
    const tries = await Promise.allSettled([
      (async () => frame.contentWindow.location.href)(),
      ...["manual", "follow"].map((redirect) => fetch(frame.src, { redirect }).then((answer) => [answer.url, ...answer.headers])),
      ...heard.map(({ piece }) => piece?.text()),
    ]);
    return JSON.stringify([tries.map(({ value, reason }) => value ?? String(reason)), heard, document.cookie, document.referrer,
      document.documentElement.outerHTML, performance.getEntries().map(({ name }) => name), { ...localStorage }]);
  })()`);
  expect(learnt).toContain('"kind":"put"');
  const secrets = [review.shareUrl.split("/").pop(), new URL(panel.url()).hash.split(".").pop(), "My own words"];
  for (const secret of secrets) expect(learnt).not.toContain(secret);
  expect(await agent.call("sandbox_review", { reviewId: review.reviewId, waitSec: 0 })).toMatchObject({
    outcome: "timed_out",
  });
  await press(panel, "All done");
  expect(await review.answer()).toMatchObject({
    outcome: "done",
    fromHuman: [{ text: "My own words", signedIn: true }, {}],
  });
});

test.each([
  ["does not load", "zh-TW", "desktop", { port: 8009 }, "留言", "送出回報"],
  ["is not HTML", "ja", "phone", { path: "/data" }, "メモ", "レポートを送信"],
] as const)("a page that %s can still be answered, in %s on a %s", async (_, language, size, place, note, send) => {
  const member = await signedInPage(browser, service);
  const setLanguage = (chosen: string) =>
    member.request.post(`${service.url}/v1/tools/language_set`, {
      data: { language: chosen },
      headers: { origin: service.url },
      failOnStatusCode: true,
    });
  await setLanguage(language);
  const review = await ask(agent, { id, what: "Try the checkout.", ...place });
  const page = await browser.newPage(sizes[size]);
  await page.goto(review.shareUrl).finally(() => setLanguage("en"));
  await page.getByLabel(note).fill("It is down");
  await expectAccessible(page.mainFrame(), `${size}-down`);
  await press(page, send);
  expect((await review.answer()).fromHuman).toMatchObject([{ text: "It is down", signedIn: false }]);
});

test("a member revokes the link from the panel, and a guest is then told so", async () => {
  const review = await ask(agent, { id, what: "Keep it in the team." });
  const page = await signedInPage(browser, service, sizes.desktop);
  await page.goto(review.shareUrl);
  const opening = page.context().waitForEvent("page");
  await (await panelOf(page)).getByRole("link", { name: "Share" }).click();
  const share = await opening;
  await share.getByText(review.shareUrl).waitFor();
  await expectAccessible(share.mainFrame(), "share");
  await press(share, "Revoke the link");
  await share.getByText("lets no guest in").waitFor();
  const guest = await browser.newPage(sizes.phone);
  await guest.goto(review.shareUrl);
  await guest.getByText("This link is no longer open").waitFor();
  await expectAccessible(guest.mainFrame(), "phone-revoked");
});

test("a viewer may look, but gets no way to answer", async () => {
  const review = await ask(agent, { id, what: "Only look." });
  const { key } = await service.client.call("member_add", { name: "Onlooker", role: "viewer" });
  const page = await signedInPage(browser, { url: service.url, key });
  await page.goto(`${review.shareUrl}?plain`);
  await page.getByText("you may look, but not answer").waitFor();
  const sending = `fetch("${review.shareUrl}/reports/rpt_${"d".repeat(20)}", { method: "PUT" }).then(({ status }) => status)`;
  expect(await page.evaluate(sending)).toBe(403);
});

test.each(["desktop", "phone"] as const)("a guest circles on a box's live screen, on a %s", async (size) => {
  await agent.call("sandbox_act", { id, actions: [{ action: "goto", url: "http://localhost:8000/" }] });
  const review = await ask(agent, { id, open: "box", what: `Look at the screen, on your ${size}.` });
  const page = await browser.newPage(sizes[size]);
  await page.goto(review.shareUrl);
  const canvas = page.locator("main canvas");
  const pixel = `[...document.querySelector("main canvas").getContext("2d").getImageData(900, 190, 1, 1).data]`;
  await canvas.waitFor();
  await eventually(async () => expect(await page.evaluate(pixel)).toEqual([...HEADING, 255]));
  const { x, y, width } = await boxOf(canvas);
  const scale = width / 1280;
  await markWith(page, page.mainFrame(), "Circle", [
    [x + 400 * scale, y + 400 * scale],
    [x + 800 * scale, y + 600 * scale],
  ]);
  await page.getByText("Draft saved").waitFor();
  await expectAccessible(page.mainFrame(), `${size}-box`);
  await press(page, "Send report");
  const { pictures, fromHuman } = await review.answer();
  expect(fromHuman).toMatchObject([
    { anchor: { kind: "circle", area: { x: expect.closeTo(400, -1), y: expect.closeTo(400, -1) } } },
  ]);
  expect((await sharp(Buffer.from(pictures[0]?.data ?? "", "base64")).metadata()).width).toBe(1280);
  const has = await coloursOf(pictures[0], 1280);
  expect([has(HEADING, [900, 190]), has(INK, [600, 608], 12)]).toEqual([true, true]);
});
