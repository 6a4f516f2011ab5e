import type { Kysely } from "kysely";
import type { Migrations } from "../platform/database.ts";

export type SignInTables = {
  sessions: { id: string; hash: string; memberId: string; createdAt: number; expiresAt: number };
  /** Secrets that work once: sign-in links, passkey challenges, visits to the company's provider. */
  signinTickets: { hash: string; value: string; expiresAt: number };
  passwords: { memberId: string; hash: string };
  passkeys: { id: string; memberId: string; publicKey: string; counter: number; createdAt: number };
  companyIdentities: { issuer: string; subject: string; memberId: string };
  oauthRecords: {
    model: string;
    id: string;
    payload: string;
    grantId: string | null;
    userCode: string | null;
    expiresAt: number | null;
    /** Of a refresh token that is no longer the newest. */
    replacedAt: number | null;
  };
  /** One for each time that a person allowed a client. Its id is that of the OAuth grant. */
  oauthConnections: {
    id: string;
    accountId: string;
    memberId: string;
    name: string;
    scope: string;
    createdAt: number;
    refreshedAt: number | null;
    /** Where its refresh token was last replaced. */
    network: string | null;
  };
};

export type SignInDatabase = Kysely<SignInTables>;

export const signInMigrations: Migrations = {
  async "signin-1"(db) {
    /** A column whose name ends in `?` may be null. */
    async function create(name: string, key: string[], texts: string[], numbers: string[], indexed: string[]) {
      let table = db.schema.createTable(name).addPrimaryKeyConstraint(`${name}_key`, key as never[]);
      for (const column of [...texts, ...numbers]) {
        const type = texts.includes(column) ? "text" : "bigint";
        table = table.addColumn(column.replace("?", ""), type, (it) => (column.endsWith("?") ? it : it.notNull()));
      }
      await table.execute();
      for (const column of indexed) await db.schema.createIndex(`${name}_${column}`).on(name).column(column).execute();
    }
    await create("sessions", ["hash"], ["id", "hash", "memberId"], ["createdAt", "expiresAt"], ["memberId"]);
    await create("signinTickets", ["hash"], ["hash", "value"], ["expiresAt"], []);
    await create("passwords", ["memberId"], ["memberId", "hash"], [], []);
    await create("passkeys", ["id"], ["id", "memberId", "publicKey"], ["counter", "createdAt"], ["memberId"]);
    await create("companyIdentities", ["issuer", "subject"], ["issuer", "subject", "memberId"], [], ["memberId"]);
    const record = ["model", "id", "payload", "grantId?", "userCode?"];
    await create("oauthRecords", ["model", "id"], record, ["expiresAt?"], ["grantId", "userCode"]);
    const connection = ["id", "accountId", "memberId", "name", "scope"];
    await create("oauthConnections", ["id"], connection, ["createdAt", "refreshedAt?"], ["accountId"]);
  },
  async "signin-2"({ schema }) {
    await schema.alterTable("oauthRecords").addColumn("replacedAt", "bigint").execute();
    await schema.alterTable("oauthConnections").addColumn("network", "text").execute();
  },
};
