import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { Client } from "../../sdk/client.ts";
import { column } from "../operating/support.ts";
import { sees } from "../support/browser.ts";
import { connectHttp } from "../support/mcp.ts";
import { eventually, useService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";
import { codeOf, newMember } from "../teams/support.ts";
import { answer, CALLBACK, OAuthClient } from "./oauth-client.ts";
import { ageRecords, byName, serveForTest, useBrowser } from "./support.ts";

const service = useService(["--pool", "0"]);
const browser = useBrowser();
let page: Page;
let callback: string;

beforeAll(async () => {
  page = await signedInPage(browser(), service);
});
beforeEach(async () => {
  callback = `http://localhost:${await serveForTest((_, response) => response.end("Back"))}/callback`;
});

async function begin(metadata?: object, params?: Record<string, string>, on = page) {
  const client = new OAuthClient(service.url);
  await client.register(metadata);
  await on.goto(client.link(callback, params));
  return client;
}

async function signIn(metadata?: object, params?: Record<string, string>, on = page) {
  const client = await begin(metadata, params, on);
  const back = await answer(on);
  await sees(on, "Back");
  return { client, back, tokens: await client.redeem(back) };
}

const isDead = (api: Client) => expect(api.call("whoami", {})).rejects.toMatchObject({ code: "unauthorized" });
const ELSEWHERE = "127.0.0.2";
const passHours = (hours: number) =>
  ageRecords(service, `update oauthRecords set replacedAt = replacedAt - ${hours * 3_600_000}`);
const idOf = async (api: Client) => (await api.call("whoami", {})).credentialId;

test("a member's least used client signs in again when they have over 1,000", async () => {
  await signIn();
  ageRecords(
    service,
    `update oauthConnections set refreshedAt = 9e12;
    with recursive numbers(n) as (select count(*) + 1 from oauthConnections union all select n + 1 from numbers where n < 999)
    insert into oauthConnections (id, accountId, memberId, name, scope, createdAt)
    select 'old' || n, accountId, memberId, '', '', ${Date.now()} - n from numbers, (select * from oauthConnections limit 1)`,
  );
  for (const kept of [["old999"], []]) {
    await signIn();
    expect(column(service.data, "select id from oauthConnections where id = 'old999'")).toEqual(kept);
    expect(column(service.data, "select count(*) from oauthConnections")).toEqual([1000]);
  }
  ageRecords(service, "delete from oauthConnections");
});

describe("redirects", () => {
  test("a loopback redirect may add a port, and brings back the state and the issuer", async () => {
    const { back, tokens } = await signIn();
    expect(Object.fromEntries(back.searchParams)).toMatchObject({ state: "kept", iss: service.url });
    expect(tokens).toMatchObject({ scope: "read sandbox", refresh_token: expect.any(String) });
  });

  test.each(["cursor://anysphere.cursor-mcp/oauth/callback", "https://client.example.test/api/callback"])(
    "%s is accepted",
    async (redirect) => {
      const own = await page.context().newPage();
      const client = new OAuthClient(service.url);
      await client.register({ redirect_uris: [redirect, CALLBACK], application_type: "web", scope: "its-own" });
      await own.goto(client.link(redirect, { scope: "its-own", resource: `${service.url.toUpperCase()}/` }));
      const back = await answer(own);
      expect(back.href.split("?")[0]).toBe(redirect);
      expect(await client.api(await client.redeem(back)).call("whoami", {})).toMatchObject({ role: "owner" });
      await own.close();
    },
  );

  test("another host or path gets a page, never a redirect, and an unsafe one cannot be registered", async () => {
    const client = new OAuthClient(service.url);
    await client.register();
    for (const redirect of [
      "http://localhost:9/other",
      "http://127.0.0.1:9/callback",
      "https://example.test/callback",
    ]) {
      const response = await fetch(client.link(redirect), { redirect: "manual", headers: { accept: "text/html" } });
      expect([response.status, await response.text()]).toEqual([400, expect.stringContaining("cannot connect")]);
    }
    for (const redirect of ["javascript:alert(1)", "http://example.test/callback"]) {
      expect(await client.register({ redirect_uris: [redirect] })).toMatchObject({ status: 400 });
    }
    expect(await client.register({ client_name: "x".repeat(7500) })).toMatchObject({ status: 201 });
    expect(await client.register({ client_name: "x".repeat(8192) })).toMatchObject({ status: 400 });
  });

  test("a faulty request sends nobody on to a site that a stranger registered", async () => {
    const [client, site] = [new OAuthClient(service.url), "https://client.example.test/callback"];
    await client.register({ redirect_uris: [site] });
    for (const fault of [{ prompt: "none" }, { code_challenge: "", response_mode: "form_post" }] as Record<
      string,
      string
    >[]) {
      const response = await fetch(client.link(site, fault), { redirect: "manual" });
      expect([response.status, await response.text()]).toEqual([400, expect.stringContaining("cannot connect")]);
    }
    await page.goto(client.link(site));
    const own = await page.context().newPage();
    await own.goto(page.url());
    expect((await answer(own, "Deny")).href).toContain(`${site}?error=access_denied`);
    await own.close();
  });
});

describe("consent", () => {
  test("the page names the client as text and says where access goes; Deny gives no code", async () => {
    await begin({ client_name: "<b>Ed\u202eitor</b>" });
    await sees(page, "Connect <b>Editor</b>?");
    await sees(page, new URL(callback).host);
    expect(Object.fromEntries((await answer(page, "Deny")).searchParams)).toMatchObject({ error: "access_denied" });
    await sees(page, "Back");
  });

  test("a client that names admin alone is shown with all that this gives it", async () => {
    await begin({}, { scope: "admin" });
    expect(await page.getByRole("listitem").allInnerTexts()).toEqual(
      [/^See/, /run commands/, /^Manage the team/, /^Run this service/].map((words) => expect.stringMatching(words)),
    );
  });

  test("a flow that was begun elsewhere cannot be allowed in this browser", async () => {
    const client = new OAuthClient(service.url);
    await client.register();
    const begun = await fetch(client.link(callback), { redirect: "manual" });
    expect((await page.goto(service.url + begun.headers.get("location")))?.status()).toBe(410);
  });

  test("admin is neither offered nor given unless it is asked for", async () => {
    for (const path of ["oauth-protected-resource/mcp", "oauth-authorization-server"]) {
      expect(await (await fetch(`${service.url}/.well-known/${path}`)).text()).not.toContain("admin");
    }
    const toolsWith = async (scope: string) => {
      const { client, tokens } = await signIn({}, { scope });
      await expect(client.api(tokens).call("signin_link", {})).rejects.toMatchObject({ code: "forbidden" });
      const { mcp, close } = await connectHttp({ url: service.url, key: tokens.access_token ?? "" });
      return (await mcp.listTools().finally(close)).tools.map(({ name }) => name);
    };
    expect(await toolsWith("read")).not.toContain("sandbox_start");
    expect(await toolsWith("openid offline_access")).toContain("sandbox_start");
    expect(await toolsWith("sandbox")).not.toContain("key_create");
    expect(await toolsWith("sandbox admin")).toContain("key_create");
  });
});

describe("tokens", () => {
  test("PKCE is required of every client, and a code works once", async () => {
    const secretive = new OAuthClient(service.url);
    await secretive.register({ token_endpoint_auth_method: "client_secret_post" });
    const bare = secretive.link(callback, { code_challenge: "", code_challenge_method: "" });
    expect((await fetch(bare, { redirect: "manual" })).headers.get("location")).toContain("PKCE");
    const client = await begin();
    const back = await answer(page);
    await sees(page, "Back");
    expect(await client.redeem(back, { code_verifier: "x".repeat(43) })).toMatchObject({ error: "invalid_grant" });
    const api = client.api(await client.redeem(back));
    await api.call("whoami", {});
    expect(await client.redeem(back)).toMatchObject({ error: "invalid_grant" });
    await isDead(api);
  });

  test("a token is for this address alone, and the database holds no copy of it", async () => {
    const { client, tokens } = await signIn();
    const foreign = await fetch(client.link(callback, { resource: "https://example.test/mcp" }), {
      redirect: "manual",
    });
    expect(foreign.headers.get("location")).toContain("invalid_target");
    await isDead(client.api(tokens, byName(service.url)));
    await isDead(client.api({ access_token: tokens.refresh_token ?? "" }));
    const files = readdirSync(service.data).filter((name) => name.startsWith("service.db"));
    const stored = files.map((name) => readFileSync(join(service.data, name), "latin1")).join("");
    expect(stored).toContain(client.id);
    for (const secret of [tokens.access_token, tokens.refresh_token]) expect(stored.includes(`${secret}`)).toBe(false);
  });

  test("refreshing late with a stale copy, across a restart, signs nobody out", async () => {
    const scope = "sandbox offline_access";
    const { client, tokens: stale } = await signIn({}, { scope });
    const fresh = await client.refresh(
      await client.token({ grant_type: "refresh_token", refresh_token: `${stale.refresh_token}`, scope }),
    );
    expect(fresh.refresh_token).not.toBe(stale.refresh_token);
    await service.kill();
    await service.start();
    for (const tokens of [await client.refresh(stale), fresh, await client.refresh(fresh)]) {
      expect(await client.api(tokens).call("whoami", {})).toMatchObject({ role: "owner" });
    }
  });

  test("a replaced token works for a week where the last refresh was, and for a minute anywhere", async () => {
    const { client, tokens: first } = await signIn();
    const second = await client.refresh(first, ELSEWHERE);
    const third = await client.refresh(first);
    expect(new Set([first, second, third].map(({ refresh_token }) => refresh_token)).size).toBe(3);
    passHours(7 * 24 - 1);
    const newest = await client.refresh(second);
    passHours(2);
    expect(await client.refresh(second)).toMatchObject({ error: "invalid_grant" });
    await client.api(await client.refresh(newest)).call("whoami", {});
  });

  test("at another address it gets nothing that lasts, and after a day it ends the sign-in of whoever replaced it", async () => {
    const { client, tokens: own } = await signIn();
    const thiefs = await client.refresh(own, ELSEWHERE);
    passHours(23);
    const lent = await client.refresh(own);
    expect(lent.refresh_token).toBe(own.refresh_token);
    const target = await idOf(client.api(lent));
    passHours(2);
    for (const [tokens, from] of [[own], [thiefs, ELSEWHERE]] as const)
      expect(await client.refresh(tokens, from)).toMatchObject({ error: "invalid_grant" });
    await isDead(client.api(thiefs));
    const { entries } = await service.client.call("audit_list", { target });
    expect(entries.map(({ action }) => action)).toEqual(["token_stolen", "token_reused", "consent"]);
  });

  test("an access token lasts an hour, a registration that nobody allowed 7 days, and a request 30 minutes", async () => {
    const { client, tokens } = await signIn();
    const unasked = new OAuthClient(service.url);
    await unasked.register();
    const api = client.api(tokens);
    const opens = async (url: string) => (await page.goto(url))?.ok();
    await opens(client.link(callback));
    const consent = page.url();
    for (const [which, minutes, works] of [
      ["model = 'Interaction'", 30, () => opens(consent)],
      ["model = 'AccessToken'", 60, async () => (await codeOf(api.call("whoami", {}))) === "ok"],
      [`id = '${unasked.id}'`, 7 * 24 * 60, () => opens(unasked.link(callback))],
    ] as const) {
      const after = (passed: number) => {
        ageRecords(service, `update oauthRecords set expiresAt = expiresAt - ${passed * 60_000} where ${which}`);
        return works();
      };
      expect([await after(minutes - 2), await after(2)], which).toEqual([true, false]);
    }
  });

  test("refreshes stop at 120, with an error that signs nobody out", async () => {
    const { client, tokens } = await signIn();
    const answers = await Promise.all(Array.from({ length: 121 }, () => client.refresh(tokens)));
    expect(answers.flatMap(({ error }) => error ?? [])).toEqual(["temporarily_unavailable"]);
  });

  test("a refresh that repeats scopes of OpenID's alone keeps what the person allowed", async () => {
    const scope = "openid offline_access";
    const { client, tokens } = await signIn({}, { scope });
    const renewed = await client.token({
      grant_type: "refresh_token",
      refresh_token: `${tokens.refresh_token}`,
      scope,
    });
    expect(await client.api(renewed).call("whoami", {})).toMatchObject({ scopes: ["read", "sandbox"] });
  });

  test.each(["client_revoke", "member_remove", "the old token's revocation", "the new token's revocation"] as const)(
    "a replaced refresh token, and all that came of it, ends at %s",
    async (ending) => {
      const member = await newMember(service, "member");
      const own = await signedInPage(browser(), member);
      const { client, tokens: replaced } = await signIn({}, {}, own);
      const [fresh, forked] = [await client.refresh(replaced), await client.refresh(replaced)];
      const id = await idOf(client.api(forked));
      if (ending === "client_revoke") await member.call(ending, { id });
      else if (ending === "member_remove") await service.client.call(ending, { id: member.id });
      else
        await client.post("/oauth/revoke", { token: `${(ending.includes("old") ? replaced : fresh).refresh_token}` });
      for (const tokens of [replaced, fresh, forked]) {
        expect(await client.refresh(tokens)).toMatchObject({ error: "invalid_grant" });
        await isDead(client.api(tokens));
      }
    },
  );

  test("a refresh cannot widen what the person allowed", async () => {
    const { client, tokens } = await signIn({}, { scope: "read" });
    const refresh = { grant_type: "refresh_token", refresh_token: `${tokens.refresh_token}` };
    for (const scope of ["read sandbox", "admin"]) {
      expect(await client.token({ ...refresh, scope })).toMatchObject({ error: "invalid_scope" });
    }
    expect(await client.api(await client.refresh(tokens)).call("whoami", {})).toMatchObject({ scopes: ["read"] });
  });

  test("revoking one client cuts its open call and its refresh, and leaves the others", async () => {
    const [one, other] = [await signIn({ client_name: "One" }), await signIn()];
    const api = one.client.api(one.tokens);
    const id = await idOf(api);
    expect((await service.client.call("client_list", {})).clients).toContainEqual(
      expect.objectContaining({ id, name: "One" }),
    );
    const box = await service.box();
    const open = api.call("sandbox_exec", { id: box.id, cmd: "touch begun; sleep 300" }).catch((error) => error.code);
    await eventually(() => box.sh("test -e begun"));
    await service.client.call("client_revoke", { id });
    expect(await open).toBe("unauthorized");
    expect(await one.client.refresh(one.tokens)).toMatchObject({ error: "invalid_grant" });
    await other.client.api(other.tokens).call("whoami", {});
    await other.client.post("/oauth/revoke", { token: other.tokens.refresh_token ?? "" });
    await isDead(other.client.api(other.tokens));
  });

  test("a member sees and revokes only their own clients, which end with their membership", async () => {
    const added = await newMember(service, "member");
    const [own, owners] = [await signIn({}, {}, await signedInPage(browser(), added)), await signIn()];
    const stranger = await service.client.call("account_create", { name: "Other" });
    const id = await idOf(owners.client.api(owners.tokens));
    for (const [key, count] of [
      [added.key, 1],
      [stranger.key, 0],
    ] as const) {
      const api = new Client(async () => ({ url: service.url, key }));
      expect((await api.call("client_list", {})).clients).toHaveLength(count);
      await expect(api.call("client_revoke", { id })).rejects.toMatchObject({ code: "not_found" });
    }
    await service.client.call("member_remove", { id: added.id });
    await isDead(own.client.api(own.tokens));
    expect(await own.client.refresh(own.tokens)).toMatchObject({ error: "invalid_grant" });
  });
});
