import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { Client } from "../../sdk/client.ts";
import { violationsIn } from "../support/axe.ts";
import { type BrowserProgram, launchBrowser } from "../support/browser.ts";
import { signedInPage } from "../support/signin.ts";

export const sizes = {
  desktop: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true },
} satisfies Record<string, BrowserContextOptions>;

type Endpoint = { url: string; key: string };

/** Gives a way to open signed-in pages. A script error, or anything that the security policy blocks, fails the test. */
export function usePeople(program?: BrowserProgram) {
  let browser: Browser;
  const problems: string[] = [];
  beforeAll(async () => {
    browser = await launchBrowser([], program);
  });
  afterEach(async () => {
    for (const context of browser.contexts()) await context.close();
    expect(problems.splice(0)).toEqual([]);
  });
  afterAll(() => browser.close());
  return async (endpoint: Endpoint, path = "/", options?: BrowserContextOptions): Promise<Page> => {
    const page = await signedInPage(browser, endpoint, options);
    page.on("pageerror", ({ message }) => problems.push(message));
    page.on("console", (line) => /Content.Security.Policy/.test(line.text()) && problems.push(line.text()));
    await page.goto(endpoint.url + path);
    return page;
  };
}

export const clientOf = (endpoint: Endpoint) => new Client(async () => endpoint);

export const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).last().click();

/** What axe finds, and whether the page is wider than its screen. */
export async function faultsOf(page: Page): Promise<string[]> {
  const violations = await violationsIn(page);
  const isTooWide = await page.evaluate(`document.documentElement.scrollWidth > ${page.viewportSize()?.width}`);
  return isTooWide ? [...violations, "it scrolls sideways"] : violations;
}
