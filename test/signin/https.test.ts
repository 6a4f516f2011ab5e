import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import type { RequestListener } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { sees } from "../support/browser.ts";
import { connectAdapter } from "../support/mcp.ts";
import { needProgram } from "../support/programs.ts";
import { cleanEnv, cliPath, run, scratchDir, TestService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";
import { allowLink, answer, CALLBACK, OAuthClient } from "./oauth-client.ts";
import { proxyTo, useBrowser } from "./support.ts";

const browser = useBrowser();
const dir = scratchDir("tls");
const [cert, key] = [join(dir, "cert.pem"), join(dir, "private.key")];
// NODE_EXTRA_CA_CERTS would go into the box image, and have it built anew for every run.
const trusting = { NODE_OPTIONS: "--use-openssl-ca", SSL_CERT_DIR: dir };

beforeAll(async () => {
  const how = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext";
  const args = [...how.split(" "), "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key];
  await run(await needProgram("openssl"), args);
  await run("openssl", ["rehash", dir]);
});
afterAll(() => rmSync(dir, { recursive: true }));

async function serveTls(listener: RequestListener): Promise<string> {
  const server = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function start(flags: string[], env?: Record<string, string>): Promise<TestService> {
  const service = new TestService(["--pool", "0", ...flags], env);
  onTestFinished(service.close);
  return service.start();
}

/** The owner follows a link to the printed address, and an adapter signs in there. */
async function signInOverHttps(service: TestService) {
  const { pathname } = new URL((await service.client.call("signin_link", {})).url);
  const link = /ready at (https:\S+)/.exec(service.output)?.[1] + pathname;
  const page = await browser().newPage({ ignoreHTTPSErrors: true });
  await page.goto(link);
  const [cookie] = await page.context().cookies();
  expect(cookie).toMatchObject({ name: expect.stringMatching(/^__Host-/), secure: true });
  const url = `${new URL(link).origin}/mcp`;
  const adapter = await connectAdapter({ ...trusting, PARALLELSANDBOX_MCP_URL: url, PARALLELSANDBOX_HOME: dir });
  onTestFinished(adapter.close);
  const pending = await adapter.call("parallelsandbox_connect", {});
  await page.goto(pending.url ?? "");
  const consent = await page.locator("main").innerText();
  await allowLink(page, pending.url);
  expect(await adapter.call("sandbox_list", {})).toMatchObject({ boxes: [] });
  return consent;
}

test("with a certificate, people and adapters sign in over HTTPS, and this machine's own commands still get in", async () => {
  const service = await start(["--tls-cert", cert, "--tls-key", key]);
  await signInOverHttps(service);
  expect(await service.client.call("whoami", {})).toMatchObject({ isOperator: true });
});

test("behind a trusted proxy the caller's address is the forwarded one, and no forwarded host is believed", async () => {
  const forwarded = { "x-forwarded-for": "203.0.113.7", "x-forwarded-host": "example.test" };
  const publicUrl: string = await serveTls(proxyTo(() => service.url, forwarded));
  const service = await start(["--trust-proxy", "loopback", "--public-url", publicUrl]);
  expect(await signInOverHttps(service)).toContain("203.0.113.7");

  const direct = await connectAdapter({ PARALLELSANDBOX_MCP_URL: service.url, PARALLELSANDBOX_HOME: dir });
  onTestFinished(direct.close);
  await expect(direct.call("parallelsandbox_connect", {})).rejects.toThrow(`calls itself ${publicUrl}`);
});

test("a client ID metadata document is fetched only from where a box may go", async () => {
  const fetched: string[] = [];
  const publish: RequestListener = ({ headers, url }, response) => {
    fetched.push(`https://${headers.host}`);
    const client_id = `https://${headers.host}${url}`;
    response.end(JSON.stringify({ client_id, client_name: "Documented", redirect_uris: [CALLBACK] }));
  };
  const [allowed, closed] = [await serveTls(publish), await serveTls(publish)];
  const service = await start(["--allow-egress", new URL(allowed).host], trusting);
  const page = await signedInPage(browser(), service);
  const client = new OAuthClient(service.url);
  const callback = `http://localhost:${new URL(service.url).port}/callback`;

  client.id = `${closed}/client.json`;
  await page.goto(client.link(callback));
  await sees(page, "metadata document fetch failed");
  expect(fetched).toEqual([]);

  client.id = `${allowed}/client.json`;
  await page.goto(client.link(callback));
  await sees(page, "Connect Documented?");
  await sees(page, `The name comes from ${new URL(allowed).host}`);
  const tokens = await client.refresh(await client.redeem(await answer(page)));
  expect(await client.api(tokens).call("whoami", {})).toMatchObject({ role: "owner" });
});

test.each([
  [["--host", "0.0.0.0"], "in the clear"],
  [["--tls-cert", cert, "--tls-key", cert], "a certificate and its key"],
])("flags that would not give HTTPS are refused with the cause (%#)", async (flags, cause) => {
  const args = [cliPath, "serve", "--no-setup", "--data", join(dir, "refused"), "--port", "0", ...flags];
  const refusal = { code: 1, stderr: expect.stringContaining(cause) };
  await expect(run(process.execPath, args, { env: cleanEnv })).rejects.toMatchObject(refusal);
});
