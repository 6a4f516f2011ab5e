import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { loopbackOnly } from "../network/support.ts";
import { launchBrowser } from "../support/browser.ts";
import { TestService, useService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";
import { app, boxWith, get, launchWithDomain, type WebBox } from "./support.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await launchWithDomain();
});
afterAll(() => browser.close());

const fetchIn = (page: Page, url: string, init = {}) =>
  page.evaluate(
    `fetch(${JSON.stringify(url)}, ${JSON.stringify(init)}).then((answer) => answer.text(), () => "refused")`,
  ) as Promise<string>;

/** By the setter of a fresh frame, which no added script has changed. */
const plant = (page: Page, cookies: string[]) =>
  page.evaluate(`{
    const { Document } = document.body.appendChild(document.createElement("iframe")).contentWindow;
    const { set } = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");
    for (const cookie of ${JSON.stringify(cookies)}) set.call(document, cookie);
  }`);

test("a preview under the app's own host name can neither read, use nor replace the app's sign-in", async () => {
  const origin = "http://app.localhost";
  const service = await new TestService(["--public-url", origin], loopbackOnly).start();
  onTestFinished(service.close);
  const own = await launchBrowser([
    `--host-resolver-rules=MAP *.localhost ${new URL(service.url).host}, MAP * ~NOTFOUND`,
  ]);
  onTestFinished(() => own.close());
  const { member } = await service.client.call("whoami", {});
  const [{ url }, other] = await Promise.all([
    boxWith(service, [app("web", 3000)]),
    service.client.call("member_add", { name: "Other", role: "viewer" }),
  ]);
  const signIn = async (memberId?: string) => {
    const page = await own.newPage();
    await page.goto((await service.client.call("signin_link", { memberId })).url);
    await page.waitForURL(`${origin}/`);
    return page;
  };
  const [page, theirs] = await Promise.all([signIn(), signIn(other.id)]);
  const session = (await theirs.context().cookies()).find(({ name }) => name.includes("psbx_session"));
  expect(session).toBeDefined();

  await page.goto(url);
  expect(`${await page.evaluate("document.cookie")} ${await fetchIn(page, "/echo")}`).not.toContain("psbx_");
  const post = { method: "POST", body: "{}", credentials: "include" };
  expect(await fetchIn(page, `${origin}/v1/tools/whoami`, post)).toBe("refused");
  const [blind] = await Promise.all([
    page.waitForResponse(/sandbox_start/),
    fetchIn(page, `${origin}/v1/tools/sandbox_start`, { ...post, mode: "no-cors" }),
  ]);
  expect(blind.status()).toBe(403);

  // The longer path would put any of these before the real one.
  const rest = `${session?.name}=${session?.value}; Domain=app.localhost; Path=/v1; Secure`;
  const spellings = [rest, `=${rest}`, `\u2000${rest}`, `x=1, ${rest}`, rest.replace("__Host-", "")];
  await plant(page, ["planted=1; Domain=app.localhost", ...spellings]);
  await page.goto(`${origin}/healthz`);
  expect(await page.evaluate("document.cookie")).toBe("planted=1");
  const json = { ...post, headers: { "content-type": "application/json" } };
  expect(JSON.parse(await fetchIn(page, "/v1/tools/whoami", json))).toMatchObject({ member: { id: member.id } });
});

