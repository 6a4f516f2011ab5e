import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";
import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { press, sees } from "../support/browser.ts";
import { TestService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";
import { useBrowser, whoamiIn } from "./support.ts";

const browser = useBrowser();
const company = createServer();
let service: TestService;
const proofs = new Set<string>();

beforeAll(async () => {
  await once(company.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://localhost:${(company.address() as AddressInfo).port}`;
  const flags = ["--pool", "0", "--oidc-issuer", issuer, "--oidc-client-id", "1-a.apps.example.test"];
  service = await new TestService(flags, { PARALLELSANDBOX_OIDC_CLIENT_SECRET: "shared_secret+ =" }).start();
  const redirect_uris = [`${service.url}/signin/company/callback`];
  const clients = [{ client_id: "1-a.apps.example.test", client_secret: "shared_secret+ =", redirect_uris }];
  company.on("request", ({ headers }) => headers.authorization && proofs.add(atob(headers.authorization.slice(6))));
  company.on("request", new Provider(issuer, { clients }).callback());
});
afterAll(async () => {
  company.close().closeAllConnections();
  await service.close();
});

async function atCompany(page: Page, login: string): Promise<void> {
  await page.locator("[name=login]").fill(login);
  await page.locator("[name=password]").fill("any");
  await press(page, "Sign-in");
  await press(page, "Continue");
  await page.waitForURL(`${service.url}/**`);
}

async function signInAs(login: string): Promise<Page> {
  const page = await browser().newPage();
  await page.goto(`${service.url}/account`);
  await page.getByRole("link", { name: "Sign in with localhost" }).click();
  await atCompany(page, login);
  return page;
}

test("an invited person joins through the company's provider, and signs in with it from then on", async () => {
  const page = await browser().newPage();
  await page.goto((await service.client.call("member_invite", { email: "staff@example.test", role: "viewer" })).url);
  await page.getByRole("button", { name: "Join with localhost" }).click();
  await atCompany(page, "staff-1");
  const later = await signInAs("staff-1");
  expect(later.url()).toBe(`${service.url}/account`);
  expect(await whoamiIn(later)).toMatchObject({ role: "viewer", member: { email: "staff@example.test" } });

  // Google takes no escape in place of a dash, a dot or an underscore.
  expect([...proofs]).toEqual(["1-a.apps.example.test:shared_secret%2B%20%3D"]);

  const owner = await signedInPage(browser(), service);
  await owner.goto(`${service.url}/account`);
  await owner.getByRole("button", { name: "Link localhost" }).click();
  await atCompany(owner, "staff-1");
  await sees(owner, "belongs to another member");
});

test("being known to the provider is no sign-up", async () => {
  const page = await signInAs("stranger");
  await sees(page, "no team here does");
  expect((await page.request.get(`${service.url}/account`)).url()).toContain("/signin");
});

test("a visit that began elsewhere signs nobody in to this browser", async () => {
  const begun = await fetch(`${service.url}/signin/company`, { redirect: "manual" });
  const page = await browser().newPage();
  await page.goto(begun.headers.get("location") ?? "");
  await atCompany(page, "staff-1");
  await sees(page, "began in another browser");
});
