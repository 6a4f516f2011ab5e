import { describe, expect, test } from "vitest";
import { Client } from "../../sdk/client.ts";
import { press, sees } from "../support/browser.ts";
import { cleanEnv, cliPath, run, useService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";
import { ageRecords, byName, PASSWORD, serveForTest, signInWith, useBrowser, whoamiIn } from "./support.ts";

const service = useService(["--pool", "0"]);
const browser = useBrowser();
const invite = async (email: string) => (await service.client.call("member_invite", { email, role: "member" })).url;
const named = () => ({ url: byName(service.url), key: service.key });

async function join(email: string) {
  const page = await browser().newPage();
  await page.goto(await invite(email));
  await page.getByLabel("Choose a password").fill(PASSWORD);
  await press(page, "Join");
  await page.waitForURL(`${service.url}/`);
  // The app would leave by itself when its session ends.
  await page.goto(`${service.url}/account`);
  return page;
}

describe("one-time links", () => {
  test("the printed link signs the owner in once, and a link preview does not use it up", async () => {
    const link = /http\S+\/signin\/link\/\S+/.exec(service.output)?.[0] ?? "";
    expect((await fetch(link)).headers.get("set-cookie")).toBeNull();
    const [first, second] = [await browser().newPage(), await browser().newPage()];
    await first.goto(link);
    expect(await whoamiIn(first)).toMatchObject({ role: "owner", isOperator: true });
    const { entries } = await service.client.call("audit_list", { action: "sign_in" });
    expect(entries).toMatchObject([{ door: "app", details: { way: "link" } }]);
    expect((await second.goto(link))?.status()).toBe(410);
    await sees(second, "parallelsandbox open");
  });

  test("the `open` command that the sign-in page names renews the link, and the page goes on", async () => {
    const context = await browser().newContext();
    const waiting = await context.newPage();
    await waiting.goto(`${named().url}/account`);
    const [, ...command] = (await waiting.locator("code").innerText()).split(" ");
    const { stdout } = await run(process.execPath, [cliPath, ...command, "--data", service.data], { env: cleanEnv });
    await (await context.newPage()).goto(stdout.trim());
    await waiting.evaluate("dispatchEvent(new Event('focus'))");
    await sees(waiting, "Signed in as Owner");
  });

  test("a narrowed key cannot become a person, and only the operator makes a link for another", async () => {
    const as = (key: string) => new Client(async () => ({ url: service.url, key }));
    const { key } = await service.client.call("key_create", { name: "ci", scopes: ["admin"] });
    await expect(as(key).call("signin_link", {})).rejects.toMatchObject({ code: "forbidden" });
    const admin = await service.client.call("member_add", { name: "Admin", role: "admin" });
    const { member } = await service.client.call("whoami", {});
    await expect(as(admin.key).call("signin_link", { memberId: member.id })).rejects.toMatchObject({ status: 404 });
    const page = await browser().newPage();
    await page.goto((await service.client.call("signin_link", { memberId: admin.id })).url);
    expect(await whoamiIn(page)).toMatchObject({ member: { id: admin.id } });
  });
});

describe("invitations and passwords", () => {
  test("a refused password keeps the invitation and what was typed, and a name stays text", async () => {
    const [url, name] = [await invite("short@example.test"), '"><img src=x>'];
    const page = await browser().newPage();
    await page.goto(url);
    await page.getByLabel("Your name").fill(name);
    await page.getByLabel("Choose a password").fill("x".repeat(1001));
    await press(page, "Join");
    await sees(page, "A password has 10 to 1000 characters");
    await page.getByLabel("Choose a password").fill(PASSWORD);
    await press(page, "Join");
    await page.waitForURL(`${service.url}/`);
    await page.goto(`${service.url}/account`);
    await sees(page, `Signed in as ${name}`);
    expect((await fetch(url)).status).toBe(410);
  });

  test("signing out ends the session on the service, and the password signs in again across a restart", async () => {
    const page = await join("again@example.test");
    const cookies = await page.context().cookies();
    await press(page, "Sign out");
    await sees(page, "No password?");
    await page.context().addCookies(cookies);
    expect(await whoamiIn(page)).toMatchObject({ code: "unauthorized" });
    await page.goto(`${service.url}/account`);
    await signInWith(page, "again@example.test", "not the password");
    await sees(page, "The email or the password is wrong");
    await signInWith(page, "Again@Example.test", PASSWORD);
    await page.waitForURL(`${service.url}/account`);
    await service.kill();
    await service.start();
    expect(await whoamiIn(page)).toMatchObject({ role: "member" });
  });

  test("a new password signs other browsers out, and `serve` then prints no link", async () => {
    const [page, other] = [await signedInPage(browser(), service), await signedInPage(browser(), service)];
    for (const each of [page, other]) await each.goto(`${service.url}/account`);
    await page.getByLabel("Email").fill("owner@example.test");
    await page.getByLabel("New password").fill(PASSWORD);
    await press(page, "Set password");
    await sees(page, "Your password is saved");
    expect(await whoamiIn(other)).toMatchObject({ code: "unauthorized" });
    await service.kill();
    expect((await service.start()).output).not.toContain("/signin/link/");
  });

  test("a session from over an hour ago cannot change the ways in", async () => {
    const page = await join("stale@example.test");
    ageRecords(service, "update sessions set createdAt = 1");
    await page.getByLabel("New password").fill("another password");
    await press(page, "Change password");
    await sees(page, "needs a sign-in from the last hour");
    expect(
      (await page.request.post(`${service.url}/v1/tools/signin_link`, { headers: { origin: service.url } })).status(),
    ).toBe(403);
    ageRecords(service, "update sessions set expiresAt = 1");
    await page.goto(`${service.url}/account`);
    expect(await whoamiIn(page)).toMatchObject({ code: "unauthorized" });
  });

  test("a removed member's session and password are dead", async () => {
    const page = await join("gone@example.test");
    const { member } = (await whoamiIn(page)) as { member: { id: string } };
    await service.client.call("member_remove", { id: member.id });
    await page.goto(`${service.url}/account`);
    await signInWith(page, "gone@example.test", PASSWORD);
    await sees(page, "The email or the password is wrong");
  });

  test("guesses sent all at once stop at ten, whatever address they claim", async () => {
    await join("guessed@example.test");
    const attempt = async (password: string, index = 0) => {
      const body = new URLSearchParams({ email: "guessed@example.test", password });
      const headers = { "x-forwarded-for": `203.0.113.${index}` };
      return (await fetch(`${service.url}/signin`, { method: "POST", body, headers, redirect: "manual" })).status;
    };
    const statuses = await Promise.all(Array.from({ length: 14 }, (_, index) => attempt(`guess ${index}`, index)));
    expect(statuses.sort()).toEqual([...Array(10).fill(403), ...Array(4).fill(429)]);
    expect(await attempt(PASSWORD)).toBe(429);
  });
});

test("a passkey signs in, its answer cannot be sent twice, and a removed one is refused", async () => {
  const page = await browser().newPage();
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("WebAuthn.enable");
  const traits = { hasResidentKey: true, hasUserVerification: true, isUserVerified: true };
  await devtools.send("WebAuthn.addVirtualAuthenticator", {
    options: { protocol: "ctap2", transport: "internal", ...traits },
  });
  await page.goto(byName(await invite("passkey@example.test")));
  await press(page, "Join, and use a passkey instead");
  await press(page, "Add a passkey");
  await sees(page, "Added on");
  await press(page, "Sign out");
  await page.waitForURL("**/signin");
  const sent = page.waitForRequest("**/signin/passkey");
  await press(page, "Use a passkey");
  await page.waitForURL(`${named().url}/`);
  expect(await whoamiIn(page)).toMatchObject({ member: { email: "passkey@example.test" } });
  const replay = await page.request.post((await sent).url(), { data: (await sent).postDataJSON() });
  expect(await replay.json()).toMatchObject({ error: expect.stringContaining("challenge") });
  await page.goto(`${named().url}/account`);
  await press(page, "Remove");
  await sees(page, "so that you can sign in again");
  await press(page, "Sign out");
  await press(page, "Use a passkey");
  await sees(page, "it was removed");
});

describe("the session cookie", () => {
  test("no other page can act with it, also one of the same site", async () => {
    const page = await signedInPage(browser(), service);
    const port = await serveForTest((_, response) => response.setHeader("content-type", "text/html").end("<p>Other"));
    for (const target of ["/signout", "/v1/tools/whoami"]) {
      await page.goto(`http://127.0.0.1:${port}`);
      await page.setContent(`<form method="post" action="${service.url}${target}"><button>Go</button></form>`);
      const [response] = await Promise.all([page.waitForResponse(service.url + target), press(page, "Go")]);
      expect(response.status()).toBe(403);
    }
    await page.goto(`http://127.0.0.1:${port}`);
    await page.setContent(`<a href="${service.url}/v1/openapi.json">Go</a>`);
    const [response] = await Promise.all([page.waitForResponse("**/openapi.json"), page.getByText("Go").click()]);
    expect(await response.request().headerValue("cookie")).toContain("psbx_session");
    expect(response.status()).toBe(401);
    await page.goto(`${service.url}/account`);
    await sees(page, "Signed in as Owner");
  });

  test("a child host neither gets it nor replaces it, and no script reads it", async () => {
    const page = await browser().newPage();
    await page.goto(byName((await service.client.call("signin_link", {})).url));
    await page.waitForURL(`${named().url}/`);
    const [cookie] = await page.context().cookies();
    expect(cookie).toMatchObject({ name: expect.stringMatching(/^__Host-/), httpOnly: true, domain: "localhost" });
    const port = await serveForTest((request, response) => {
      response.setHeader("set-cookie", `${cookie?.name}=planted; Domain=localhost; Path=/v1; Secure`);
      response.end(`Got: ${request.headers.cookie}`);
    });
    await page.goto(`http://box.localhost:${port}`);
    await sees(page, "Got: undefined");
    await page.goto(`${named().url}/account`);
    expect(await whoamiIn(page)).toMatchObject({ role: "owner" });
  });
});
