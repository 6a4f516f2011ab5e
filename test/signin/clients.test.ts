// The official SDK's clients find their own way in, from nothing but the URL.
import * as v2 from "@modelcontextprotocol/client";
import { Client as V1Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as V1Transport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, test } from "vitest";
import { press, sees } from "../support/browser.ts";
import { callerOf } from "../support/mcp.ts";
import { useService } from "../support/service.ts";
import { answer } from "./oauth-client.ts";
import { PASSWORD, serveForTest, signInWith, useBrowser } from "./support.ts";

const service = useService(["--pool", "0"]);
const browser = useBrowser();
const info = { name: "test-agent", version: "1.0.0" };

/** What an app that embeds the SDK provides, kept in memory. */
function memoryProvider(redirectUrl: string, name: string) {
  // biome-ignore lint/suspicious/noExplicitAny: the two SDKs type the same values differently
  const kept: Record<string, any> = {};
  const keep = (key: string) => (value: unknown) => void Object.assign(kept, { [key]: value });
  return {
    kept,
    redirectUrl,
    clientMetadata: { client_name: name, redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: keep("client"),
    tokens: () => kept.tokens,
    saveTokens: keep("tokens"),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keep("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep("discovery"),
    redirectToAuthorization: keep("link"),
  };
}

const sdks = {
  v1(url: URL, authProvider: ReturnType<typeof memoryProvider>) {
    const [mcp, transport] = [new V1Client(info), new V1Transport(url, { authProvider })];
    const finish = (back: URL) => transport.finishAuth(back.searchParams.get("code") ?? "");
    return { mcp, connect: () => mcp.connect(transport), finish };
  },
  v2(url: URL, authProvider: ReturnType<typeof memoryProvider>) {
    const mcp = new v2.Client(info, { versionNegotiation: { mode: "auto" } });
    const transport = new v2.StreamableHTTPClientTransport(url, { authProvider });
    return {
      mcp,
      connect: () => mcp.connect(transport),
      finish: (back: URL) => transport.finishAuth(back.searchParams),
    };
  },
};

test.each(["v1", "v2"] as const)("the %s client signs in, starts a box, and renews a dead token", async (version) => {
  const email = `${version}@example.test`;
  const page = await browser().newPage();
  await page.goto((await service.client.call("member_invite", { email, role: "member" })).url);
  await page.getByLabel("Choose a password").fill(PASSWORD);
  await press(page, "Join");
  await page.waitForURL(`${service.url}/`);
  await page.goto("about:blank");
  await page.context().clearCookies();

  const port = await serveForTest((_, response) => response.end("Back"));
  const provider = memoryProvider(`http://127.0.0.1:${port}/callback`, `Editor ${version}`);
  const newClient = () => sdks[version](new URL("/mcp", service.url), provider);
  const first = newClient();
  await expect(first.connect()).rejects.toThrow(/unauthorized/i);
  await page.goto(String(provider.kept.link));
  await signInWith(page, email, PASSWORD);
  await sees(page, `Connect Editor ${version}?`);
  await first.finish(await answer(page));

  const { mcp, connect } = newClient();
  await connect();
  const call = callerOf(mcp);
  const { id } = await call("sandbox_start", { goal: "Try the sign-in" });
  provider.kept.tokens.access_token = "lapsed";
  expect(await call("sandbox_exec", { id, cmd: "echo in" })).toMatchObject({ stdout: "in\n" });
  await mcp.close();
});