// Under a domain all boxes are one site, and over plain HTTP the browser sends no Sec-Fetch headers.
describe.each([
  ["localhost", []],
  ["a domain", ["--preview-domain", "previews.test"]],
  ["one site that counts as secure", ["--preview-domain", "previews.localhost"]],
])("under %s", (_name, flags) => {
  const service = useService(flags, loopbackOnly);
  let box: WebBox;
  let other: WebBox;
  let page: Page;
  beforeAll(async () => {
    [box, other] = await Promise.all([
      boxWith(service, [app("web", 3000), app("api", 4000)]),
      boxWith(service, [app("web", 3000)]),
    ]);
    page = await signedInPage(browser, service);
  });

  test("one sign-in lets a front end call its API, with no word of credentials or CORS", async () => {
    await page.goto(`${box.url}/?a=1#part`);
    expect([page.url(), await page.title()]).toEqual([`${box.url}/?a=1#part`, "App"]);
    const api = box.urlOf("api");
    const init = {
      method: "PUT",
      body: "{}",
      headers: { authorization: "Bearer own", "content-type": "application/json" },
    };
    const seen = await fetchIn(page, `${api}/echo`, init);
    expect(JSON.parse(seen)).toMatchObject({ method: "PUT", port: "4000", headers: { authorization: "Bearer own" } });
    expect(seen).not.toContain("psbx_");
    const others = await page.evaluate(`Promise.all([
      new Promise((resolve) => {
        const request = new XMLHttpRequest();
        request.open("GET", "${api}/echo");
        Object.assign(request, { withCredentials: false, onloadend: () => resolve(request.status) }).send();
      }),
      new Promise((resolve) => {
        Object.assign(new WebSocket("${api.replace("http", "ws")}"), { onmessage: ({ data }) => resolve(data), onerror: resolve });
      }),
    ])`);
    expect(others).toEqual([200, "hello"]);
  });

  test("another box's page cannot use the person's sign-in, and gets none of this box's cookies", async () => {
    const domain = new URL(box.url).hostname.replace(/^[^.]*\./, "");
    await page.goto(box.url);
    await fetchIn(page, `/answer?set-cookie=${encodeURIComponent(`mine=1; Domain=${domain}`)}`);
    await page.evaluate(`document.cookie = "scripted=1; domain=.${domain}";
      window.cookieStore?.set({ name: "stored", value: "1", domain: "${domain}" })`);
    expect(await fetchIn(page, "/echo")).toMatch(/mine=1.*scripted=1/);
    await page.goto(other.url);
    expect(await fetchIn(page, "/echo")).not.toMatch(/(mine|scripted|stored)=1/);
    expect(await fetchIn(page, `${box.url}/echo`, { credentials: "include" })).toBe("refused");
    const tries = [
      `fetch("${box.url}/echo?1", { method: "POST", mode: "no-cors", credentials: "include", referrerPolicy: "no-referrer" })`,
      `document.body.innerHTML = '<form method="post" action="${box.url}/echo?4"></form>'; document.forms[0].submit()`,
    ];
    for (const attempt of tries) {
      const [answer] = await Promise.all([
        page.waitForResponse(/echo\?/),
        page.evaluate(`void (() => { ${attempt} })()`),
      ]);
      expect(answer.status()).toBe(403);
    }
  });

  test("a ticket works once, a cookie on one host, and neither after the member is removed", async () => {
    const member = await service.client.call("member_add", { name: "Teammate", role: "viewer" });
    const theirs = await signedInPage(browser, { url: service.url, key: member.key ?? "" });
    const [ticket] = await Promise.all([theirs.waitForRequest(/ticket=/), theirs.goto(box.url)]);
    expect((await get(ticket.url())).status).toBe(410);
    const [cookie] = await theirs.context().cookies(box.url);
    expect(cookie).toMatchObject({ domain: new URL(box.url).hostname, httpOnly: true });
    const headers = { cookie: `psbx_preview=planted.x; ${cookie?.name}=${cookie?.value}` };
    expect((await get(box.url, { headers })).status).toBe(200);
    expect((await get(box.url, { headers: { ...headers, referer: `${other.url}/` } })).status).toBe(403);
    expect((await get(other.url, { headers })).status).toBe(401);
    await service.client.call("member_remove", { id: member.id });
    expect((await get(box.url, { headers })).status).toBe(401);
    await theirs.reload();
    expect(theirs.url()).toContain(`${service.url}/signin?next=`);
  });

  if (flags.length) return;

  test("more services than a browser follows redirects, declared after the sign-in, are covered at the next load", async () => {
    await page.goto(other.url);
    for (let index = 0; index < 22; index++) {
      await service.client.call("sandbox_wire", { id: other.id, service: `s${index}`, port: 3000, web: true });
    }
    await page.goto(`${other.url}/?again`, { waitUntil: "commit" });
    await page.waitForURL(`${other.url}/?again`);
    expect(await fetchIn(page, `${other.url.replace("web.", "s21.")}/echo`)).toContain('"port":"3000"');
  });

  test("a page that sets out to cannot plant a cookie on another box", async () => {
    await page.goto(box.url);
    await plant(page, ["wide=1; Domain=localhost", `narrow=1; Domain=${box.id}.localhost`]);
    expect(await fetchIn(page, "/echo")).toContain("narrow=1");
    await page.goto(other.url);
    expect(await fetchIn(page, "/echo")).not.toMatch(/(wide|narrow)=1/);
  });

  test("a member of another account is told that there is no access", async () => {
    const { key } = await service.client.call("account_create", { name: "Others" });
    const theirs = await signedInPage(browser, { url: service.url, key });
    await theirs.goto(box.url);
    expect(await theirs.textContent("h1")).toBe("No access");
  });

  const policy = (...pairs: [string, string][]) => `/policy?${new URLSearchParams(pairs)}`;
  test.each([
    ["/gzip", {}],
    ["/br", {}],
    [policy(["header", "default-src 'none'"]), {}],
    [policy(["header", "default-src 'none'; script-src 'nonce-own' 'strict-dynamic'"]), { own: true }],
    [policy(["header", "script-src 'unsafe-inline'"], ["header", "connect-src 'none'"]), { own: true, inline: true }],
    [policy(["meta", "default-src 'none'; script-src 'nonce-own'"]), { own: true }],
  ])("an added script runs in %s, and the page is as it was", async (path, ran) => {
    await page.goto(box.url + path);
    expect(await page.evaluate("({ own: window.own, inline: window.inline })")).toEqual(ran);
    expect(await page.evaluate("[document.compatMode, document.body.textContent]")).toEqual(["CSS1Compat", "漢字"]);
    // The added script wraps fetch, and a wrapper has no name in its source.
    expect(await page.evaluate("String(fetch)")).not.toContain("fetch");
    expect(await fetchIn(page, "/__psbx/siblings/page.js")).toContain("isSibling");
    if (path.includes("none")) expect(await fetchIn(page, "/echo")).toBe("refused");
  });
});
