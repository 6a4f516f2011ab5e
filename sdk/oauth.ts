// The device flow needs no port and no browser on this machine, and any process can finish what another began.
import { hostname } from "node:os";
import * as oauth from "openid-client";
import { messageOf, SandboxError } from "../tools/errors.ts";
import { ADAPTER_CLIENT_ID, DEVICE_GRANT, resourceOf } from "./oauth-names.ts";

export interface PendingSignIn {
  deviceCode: string;
  url: string;
  code: string;
  expiresAt: number;
}

export interface SignInState {
  tokens?: { key: string; refreshToken: string; expiresAt: number };
  pending?: PendingSignIn;
}

const TIMEOUT_SEC = 10;
/** A token is renewed this early, so that it does not lapse on its way. */
const MARGIN_SEC = 60;
const ENDED = ["invalid_grant", "access_denied", "expired_token"];

/** By service: a program may use several, and one's tokens must never go to another. */
const discovered = new Map<string, oauth.Configuration>();

/** The issuer must be the service itself, or one service could have us fetch it a token for another. */
async function discover(url: string): Promise<oauth.Configuration> {
  const execute = url.startsWith("http:") ? [oauth.allowInsecureRequests] : [];
  const options = { algorithm: "oauth2" as const, timeout: TIMEOUT_SEC, execute };
  const config =
    discovered.get(url) ?? (await oauth.discovery(new URL(url), ADAPTER_CLIENT_ID, undefined, oauth.None(), options));
  discovered.set(url, config);
  return config;
}

const stateOf = ({ access_token, refresh_token = "", expires_in = 0 }: oauth.TokenEndpointResponse): SignInState => ({
  tokens: { key: access_token, refreshToken: refresh_token, expiresAt: Date.now() + (expires_in - MARGIN_SEC) * 1000 },
});

async function redeem(config: oauth.Configuration, state: SignInState): Promise<SignInState> {
  const { tokens, pending } = state;
  try {
    if (tokens) return stateOf(await oauth.refreshTokenGrant(config, tokens.refreshToken));
    if (!pending) return state;
    return stateOf(await oauth.genericGrantRequest(config, DEVICE_GRANT, { device_code: pending.deviceCode }));
  } catch (error) {
    const code = error instanceof oauth.ResponseBodyError ? error.error : "";
    if (code === "authorization_pending") return state;
    if (ENDED.includes(code)) return {};
    throw error;
  }
}

async function ask(config: oauth.Configuration, url: string): Promise<SignInState> {
  const answer = await oauth.initiateDeviceAuthorization(config, { resource: resourceOf(url), machine: hostname() });
  const link = new URL(answer.verification_uri_complete ?? answer.verification_uri);
  // The link is handed to the desktop, which would open any kind of thing.
  if (link.origin !== url) throw new Error(`its sign-in page is elsewhere, at ${link.origin}`);
  const expiresAt = Date.now() + answer.expires_in * 1000;
  return { pending: { deviceCode: answer.device_code, url: link.href, code: answer.user_code, expiresAt } };
}

function reasonOf(error: unknown): string {
  if (error instanceof oauth.ResponseBodyError) return error.error_description ?? error.error;
  const { cause } = error as { cause?: { body?: { issuer?: string } } };
  if (cause?.body?.issuer) return `the service calls itself ${cause.body.issuer}, so use that address`;
  return messageOf(cause instanceof Error ? cause : error);
}

/** Gives the same state back if nothing has changed. A failure of the network signs nobody out. */
export async function advance(url: string, state: SignInState, mayAsk: boolean): Promise<SignInState> {
  try {
    const config = await discover(url);
    const next = await redeem(config, state);
    return next.tokens || next.pending || !mayAsk ? next : await ask(config, url);
  } catch (error) {
    const hint = "Nothing ran. Check that the service runs at that address, or set PARALLELSANDBOX_API_KEY.";
    throw new SandboxError("service_unreachable", `Cannot sign in to ${url}: ${reasonOf(error)}`, hint);
  }
}

export async function revoke(url: string, refreshToken: string): Promise<void> {
  try {
    await oauth.tokenRevocation(await discover(url), refreshToken);
  } catch (error) {
    const cause = `The sign-in is forgotten here, but ${url} could not be told: ${reasonOf(error)}`;
    throw new SandboxError("service_unreachable", cause, "End it in the app's settings, or with client-revoke.");
  }
}
