// How oidc-provider is set up. This file is loaded on first use.
import type { Request, Response } from "express";
import Provider, { type ClientMetadata, type Configuration, errors, interactionPolicy } from "oidc-provider";
import { isLoopback } from "../../../sdk/loopback.ts";
import { ADAPTER_CLIENT_ID, DEVICE_GRANT, resourceOf } from "../../../sdk/oauth-names.ts";
import { log } from "../../platform/log.ts";
import { html, sendPage } from "../../platform/page.ts";
import { DAY_MS } from "../../platform/time.ts";
import type { Parts } from "../parts.ts";
import { IDLE_CONNECTION_MS } from "./connections.ts";
import { FLOW_MS, flowCookie, paths } from "./names.ts";
import { mayRotate } from "./rotation.ts";
import { allScopes, scopesAskedFor, usualScopes } from "./scopes.ts";
import { signingKey } from "./signing-key.ts";
import { recordStore } from "./store.ts";

const MAX_DOCUMENT_BYTES = 64 * 1024;
const MAX_CLIENT_LENGTH = 8 * 1024;
const GRANT_TYPES = ["authorization_code", "refresh_token"];

const adapterClient: ClientMetadata = {
  client_id: ADAPTER_CLIENT_ID,
  client_name: "ParallelSandbox adapter",
  grant_types: [DEVICE_GRANT, "refresh_token"],
  response_types: [],
  token_endpoint_auth_method: "none",
};

/** Makes what clients really register fit, and drops what would only get in their way. */
function tidyClient(client: ClientMetadata): void {
  if (client.client_id === ADAPTER_CLIENT_ID) return;
  // A native client may use any loopback port, a scheme of its own or HTTPS, but never plain HTTP to another host.
  Object.assign(client, { application_type: "native", grant_types: GRANT_TYPES, response_types: ["code"] });
  for (const name of ["scope", "sector_identifier_uri", "id_token_signed_response_alg"]) delete client[name];
  if (JSON.stringify(client).length > MAX_CLIENT_LENGTH) {
    throw new errors.InvalidClientMetadata(`a client's metadata has at most ${MAX_CLIENT_LENGTH} characters`);
  }
}

/** The person is asked every time: on a loopback redirect, any program can pose as a client that they allowed before. */
const alwaysAsk = () =>
  new interactionPolicy.Prompt(
    { name: "consent", requestable: true },
    new interactionPolicy.Check("always", "the person must allow it", "consent_required", ({ oidc }) => !oidc.result),
  );

function features(origin: string, { limits }: Parts): Configuration["features"] {
  const off = { enabled: false };
  return {
    devInteractions: off,
    dPoP: off,
    pushedAuthorizationRequests: off,
    rpInitiatedLogout: off,
    userinfo: off,
    registration: { enabled: true, issueRegistrationAccessToken: false },
    revocation: { enabled: true, allowedPolicy: (_ctx, client, token) => token.clientId === client.clientId },
    deviceFlow: { enabled: true, deviceInfo: ({ req }) => ({ address: (req as Request).ip }) },
    clientIdMetadataDocument: {
      enabled: true,
      ack: "draft-03",
      allowFetch: (ctx) =>
        !ctx ||
        limits.begin(ctx.req as Request).then(
          () => true,
          () => false,
        ),
    },
    resourceIndicators: {
      defaultResource: () => resourceOf(origin),
      useGrantedResource: () => true,
      getResourceServerInfo(_ctx, resource) {
        const audience = resourceOf(origin);
        if (![audience, origin].includes(`${URL.parse(resource)}`.replace(/\/$/, ""))) {
          throw new errors.InvalidTarget(`this server gives tokens only for ${audience}`);
        }
        return { audience, scope: allScopes.join(" "), accessTokenFormat: "opaque" };
      },
    },
  };
}

export async function createProvider(origin: string, parts: Parts): Promise<Provider> {
  const { db, connections, cookies, accounts } = parts;
  const provider = new Provider(origin, {
    adapter: (model) => recordStore(db, connections, model),
    jwks: { keys: [await signingKey(db)] },
    routes: paths,
    features: features(origin, parts),
    clients: [adapterClient],
    clientDefaults: { id_token_signed_response_alg: "ES256" },
    clientAuthMethods: ["none", "client_secret_basic", "client_secret_post", "private_key_jwt"],
    clientBasedCORS: () => false,
    extraClientMetadata: { properties: ["software_id"], validator: (_ctx, _key, _value, client) => tidyClient(client) },
    responseTypes: ["code"],
    pkce: { required: () => true },
    scopes: ["offline_access", ...usualScopes],
    extraParams: {
      machine: null,
      scope({ oidc: { params = {} } }, scope) {
        // Every client gets a refresh token, and some name `offline_access` again when they use it.
        params.scope = [...new Set([...(scope?.split(" ") ?? []), ...scopesAskedFor(scope), "offline_access"])].join(
          " ",
        );
      },
    },
    cookies: { names: { session: "psbx_oauth", interaction: "psbx_oauth_flow", resume: "psbx_oauth_resume" } },
    interactions: {
      policy: [new interactionPolicy.Prompt({ name: "login", requestable: true }), alwaysAsk()],
      url({ res }, { uid }) {
        cookies.set(res as Response, flowCookie(uid), "1", FLOW_MS);
        return `/oauth/consent/${uid}`;
      },
    },
    findAccount: async (_ctx, id) =>
      (await accounts.members.byId(id)) && { accountId: id, claims: () => ({ sub: id }) },
    expiresWithSession: () => false,
    issueRefreshToken: () => true,
    rotateRefreshToken: (ctx) => mayRotate(parts, ctx),
    revokeGrantPolicy: () => true,
    ttl: {
      AccessToken: 3600,
      IdToken: 3600,
      RefreshToken: IDLE_CONNECTION_MS / 1000,
      Grant: (3650 * DAY_MS) / 1000,
      DeviceCode: FLOW_MS / 1000,
      Interaction: FLOW_MS / 1000,
      Session: 1,
    },
    fetch: (url, init) =>
      parts.fetch(String(url), {
        headers: [...new Headers(init?.headers)],
        redirect: "manual",
        signal: init?.signal,
      }) as Promise<globalThis.Response>,
    fetchResponseBodyLimits: { "client_id metadata document": MAX_DOCUMENT_BYTES, jwks_uri: MAX_DOCUMENT_BYTES },
    renderError(ctx, { error, error_description }) {
      ctx.respond = false;
      const body = html`<p>The request was refused: <strong>${error_description ?? error}</strong>.</p>
<p>Start again from your client. If that fails too, remove this server there and add it anew.</p>`;
      sendPage(ctx.res, { title: "This client cannot connect", body, status: Math.max(400, ctx.status) });
    },
  });
  // The forwarded headers that it reads are always our own; see `index.ts`.
  provider.proxy = true;
  // Anyone can register any address, so a faulty request must not send a person there before they have seen it.
  provider.on("authorization.error", ({ oidc }, error) => {
    const { protocol, hostname = "" } = URL.parse(String(oidc.params?.redirect_uri)) ?? {};
    if (oidc.route !== "resume" && !(protocol === "http:" && isLoopback(hostname))) error.allow_redirect = false;
  });
  provider.on("server_error", (_ctx, err) => log.error({ err }, "An OAuth request failed"));
  return provider;
}
