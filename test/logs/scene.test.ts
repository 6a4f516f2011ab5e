import { once } from "node:events";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { launchBrowser } from "../support/browser.ts";
import { eventually, useService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";
import { openPreview, startSite } from "./support.ts";

const service = useService();
let browser: Browser;
let id: string;
beforeAll(async () => {
  [browser, id] = await Promise.all([launchBrowser(), startSite(service, "const cart = new Map([['tea', 2]]);")]);
});
afterAll(() => browser.close());

const scene = (js: string, more = {}) => service.client.call("sandbox_scene", { id, js, ...more });
async function open(path = "/") {
  const page = await openPreview(browser, service, id, path);
  await eventually(async () => expect((await scene("0")).url).toBe(page.url()));
  return page;
}

test.each(["/", "/nonce"])("code runs in the open page under the strict CSP of %s", async (path) => {
  const page = await open(path);
  await expect(scene("eval('1')")).rejects.toThrow(/EvalError/);
  await page.fill("input", "typed by hand");
  const { result } = await scene(
    "await 0; [document.querySelector('input').value, cart, document.querySelector('h1')]",
  );
  expect(result).toEqual(["typed by hand", [["tea", 2]], "<h1>Shop</h1>"]);
  expect((await scene("document.title = 'changed'; undefined")).result).toBeNull();
  expect(await page.title()).toBe("changed");
  await page.close();
});

test("it reaches only its own box's pages, and says when none is open", async () => {
  const page = await open();
  const other = await service.box();
  await expect(scene("1", { id: other.id })).rejects.toThrow(`Nobody has a page of ${other.id} open.`);
  await page.close();
  await eventually(() => expect(scene("1")).rejects.toThrow(`Nobody has a page of ${id} open.`));
});

test("of two pages it takes the one that was used last, also after a restart of the service", async () => {
  const [first, second] = [await open("/?first"), await open("/?second")];
  await first.click("h1");
  await eventually(async () => expect((await scene("location.search")).result).toBe("?first"));
  await first.close();
  await service.kill();
  await service.start();
  await eventually(async () => expect((await scene("location.search")).result).toBe("?second"));
  await second.close();
});

test("each way to fail names its cause, and the page stays usable", async () => {
  const page = await open();
  await expect(scene("1 +")).rejects.toThrow(/^js: Unexpected token \(1:3\)/);
  await expect(scene("missing.total")).rejects.toThrow(/ReferenceError: missing is not defined/);
  await expect(scene("new Promise(() => {})", { timeoutSec: 0.2 })).rejects.toThrow(/did not answer within 0.2 s/);
  expect((await scene("'x'.repeat(199_998)")).result).toHaveLength(199_998);
  await expect(scene("'x'.repeat(199_999)")).rejects.toThrow(/over 200000 characters/);
  await expect(scene("new Promise(() => location.reload())")).rejects.toMatchObject({ code: "connection_lost" });
  await eventually(async () => expect((await scene("{ sum: 1 + 1 }")).result).toEqual({ sum: 2 }));
  await page.close();
});

test("past 50 pages the one that was used longest ago is let go, and comes back when it is used", async () => {
  const page = await signedInPage(browser, service);
  // Timers run at once, so a page that came back by itself would have done so by the next look.
  await page.addInitScript(`setTimeout = (work) => work(); sockets = [];
    WebSocket = class extends WebSocket {
      constructor(url) { super(url); sockets.push(this); this.closed = new Promise((end) => this.addEventListener("close", end)) }
    }`);
  const { webUrl = "" } = await service.client.call("sandbox_status", { id });
  await page.goto(webUrl);
  await eventually(() => scene("0"));
  const { host, port } = new URL(webUrl);
  async function another() {
    const headers = { host, "x-psbx-key": service.key };
    const socket = new WebSocket(`ws://127.0.0.1:${port}/__psbx/scene/socket`, { headers });
    onTestFinished(() => socket.terminate());
    await once(socket, "open");
  }
  await Promise.all(Array.from({ length: 49 }, another));
  expect(await page.evaluate("sockets.at(-1).readyState")).toBe(WebSocket.OPEN);
  await page.evaluate("sockets.splice(0, sockets.length - 1); 0");
  await another();
  await page.evaluate("sockets[0].closed.then(() => {})");
  expect(await page.evaluate("sockets.length")).toBe(1);
  await page.click("h1");
  await eventually(async () => expect((await scene("0", { timeoutSec: 1 })).url).toBe(page.url()));
  await page.close();
});
