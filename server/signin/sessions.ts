// A person in a browser.
import type { IncomingMessage } from "node:http";
import type { Response } from "express";
import type { Accounts, Credential, CredentialSource } from "../accounts/index.ts";
import type { Caller } from "../platform/call.ts";
import { newId } from "../platform/ids.ts";
import { DAY_MS } from "../platform/time.ts";
import type { Settings } from "../settings.ts";
import { type Cookies, isFromOwnPage } from "./cookies.ts";
import { digestOf, newSecret } from "./secrets.ts";
import type { SignInDatabase } from "./tables.ts";

const SESSION_MS = 30 * DAY_MS;
/** Past it the oldest ends, since a refusal would lock its member out. */
const MAX_SESSIONS = 1000;

const asCredential = ({ id, memberId }: { id: string; memberId: string }): Credential => ({
  memberId,
  credentialId: id,
  scopes: null,
  isPerson: true,
});

export function createSessions(db: SignInDatabase, settings: Settings, cookies: Cookies, accounts: Accounts) {
  const live = () => db.selectFrom("sessions").selectAll().where("expiresAt", ">", Date.now());
  const byId = (id: string) => live().where("id", "=", id).executeTakeFirst();

  async function credentialOf(request: IncomingMessage): Promise<Credential | undefined> {
    const secret = cookies.get(request, "session");
    const row = secret && (await live().where("hash", "=", digestOf(secret)).executeTakeFirst());
    return row ? asCredential(row) : undefined;
  }

  async function end(which: ReturnType<typeof db.deleteFrom<"sessions">>): Promise<void> {
    for (const { id } of await which.returning("id").execute()) accounts.announceRevoked(id);
  }

  async function endOwn(request: IncomingMessage): Promise<void> {
    const secret = cookies.get(request, "session");
    if (secret) await end(db.deleteFrom("sessions").where("hash", "=", digestOf(secret)));
  }

  const source: CredentialSource = {
    identify: async (bearer, request) =>
      bearer === undefined && request && isFromOwnPage(request, settings) ? credentialOf(request) : undefined,
    isLive: async (id) => id.startsWith("ses_") && Boolean(await byId(id)),
  };

  return {
    source,

    /** Whose cookie the request holds, whichever page made the browser send it. So it is only for showing pages. */
    async memberOf(request: IncomingMessage): Promise<Caller | undefined> {
      const credential = await credentialOf(request);
      return credential && accounts.callerOf(credential);
    },

    ageOf: async ({ credentialId }: Caller) => Date.now() - ((await byId(credentialId))?.createdAt ?? 0),

    async start(response: Response, memberId: string): Promise<Credential> {
      await endOwn(response.req);
      const [id, secret, createdAt] = [newId("ses_"), newSecret(), Date.now()];
      const row = { id, hash: digestOf(secret), memberId, createdAt, expiresAt: createdAt + SESSION_MS };
      await db.insertInto("sessions").values(row).execute();
      const own = db.selectFrom("sessions").select("id").where("memberId", "=", memberId).orderBy("createdAt", "desc");
      await end(db.deleteFrom("sessions").where("id", "in", own.offset(MAX_SESSIONS).limit(MAX_SESSIONS)));
      cookies.set(response, "session", secret, SESSION_MS);
      return asCredential(row);
    },

    async signOut(response: Response): Promise<void> {
      await endOwn(response.req);
      cookies.set(response, "session", "", 0);
    },

    endOthers: ({ memberId, credentialId }: Caller) =>
      end(db.deleteFrom("sessions").where("memberId", "=", memberId).where("id", "!=", credentialId)),
  };
}
