// oidc-provider's state, in our database.
import { type Adapter, type AdapterPayload, errors } from "oidc-provider";
import { DAY_MS } from "../../platform/time.ts";
import { digestOf } from "../secrets.ts";
import type { SignInDatabase } from "../tables.ts";
import type { Connections } from "./connections.ts";

/** Anyone may register, so a registration lapses unless a person allows its client. */
const UNUSED_CLIENT_MS = 7 * DAY_MS;
/** Their ids are the secrets that clients hold. */
const SECRET_MODELS = ["AccessToken", "RefreshToken", "AuthorizationCode"];

export function recordStore(db: SignInDatabase, connections: Connections, model: string): Adapter {
  const isSecret = SECRET_MODELS.includes(model);
  const keyOf = (id: string) => (isSecret ? digestOf(id) : id);
  const remove = () => db.deleteFrom("oauthRecords").where("model", "=", model);

  async function findBy(column: "id" | "userCode", value: string): Promise<AdapterPayload | undefined> {
    const query = db.selectFrom("oauthRecords").select(["payload", "expiresAt"]).where("model", "=", model);
    const row = await query.where(column, "=", value).executeTakeFirst();
    return row && (row.expiresAt ?? Infinity) > Date.now() ? JSON.parse(row.payload) : undefined;
  }

  return {
    async upsert(id, payload, lifeSec) {
      // Who is signed in is our own cookie's business. A second session could only disagree with it.
      if (model === "Session") return;
      const values = {
        payload: JSON.stringify(isSecret ? { ...payload, jti: undefined } : payload),
        grantId: model === "Grant" ? id : (payload.grantId ?? null),
        userCode: payload.userCode ?? null,
        expiresAt: Date.now() + (lifeSec === undefined ? UNUSED_CLIENT_MS : lifeSec * 1000),
      };
      await db
        .insertInto("oauthRecords")
        .values({ model, id: keyOf(id), ...values })
        .onConflict((conflict) => conflict.columns(["model", "id"]).doUpdateSet(values))
        .execute();
      if (model === "AccessToken" && payload.grantId) await connections.noteRefresh(payload.grantId);
    },

    async find(id) {
      const payload = await findBy("id", keyOf(id));
      return payload && isSecret ? { ...payload, jti: id } : payload;
    },

    findByUserCode: (code) => findBy("userCode", code),
    findByUid: async () => undefined,

    /** A second use of what is marked `consumed` ends the whole grant. That is right only for a code: see rotation.ts. */
    async consume(id) {
      if (model === "DeviceCode") return this.destroy(id);
      if (model !== "AuthorizationCode") return;
      const { consumed: _, ...unused } = (await findBy("id", keyOf(id))) ?? {};
      const isFirst = await db
        .updateTable("oauthRecords")
        .set({ payload: JSON.stringify({ ...unused, consumed: Math.floor(Date.now() / 1000) }) })
        .where((row) => row.and({ model, id: keyOf(id), payload: JSON.stringify(unused) }))
        .returning("id")
        .executeTakeFirst();
      if (!isFirst) throw new errors.InvalidGrant("the code was used twice at once");
    },

    async destroy(id) {
      if (model === "Grant") await connections.end(id);
      else await remove().where("id", "=", keyOf(id)).execute();
    },

    revokeByGrantId: async (grantId) => void (await remove().where("grantId", "=", grantId).execute()),
  };
}
