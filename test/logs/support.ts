import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { Browser } from "playwright-core";
import type { TestService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";

export const ORIGIN = "https://shop.test";
let projects = 0;

export const post = (service: TestService, path: string, body: string | FormData, key = service.key) =>
  fetch(service.url + path, { method: "POST", headers: { authorization: `Bearer ${key}` }, body });

/** A log project, made as the docs say, with short ways to write to it. */
export async function newProject(service: TestService, origins = [ORIGIN]) {
  const name = `shop-${++projects}`;
  const { project, writeKey } = await (await post(service, "/v1/projects", JSON.stringify({ name, origins }))).json();
  const send = (body: string, headers: Record<string, string> = { origin: ORIGIN }) =>
    fetch(`${service.url}/v1/logs?key=${writeKey}`, { method: "POST", headers, body });
  return {
    id: project.id as string,
    name,
    writeKey: writeKey as string,
    send,
    async log(...rows: object[]) {
      const response = await send(JSON.stringify({ rows }));
      const answer = await response.text();
      if (!response.ok) throw new Error(answer);
    },
    upload(release: string, maps: Record<string, string | Buffer>) {
      const form = new FormData();
      for (const [path, map] of Object.entries(maps)) form.append(path, new Blob([map]), "map");
      form.append("release", release);
      return post(service, `/v1/projects/${project.id}/sourcemaps`, form);
    },
  };
}

export async function serveLocally(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  return { url: `http://localhost:${port}`, close: () => server.close().closeAllConnections() };
}

/** A shop whose button throws at src/cart.ts, line 4 plus `linesAbove`. */
export const shopFiles = (linesAbove = 0) => ({
  "index.html":
    '<!doctype html><link rel="icon" href="data:,"><button>Pay</button><script type="module" src="/src/main.ts"></script>',
  "src/main.ts": `import { total } from "./cart.ts";
document.querySelector("button")!.onclick = () => { document.title = String(total([])); };
document.title = "ready";
`,
  "src/cart.ts": `${'console.debug("padding");\n'.repeat(linesAbove)}interface Item { price: number }

export function total(items: Item[]): number {
  if (!items.length) throw new RangeError("The cart is empty");
  return items.reduce((sum, item) => sum + item.price, 0);
}
`,
});

export const read = (...path: string[]) => readFileSync(join(...path), "utf8");

/** A map that sends all of a script's first line to one line of `source`. */
export const mapTo = (source: string, line: 1 | 2 = 1) =>
  JSON.stringify({ version: 3, sources: [source], names: [], mappings: line === 1 ? "AAAA" : "AACA" });

/** A box that serves one page with this script, under a CSP by address at `/` and by nonce at `/nonce`. */
export async function startSite(service: TestService, script: string): Promise<string> {
  const box = await service.box({ services: [{ name: "web", port: 3000, web: true }] });
  const server = `require("http").createServer(({ url }, response) => {
    if (url === "/app.js") return response.setHeader("Content-Type", "text/javascript").end(${JSON.stringify(script)});
    const scripts = url === "/nonce" ? "'nonce-abc' 'strict-dynamic'; require-trusted-types-for 'script'" : "'self'";
    response.writeHead(200, { "Content-Type": "text/html", "Content-Security-Policy": "default-src 'none'; script-src " + scripts });
    response.end('<!doctype html><script nonce="abc" src="/app.js"></script><h1>Shop</h1><input>');
  }).listen(3000)`;
  await box.exec("cat > server.cjs", { stdin: server });
  await box.exec("node server.cjs", { readyPort: 3000 });
  return box.id;
}

/** A box's first web service, as a person who has signed in opens it. */
export async function openPreview(browser: Browser, service: TestService, id: string, path = "/") {
  const { webUrl } = await service.client.call("sandbox_status", { id });
  const page = await signedInPage(browser, service);
  await page.goto(new URL(path, webUrl).href);
  return page;
}
