// Signing in through a company's own OpenID provider. A member links their identity there while signed in here. Emails
// are never matched, since nobody has verified the ones that members give us.
import type { ClientAuth, Configuration } from "openid-client";
import { isLoopback } from "../../sdk/loopback.ts";
import { messageOf, SandboxError } from "../../tools/errors.ts";
import type { Settings } from "../settings.ts";
import { newSecret, tickets } from "./secrets.ts";
import type { SignInDatabase } from "./tables.ts";

export const VISIT_MS = 15 * 60_000;
export const CALLBACK_PATH = "/signin/company/callback";

interface Purpose {
  next: string;
  /** The signed-in member whose identity this is to become. */
  linkTo?: string;
}

const library = () => import("openid-client");

/** The library's own also escapes `-`, `_` and `.`, which Google does not decode, and has in every client's id. */
function basicProof(id: string, secret: string): ClientAuth {
  const credentials = btoa([id, secret].map(encodeURIComponent).join(":"));
  return (_server, _client, _body, headers) => headers.set("authorization", `Basic ${credentials}`);
}

function refuse(error: unknown): never {
  const reason = (error as { error_description?: string }).error_description ?? messageOf(error);
  const hint = "Try again. If it goes on, the operator should check the --oidc settings.";
  throw new SandboxError("forbidden", `Your company's sign-in failed: ${reason}.`, hint);
}

/** Gives nothing unless the operator has named a provider. */
export function createCompany(db: SignInDatabase, { oidcIssuer: issuer, oidcClientId, oidcClientSecret }: Settings) {
  if (!issuer && !oidcClientId) return undefined;
  const url = URL.parse(issuer ?? "");
  if (!issuer || !oidcClientId) throw new Error("Give both --oidc-issuer and --oidc-client-id.");
  if (!url || !(url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url.hostname)))) {
    throw new Error("--oidc-issuer must be an https:// address.");
  }
  const visits = tickets<Purpose & { verifier: string; nonce: string }>(db, "company", VISIT_MS);
  let known: Configuration | undefined;

  const configuration = async (): Promise<Configuration> => {
    const { discovery, allowInsecureRequests, None } = await library();
    const options = { timeout: 10, execute: url.protocol === "http:" ? [allowInsecureRequests] : [] };
    const proof = oidcClientSecret ? basicProof(oidcClientId, oidcClientSecret) : None();
    known ??= await discovery(url, oidcClientId, undefined, proof, options).catch(refuse);
    return known;
  };
  const identities = () => db.selectFrom("companyIdentities").select("memberId").where("issuer", "=", url.href);

  return {
    name: url.host,

    /** Where to send the browser, and the `state` that it must bring back. */
    async begin(origin: string, purpose: Purpose): Promise<{ url: string; state: string }> {
      const [client, config] = [await library(), await configuration()];
      const [verifier, nonce] = [newSecret(), newSecret()];
      const { secret: state } = await visits.issue({ ...purpose, verifier, nonce });
      const target = client.buildAuthorizationUrl(config, {
        redirect_uri: origin + CALLBACK_PATH,
        scope: "openid",
        code_challenge: await client.calculatePKCECodeChallenge(verifier),
        code_challenge_method: "S256",
        state,
        nonce,
      });
      return { url: target.href, state };
    },

    async finish(callback: URL, state: string | undefined) {
      const visit = await visits.take(state);
      if (!visit)
        throw new SandboxError("expired", "That sign-in has lapsed, or began in another browser.", "Try again.");
      const [client, config] = [await library(), await configuration()];
      const checks = { expectedState: state, expectedNonce: visit.nonce, pkceCodeVerifier: visit.verifier };
      const tokens = await client.authorizationCodeGrant(config, callback, checks).catch(refuse);
      const { sub } = tokens.claims() ?? refuse("it sent no ID token");
      return { next: visit.next, linkTo: visit.linkTo, subject: sub };
    },

    memberWith: async (subject: string) =>
      (await identities().where("subject", "=", subject).executeTakeFirst())?.memberId,

    isLinked: async (memberId: string) =>
      Boolean(await identities().where("memberId", "=", memberId).executeTakeFirst()),

    link: (subject: string, memberId: string) =>
      db
        .insertInto("companyIdentities")
        .values({ issuer: url.href, subject, memberId })
        .onConflict((conflict) => conflict.columns(["issuer", "subject"]).doUpdateSet({ memberId }))
        .execute(),
  };
}
