import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Browser } from "playwright-core";
import { build } from "vite";
import { afterAll, beforeAll, expect, test } from "vitest";
import { write } from "../files/support.ts";
import { launchBrowser } from "../support/browser.ts";
import { eventually, root, run, scratchDir, useService } from "../support/service.ts";
import { newProject, read, serveLocally, shopFiles } from "./support.ts";

const service = useService();
const app = scratchDir("shop");
let browser: Browser;
let site: Awaited<ReturnType<typeof serveLocally>>;

beforeAll(async () => {
  browser = await launchBrowser();
  mkdirSync(join(app, "node_modules"));
  symlinkSync(root, join(app, "node_modules/parallelsandbox-mcp"));
  site = await serveLocally(({ url = "" }, response) => {
    const file = join(app, "dist", url === "/" ? "index.html" : url);
    if (url === "/blank") response.setHeader("Content-Type", "text/html").end('<link rel="icon" href="data:,">');
    else if (!existsSync(file)) response.writeHead(500).end();
    else response.setHeader("Content-Type", url === "/" ? "text/html" : "text/javascript").end(readFileSync(file));
  });
});
afterAll(async () => {
  await browser.close();
  site.close();
  rmSync(app, { recursive: true });
});

/** A page of another site that has the SDK from the service, as `log`. */
async function pageWithSdk() {
  const project = await newProject(service, [site.url]);
  const page = await browser.newPage();
  await page.goto(`${site.url}/blank`);
  const options = JSON.stringify({ writeKey: project.writeKey, endpoint: `${service.url}/`, release: "r1" });
  await page.evaluate(`import("${service.url}/v1/log-sdk.js").then((sdk) => { window.log = sdk.init(${options}) })`);
  const rows = async () =>
    (await service.client.call("logs_search", { project: project.id, limit: 1000 })).rows.reverse();
  return { page, rows };
}

test("the SDK is under 3 KB gzipped", async () => {
  const served = Buffer.from(await (await fetch(`${service.url}/v1/log-sdk.js`)).arrayBuffer());
  expect(served.toString()).toBe(read(root, "dist/browser/log-sdk.js"));
  expect(gzipSync(served).length).toBeLessThan(3000);
});

test("an error in a minified Vite build is found at its original file and line", async () => {
  const project = await newProject(service, ["http://localhost:*"]);
  const files = shopFiles();
  const start = `import { init } from "parallelsandbox-mcp/log";
init({ writeKey: "${project.writeKey}", endpoint: "${service.url}", release: "1.4.0" });
// @ts-expect-error The package's types must be found, or anything would pass.
export const wrong = () => init({ writeKey: 5 });\n`;
  write(app, { ...files, "src/main.ts": start + files["src/main.ts"] });
  const strict = ["--noEmit", "--strict", "--allowImportingTsExtensions", "--module", "preserve", "src/main.ts"];
  await run(join(root, "node_modules/.bin/tsc"), strict, { cwd: app });
  await build({ root: app, logLevel: "silent", build: { sourcemap: "hidden" } });

  const page = await browser.newPage();
  await page.goto(site.url);
  await page.click("button", { clickCount: 2 });
  const errors = async () => (await service.client.call("logs_errors", { project: project.name })).rows;
  await eventually(async () =>
    expect(await errors()).toMatchObject([{ count: 2, stack: expect.stringMatching(/index-.*\.js:\d:\d{3}/) }]),
  );

  const map = readdirSync(join(app, "dist/assets")).find((name) => name.endsWith(".map"));
  await project.upload("1.4.0", { [`/assets/${map}`]: read(app, `dist/assets/${map}`) });
  const [error] = await errors();
  expect(error).toMatchObject({ msg: "RangeError: The cart is empty", release: "1.4.0", name: "uncaught" });
  expect(error?.stackResolved).toMatch(/^RangeError: .*\n.*[ (]src\/cart\.ts:4:\d+/);
});

test("the console, rejections and failed requests arrive, without the tokens in their URLs", async () => {
  const { page, rows } = await pageWithSdk();
  await page.evaluate(`(async () => {
    history.pushState(null, "", "?token=hush#hush");
    const loop = { big: 1n, seen: new Set([1]) }; loop.self = loop;
    console.log("%c%s has %d", "color: red", "cart", 2, loop, document.body);
    console.warn({ get broken() { throw new Error("no") } });
    log.setUser(7);
    log.info("paid", { name: "checkout", total: 3 });
    log.error("declined", { cause: new Error("card") });
    await fetch("/api?token=hush", { method: "post" });
    await fetch("/blank", { signal: AbortSignal.abort() }).catch(() => {});
    await fetch("ftp://localhost/").catch(() => {});
    await new Promise((onloadend) => { const xhr = Object.assign(new XMLHttpRequest(), { onloadend }); xhr.open("GET", "/old"); xhr.send() });
    await new Promise((onerror) => document.body.append(Object.assign(new Image(), { onerror, src: "/logo.png" })));
    await new Promise((resolve) => {
      onunhandledrejection = resolve;
      document.head.append(Object.assign(document.createElement("script"), { text: "Promise.reject(new TypeError('late'))" }));
    });
    await log.flush();
  })()`);
  const found = await rows();
  expect(found.map(({ level, name, msg }) => [level, name, msg])).toEqual([
    ["info", "console", 'cart has 2 {"big":"1","seen":[1],"self":"[circular]"} "<body>"'],
    ["warn", "console", "[unreadable]"],
    ["info", "checkout", "paid"],
    ["error", undefined, "declined"],
    ["error", "request", "POST /api 500"],
    ["error", "request", "GET ftp://localhost/ failed"],
    ["error", "request", "GET /old 500"],
    ["error", "request", `GET ${site.url}/logo.png failed to load`],
    ["error", "rejection", "TypeError: late"],
  ]);
  expect(found[2]).toMatchObject({ user: "7", release: "r1", data: '{"name":"checkout","total":3}' });
  expect(found[3]?.stack).toContain("Error: card");
  expect(JSON.stringify(found)).not.toContain("hush");
});

test("rows outlast a spell offline and the end of the page, and a flood is counted", async () => {
  const { page, rows } = await pageWithSdk();
  await page.context().setOffline(true);
  await page.evaluate("for (let i = 0; i < 2500; i++) log.info(i); log.error('kept'); log.flush()");
  expect(await rows()).toEqual([]);
  await page.context().setOffline(false);
  const last = async () => (await rows()).slice(-3).map(({ msg }) => msg);
  await eventually(async () => expect(await last()).toEqual(["1999", "kept", "The page dropped 500 rows."]));
  await page.evaluate("log.info('last words'); location.href = '/blank'");
  await eventually(async () => expect(await last()).toContain("last words"));
});
