import { Router } from "express";
import { CONNECTOR_PATH } from "../../boxd/protocol/connector.ts";
import { placeSettings } from "../../boxd/protocol/settings.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Commands } from "../commands/index.ts";
import { type Network, showAddress } from "../network/index.ts";
import type { OpenBox } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { guardedBy } from "../platform/guard.ts";
import { oncePerLink } from "../platform/once-per-link.ts";
import type { Secrets } from "../secrets/index.ts";
import { environmentHandlers } from "./handlers.ts";
import { createLines, tokenHashOf } from "./lines.ts";
import { filesOf } from "./settings.ts";
import { createEnvironmentStore } from "./store.ts";

export { environmentMigrations } from "./tables.ts";
export { createLines, tokenHashOf };

interface Dependencies {
  boxes: Boxes;
  commands: Commands;
  network: Network;
  secrets: Secrets;
}

export function createEnvironments(context: Context, { boxes, commands, network, secrets }: Dependencies) {
  const store = createEnvironmentStore(context, secrets.vault);
  const lines = createLines(context, "connector");
  const placeOnce = oncePerLink("Placing an environment's settings");

  /** Also brings the box's files up to date. */
  async function settingsIn(box: OpenBox) {
    const settings = (await store.ofBox(box))?.settings;
    await placeOnce(box.link, settings, () => box.link.call(placeSettings, { files: filesOf(settings ?? new Map()) }));
    return settings;
  }

  boxes.extend({
    admit: async ({ environment }, { caller }) =>
      void (environment && (await store.named(caller.accountId, environment))),
    async created(box, { environment }) {
      if (environment) await store.choose(box.id, (await store.named(box.accountId, environment)).id);
    },
    connected: async (box) => void (await settingsIn(box)),
    bequeath: async (box) => ({ environment: (await store.ofBox(box))?.name }),
  });

  commands.extend({ env: async (box) => (await settingsIn(box))?.get("")?.variables ?? {} });
  secrets.extend({ values: async (accountId) => (await store.of(accountId)).credentials });

  network.extend({
    envOf: async (box, service) => (await store.ofBox(box))?.settings.get(service)?.variables ?? {},

    externalBaseUrl: async ({ environment }, accountId) =>
      environment && (await store.named(accountId, environment)).externalBaseUrl,

    async claim(box, to) {
      const address = showAddress(to);
      const able = (await store.ofBox(box))?.connectors.filter(({ addresses }) => addresses.includes(address));
      const [connector] = able && able.length > 1 ? [...(await lines.onlineAmong(able)), ...able] : (able ?? []);
      return connector && (() => lines.dial(connector, address));
    },
  });

  const router = Router().get(CONNECTOR_PATH, guardedBy("signature"), async (request) => {
    const tokenHash = tokenHashOf(request);
    const query = store.db.selectFrom("connectors").select("name").where("tokenHash", "=", tokenHash);
    const isKnown = async () => Boolean(await query.executeTakeFirst());
    if (!(await isKnown())) {
      const hint = "Get a token with environment_connect. An API key will not do.";
      throw new SandboxError("unauthorized", "No connector has this token.", hint);
    }
    await lines.accept(request, tokenHash, isKnown);
  });

  return { handlers: environmentHandlers(store, lines, secrets), router };
}
