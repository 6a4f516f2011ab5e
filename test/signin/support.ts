import { once } from "node:events";
import { createServer, type RequestListener, request } from "node:http";
import type { AddressInfo } from "node:net";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, beforeEach, onTestFinished } from "vitest";
import { inDatabase } from "../operating/support.ts";
import { launchBrowser, press } from "../support/browser.ts";

export const PASSWORD = "correct horse battery";

/** One browser for the tests of a file. What a test opens is closed after it, since an open app keeps working. */
export function useBrowser(): () => Browser {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  beforeEach(() => {
    const shared = browser.contexts();
    return () => Promise.all(browser.contexts().map((context) => shared.includes(context) || context.close()));
  });
  afterAll(() => browser.close());
  return () => browser;
}

/** A server on loopback, for as long as the test lasts. */
export async function serveForTest(listener: RequestListener): Promise<number> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

/** A proxy that adds these headers. */
export const proxyTo =
  (target: () => string, added: Record<string, string>): RequestListener =>
  (incoming, outgoing) => {
    const options = { method: incoming.method, headers: { ...incoming.headers, ...added } };
    const forwarded = request(target() + incoming.url, options, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    incoming.pipe(forwarded).on("error", () => outgoing.destroy());
  };

/** Stands in for the passing of hours and days. */
export const ageRecords = ({ data }: { data: string }, update: string) =>
  inDatabase(data, (db) => void db.exec(update));

export const byName = (url: string) => url.replace("127.0.0.1", "localhost");

export async function signInWith(page: Page, email: string, password: string): Promise<void> {
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill(password);
  await press(page, "Sign in");
}

/** Asks as the app will: from the page, with its cookie. */
export const whoamiIn = (page: Page) =>
  page.evaluate(async () => (await fetch("/v1/tools/whoami", { method: "POST" })).json() as Promise<object>);
