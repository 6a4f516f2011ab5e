import type { Audit } from "../audit/index.ts";
import type { Handlers } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { newId } from "../platform/ids.ts";
import { createCredentials } from "./credentials.ts";
import { createInvitations } from "./invitations.ts";
import { keyHandlers, setStartKeys } from "./keys.ts";
import { createMembers } from "./members.ts";
import { addKey, addMember } from "./store.ts";
import type { AccountsDb, AccountTables } from "./tables.ts";

export type { Credential, CredentialSource } from "./credentials.ts";
export { accountMigrations } from "./tables.ts";

export async function createAccounts(context: Context, { audit }: { audit: Audit }) {
  const db: AccountsDb = context.db.withTables<AccountTables>();
  const credentials = createCredentials(db, context.topics);
  const members = createMembers(db, credentials);
  const invitations = createInvitations(db);

  const addAccount = (name: string, isOperator: 0 | 1) =>
    db.transaction().execute(async (trx) => {
      const accountId = newId("acc_");
      await trx.insertInto("accounts").values({ id: accountId, name, createdAt: Date.now() }).execute();
      await audit.begin(trx, accountId);
      return addMember(trx, { accountId, name: "Owner", role: "owner", isOperator });
    });

  const operator =
    (await db.selectFrom("members").selectAll().where("isOperator", "=", 1).executeTakeFirst()) ??
    (await addAccount("My team", 1));
  await setStartKeys(db, operator.id, context.settings);

  const accountOf = (id: string) =>
    db.selectFrom("accounts").select(["id", "name"]).where("id", "=", id).executeTakeFirstOrThrow();

  const own: Handlers<"whoami" | "account_create"> = {
    async whoami(_, { caller: { accountId, memberId, name, credentialId, role, scopes, isOperator } }) {
      const account = await accountOf(accountId);
      const member = { id: memberId, name, email: (await members.byId(memberId))?.email ?? null };
      return { account, member, credentialId, role, scopes, isOperator };
    },

    async account_create({ name }) {
      const owner = await addAccount(name, 0);
      const { key } = await addKey(db, { memberId: owner.id, name: "First key", scopes: null });
      return { id: owner.accountId, key };
    },
  };

  return {
    handlers: { ...own, ...members.handlers, ...invitations.handlers, ...keyHandlers(db, credentials) },
    ...credentials,
    members,
    invitations,
    operatorAccountId: operator.accountId,
    nameOf: async (id: string) => (await accountOf(id)).name,
    all: () => db.selectFrom("accounts").selectAll().orderBy("createdAt").execute(),
  };
}

export type Accounts = Awaited<ReturnType<typeof createAccounts>>;
