import { TRUST_BUNDLE } from "../../boxd/protocol/setting-paths.ts";
import { trustAuthority } from "../../boxd/protocol/settings.ts";
import type { Tool } from "../../tools/define.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Commands } from "../commands/index.ts";
import type { Address, Network } from "../network/index.ts";
import type { Box } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { Extensions } from "../platform/extensions.ts";
import { oncePerLink } from "../platform/once-per-link.ts";
import { isBoundTo } from "./binding.ts";
import { createCertificates } from "./certificates.ts";
import { checkNames, secretHandlers } from "./handlers.ts";
import { Masker } from "./masker.ts";
import { createRefresher } from "./refresher.ts";
import { labelOf, maskResult, refuseMasks } from "./results.ts";
import { putSecret } from "./route.ts";
import { spellingsOf } from "./spellings.ts";
import { createSecretStore } from "./store.ts";
import { createVault } from "./vault.ts";

export { isBoundTo } from "./binding.ts";
export { secretMigrations } from "./tables.ts";
export type { Vault } from "./vault.ts";

type NamedValue = { name: string; value: string | undefined };

interface SecretExtension {
  /** More values to mask. It must give the same array until they change. */
  values(accountId: string): Promise<NamedValue[]>;
}

interface Dependencies {
  boxes: Boxes;
  commands: Commands;
  network: Network;
}

/** These runtimes bring a list of authorities of their own. */
const trustVariables = {
  NODE_EXTRA_CA_CERTS: TRUST_BUNDLE,
  REQUESTS_CA_BUNDLE: TRUST_BUNDLE,
  SSL_CERT_FILE: TRUST_BUNDLE,
};

export function createSecrets(context: Context, { boxes, commands, network }: Dependencies) {
  const vault = createVault(context.keyFor("secrets"));
  const store = createSecretStore(context, vault);
  const certificates = createCertificates(context.db, vault);
  const extensions = new Extensions<SecretExtension>();
  const trustOnce = oncePerLink("Trusting the authority of bound secrets");
  const refresh = createRefresher(context.replicas, boxes, network);
  const maskers = new WeakMap<object, { lists: NamedValue[][]; names: string[]; masker: Masker }>();

  /** For the whole account, since a fork, a link or a log can carry a value beyond the box that was given it. */
  async function maskingOf(accountId: string) {
    const stored = await store.of(accountId);
    const lists = await extensions.ask((extension) => extension.values(accountId));
    const known = maskers.get(stored);
    if (known?.lists.every((list, index) => list === lists[index])) return known;
    const all = [...stored.current, ...stored.former, ...lists.flat()];
    const labelled = all.flatMap(({ name, value }) =>
      value ? spellingsOf(value).map((value) => ({ value, label: labelOf(name) })) : [],
    );
    const masking = { lists, names: all.map(({ name }) => name), masker: new Masker(labelled) };
    maskers.set(stored, masking);
    return masking;
  }
  const maskerOf = async (accountId: string) => (await maskingOf(accountId)).masker;

  async function boundFor(box: Box, to: Address) {
    return (await store.heldBy(box)).flatMap(({ hosts, value, placeholder }) =>
      value && isBoundTo(hosts, to) ? { value: value.trim(), placeholder } : [],
    );
  }

  boxes.extend({
    admit: async ({ secrets = [] }, { caller }) => checkNames((await store.of(caller.accountId)).current, secrets),
    created: async (box, { secrets }) => (secrets?.length ? store.give(box, secrets) : undefined),
    bequeath: async (box) => ({ secrets: (await store.heldBy(box)).map(({ name }) => name) }),
  });

  commands.extend({
    async env(box) {
      const held = await store.heldBy(box);
      const variables = held.flatMap(({ name, value, hosts, placeholder }) =>
        value ? [[name, hosts.length ? placeholder : value]] : [],
      );
      if (!held.some(({ hosts }) => hosts.length)) return Object.fromEntries(variables);
      const pem = await certificates.authorityPem();
      await trustOnce(box.link, pem, () => box.link.call(trustAuthority, { pem }));
      return { ...trustVariables, ...Object.fromEntries(variables) };
    },
    async log(box, bytes, isUnfinished) {
      const masker = await maskerOf(box.accountId);
      return masker.isEmpty ? bytes : masker.stream(bytes, { cutEnd: isUnfinished });
    },
  });

  network.extend({
    async wrap(box, to, dial) {
      if (!(await boundFor(box, to)).length) return undefined;
      const [{ openHop }, secureContext] = await Promise.all([import("./hop.ts"), certificates.contextFor(to.host)]);
      return openHop({ to, dial, secureContext, secrets: () => boundFor(box, to) });
    },
    async wrapPlain(box, to, dial) {
      if (!(await boundFor(box, to)).length) return undefined;
      return (await import("./hop.ts")).openHop({ to, dial, secrets: () => boundFor(box, to) });
    },
  });

  const handlers = secretHandlers(store, boxes, network, refresh);

  return {
    handlers,
    routes: [putSecret(handlers.secret_set)],
    vault,
    maskerOf,
    extend: extensions.add,
    refresh,

    /** Runs a call, and masks its result or its failure. */
    async masking(accountId: string, tool: Tool, input: object, run: () => Promise<object>): Promise<object> {
      // The account's own operations hold nothing from a box, and the keys that they hand out must be whole.
      if (tool.scope && tool.scope !== "sandbox") return run();
      if (tool.name === "sandbox_files") refuseMasks((await maskingOf(accountId)).names, input);
      const result = await run().catch(async (error) => {
        if (!(error instanceof SandboxError)) throw error;
        const masker = await maskerOf(accountId);
        throw new SandboxError(error.code, masker.text(error.message), masker.text(error.hint));
      });
      return maskResult(await maskerOf(accountId), result);
    },
  };
}

export type Secrets = ReturnType<typeof createSecrets>;
