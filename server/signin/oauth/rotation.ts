// What a refresh token is worth once another has replaced it. Strictly, a second use is theft and ends the sign-in.
// But each process of a client keeps a copy of its own, so the rule goes by what tells those from a thief: their address.
import type { Request } from "express";
import { errors, type KoaContextWithOIDC } from "oidc-provider";
import type { SandboxError } from "../../../tools/errors.ts";
import { DAY_MS } from "../../platform/time.ts";
import { networkOf } from "../limits.ts";
import type { Parts } from "../parts.ts";
import { digestOf } from "../secrets.ts";

/** A hosted client races itself, or repeats a request, from several addresses. */
const RACE_MS = 60_000;
/** At the address of the last refresh: a process that lay idle. */
const NEAR_MS = 7 * DAY_MS;
/** At any other: a laptop that was carried home. It gets no new refresh token, so a thief gets nothing that lasts. */
const FAR_MS = DAY_MS;

/** A client forgets its sign-in on `invalid_grant`, and keeps it on this. */
function tryLater({ status, message, hint }: SandboxError): never {
  throw Object.assign(new errors.TemporarilyUnavailable(`${message} ${hint}`), { status, statusCode: status });
}

/** Resolves to whether a refresh gives a new refresh token, which then replaces all of the earlier ones. */
export async function mayRotate(parts: Parts, { oidc, req }: KoaContextWithOIDC): Promise<boolean> {
  const { db, accounts, connections, limits, record } = parts;
  const { jti = "", grantId: id = "", accountId: memberId = "" } = oidc.entities.RefreshToken ?? {};
  const [address = "", now] = [(req as Request).ip, Date.now()];
  const network = networkOf(address);
  const shown = await db
    .selectFrom("oauthRecords")
    .innerJoin("oauthConnections", "oauthConnections.id", "grantId")
    .select(["replacedAt", "network"])
    .where((row) => row.and({ model: "RefreshToken", "oauthRecords.id": digestOf(jti) }))
    .executeTakeFirst();
  if (!shown) throw new errors.InvalidGrant("it has been revoked");
  const ageMs = now - (shown.replacedAt ?? now);
  const isFar = ageMs > RACE_MS && shown.network !== network;
  const isStolen = isFar && ageMs > FAR_MS;
  if (isStolen) await connections.end(id);
  else await limits.refresh(id).catch(tryLater);

  if (isFar) {
    const holder = await accounts.callerOf({ memberId, credentialId: id, scopes: [], isPerson: false });
    if (holder) await record(holder, isStolen ? "token_stolen" : "token_reused", { id, address });
    if (isStolen) throw new errors.InvalidGrant("it was replaced at another address");
    return false;
  }
  if (ageMs > NEAR_MS) throw new errors.InvalidGrant("it was replaced long ago");
  const tokens = db.updateTable("oauthRecords").where((row) => row.and({ grantId: id, model: "RefreshToken" }));
  await tokens.where("replacedAt", "is", null).set({ replacedAt: now }).execute();
  await db.updateTable("oauthConnections").set({ network }).where("id", "=", id).execute();
  return true;
}
