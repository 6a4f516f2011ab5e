// The clients that people have allowed, and the check of their tokens, which needs no OAuth library.
import { type InferResult, sql } from "kysely";
import { resourceOf } from "../../../sdk/oauth-names.ts";
import { isAtLeast } from "../../../tools/access.ts";
import { SandboxError } from "../../../tools/errors.ts";
import type { Accounts, CredentialSource } from "../../accounts/index.ts";
import type { Caller, Handlers } from "../../platform/call.ts";
import { originOf } from "../../platform/origin.ts";
import { DAY_MS, iso } from "../../platform/time.ts";
import type { Settings } from "../../settings.ts";
import { digestOf } from "../secrets.ts";
import type { SignInDatabase } from "../tables.ts";
import { scopesAskedFor } from "./scopes.ts";

/** A client that has not been used for this long signs in again. */
export const IDLE_CONNECTION_MS = 90 * DAY_MS;
/** For a member. Past it, the one that was unused for longest signs in again. */
const MAX_CONNECTIONS = 1000;

export function createConnections(db: SignInDatabase, settings: Settings, accounts: Accounts) {
  const connections = db.selectFrom("oauthConnections");
  const lastUse = sql<number>`coalesce("refreshedAt", "createdAt")`;
  // Every call of a signed-in client runs this, so it is compiled once.
  const tokenQuery = connections
    .innerJoin("oauthRecords", "oauthRecords.grantId", "oauthConnections.id")
    .select(["oauthConnections.id", "memberId", "scope", "payload", "expiresAt"])
    .where("model", "=", sql.lit("AccessToken"))
    .where("oauthRecords.id", "=", "")
    .compile();

  function visibleTo({ accountId, memberId, role }: Caller) {
    const all = connections.selectAll().where("accountId", "=", accountId).where("refreshedAt", "is not", null);
    return isAtLeast(role, "admin") ? all : all.where("memberId", "=", memberId);
  }

  async function end(id: string, by?: Caller): Promise<void> {
    await db.deleteFrom("oauthConnections").where("id", "=", id).execute();
    await db.deleteFrom("oauthRecords").where("grantId", "=", id).execute();
    accounts.announceRevoked(id, by);
  }

  const source: CredentialSource = {
    async identify(bearer, request) {
      if (!bearer || !request) return undefined;
      const [row] = (
        await db.executeQuery<InferResult<typeof tokenQuery>[number]>({ ...tokenQuery, parameters: [digestOf(bearer)] })
      ).rows;
      if (!row?.expiresAt || row.expiresAt <= Date.now()) return undefined;
      const { aud, scope = "" } = JSON.parse(row.payload) as { aud?: string; scope?: string };
      if (aud !== resourceOf(originOf(request, settings))) return undefined;
      // A refresh that names none of our scopes gives a token with none, and means those that were allowed.
      const scopes = scopesAskedFor(scope || row.scope);
      return { memberId: row.memberId, credentialId: row.id, scopes, isPerson: false };
    },
    isLive: async (id) =>
      id.startsWith("cli_") && Boolean(await connections.select("id").where("id", "=", id).executeTakeFirst()),
  };

  const handlers: Handlers<"client_list" | "client_revoke"> = {
    async client_list(_, { caller }) {
      const rows = await visibleTo(caller).orderBy("createdAt", "desc").execute();
      const members = await Promise.all(rows.map(({ memberId }) => accounts.members.byId(memberId)));
      return {
        clients: rows
          .filter((_, index) => members[index])
          .map(({ id, name, memberId, scope, createdAt, refreshedAt }) => {
            const times = { createdAt: iso(createdAt), refreshedAt: iso(refreshedAt ?? createdAt) };
            return { id, name, memberId, scopes: scope.split(" "), ...times };
          }),
      };
    },

    async client_revoke({ id }, { caller }) {
      const row = await visibleTo(caller).where("id", "=", id).executeTakeFirst();
      if (!row) throw new SandboxError("not_found", "There is no client with that id.", "Find it with client_list.");
      const holder = await accounts.members.byId(row.memberId);
      if (holder && !isAtLeast(caller.role, holder.role)) {
        throw new SandboxError("forbidden", "Only an owner may sign out an owner's client.", "Ask an owner.");
      }
      await end(id, caller);
      return { ok: true };
    },
  };

  return {
    source,
    handlers,
    end,

    async add(id: string, { accountId, memberId }: Caller, client: { id: string; name: string }, scope: string) {
      const row = { id, accountId, memberId, name: client.name, scope, createdAt: Date.now() };
      await db.insertInto("oauthConnections").values(row).execute();
      const own = connections
        .select("id")
        .where((eb) => eb.and({ accountId, memberId }))
        .orderBy(lastUse, "desc");
      for (const unused of await own.offset(MAX_CONNECTIONS).limit(MAX_CONNECTIONS).execute()) await end(unused.id);
      const registration = db.updateTable("oauthRecords").where("model", "=", "Client").where("id", "=", client.id);
      await registration.set({ expiresAt: null }).execute();
    },

    noteRefresh: (id: string) =>
      db.updateTable("oauthConnections").set({ refreshedAt: Date.now() }).where("id", "=", id).execute(),

    async endIdle(): Promise<void> {
      const idle = connections.select("id").where(lastUse, "<", Date.now() - IDLE_CONNECTION_MS);
      for (const { id } of await idle.execute()) await end(id);
    },
  };
}

export type Connections = ReturnType<typeof createConnections>;
