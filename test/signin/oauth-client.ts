import { hash, randomUUID } from "node:crypto";
import type { Page } from "playwright-core";
import { Agent, fetch } from "undici";
import { Client } from "../../sdk/client.ts";

type Fields = Record<string, string>;
export const CALLBACK = "http://localhost/callback";

/** Presses a button of the consent page, and reads where the browser is then sent, whether or not it can go there. */
export async function answer(page: Page, button = "Allow"): Promise<URL> {
  const resumed = page.waitForResponse(/\/oauth\/authorize\/[\w-]+$/);
  await page.getByRole("button", { name: button }).click({ noWaitAfter: true });
  return new URL((await (await resumed).headerValue("location")) ?? "");
}

/** An OAuth client by hand, for what a well-behaved library would never send. */
export class OAuthClient {
  readonly verifier = randomUUID() + randomUUID();
  id = "";
  redirect = "";

  constructor(readonly url: string) {}

  async register(metadata: object = {}) {
    const usual = { client_name: "Test client", redirect_uris: [CALLBACK], token_endpoint_auth_method: "none" };
    const response = await fetch(`${this.url}/oauth/register`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ ...usual, ...metadata }),
    });
    const json = (await response.json()) as Fields;
    this.id = json.client_id ?? "";
    return { status: response.status, ...json };
  }

  link(redirect: string, more: Fields = {}): string {
    this.redirect = redirect;
    const query = new URLSearchParams({
      client_id: this.id,
      redirect_uri: redirect,
      response_type: "code",
      code_challenge: hash("sha256", this.verifier, "base64url"),
      code_challenge_method: "S256",
      resource: `${this.url}/mcp`,
      state: "kept",
      ...more,
    });
    return `${this.url}/oauth/authorize?${query}`;
  }

  post(path: string, fields: Fields, localAddress?: string) {
    const body = new URLSearchParams({ client_id: this.id, ...fields });
    return fetch(this.url + path, { method: "POST", body, dispatcher: new Agent({ localAddress, pipelining: 0 }) });
  }

  token = async (fields: Fields, from?: string) =>
    (await (await this.post("/oauth/token", fields, from)).json()) as Fields;

  redeem = (back: URL, more: Fields = {}) =>
    this.token({
      grant_type: "authorization_code",
      code: back.searchParams.get("code") ?? "",
      redirect_uri: this.redirect,
      code_verifier: this.verifier,
      ...more,
    });

  refresh = ({ refresh_token = "" }: Fields, from?: string) =>
    this.token({ grant_type: "refresh_token", refresh_token }, from);

  api = ({ access_token = "" }: Fields, url = this.url) => new Client(async () => ({ url, key: access_token }));
}

/** Allows an adapter's link, in a page that is signed in. */
export async function allowLink(page: Page, url: string | undefined, button = "Allow"): Promise<void> {
  await page.goto(url ?? "");
  await page.getByRole("button", { name: button }).click();
  await page.getByText("You can close this page").waitFor();
}
