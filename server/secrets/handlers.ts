import { SandboxError } from "../../tools/errors.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Network } from "../network/index.ts";
import type { Handlers } from "../platform/call.ts";
import { iso } from "../platform/time.ts";
import type { Secret, SecretStore } from "./store.ts";

const SET_HINT = "An admin stores it with `parallelsandbox secret-set`, or PUT /v1/secrets/NAME.";

export function checkNames(secrets: Secret[], names: string[]): void {
  for (const name of names) {
    const secret = secrets.find((secret) => secret.name === name);
    if (!secret) throw new SandboxError("not_found", `There is no secret ${name}.`, `See sandbox_secrets. ${SET_HINT}`);
    if (secret.value === undefined) {
      const hint = "Start the service with its earlier secrets.key or PARALLELSANDBOX_SECRETS_KEY, or set it again.";
      throw new SandboxError("conflict", `${name} was encrypted with another key than the service has now.`, hint);
    }
  }
}

function namesOf(secrets: Secret[]) {
  const bound = secrets.filter(({ hosts }) => hosts.length).map(({ name, hosts }) => [name, hosts]);
  return { names: secrets.map(({ name }) => name), boundTo: bound.length ? Object.fromEntries(bound) : undefined };
}

export function secretHandlers(
  store: SecretStore,
  boxes: Boxes,
  network: Network,
  refresh: (boxIds: string[]) => Promise<void>,
): Handlers<"sandbox_secrets" | "secret_set" | "secret_list" | "secret_delete"> {
  return {
    async sandbox_secrets({ id, names = [] }, { caller: { accountId }, conversationId }) {
      const { current } = await store.of(accountId);
      if (id === undefined && names.length) throw new SandboxError("invalid_argument", "id: required with names");
      if (id === undefined) return namesOf(current);
      const box = await boxes.find(accountId, id);
      checkNames(current, names);
      if (names.length) {
        await boxes.use(
          box,
          (open) => store.give(box, names).then(() => network.refresh(open)),
          conversationId ?? null,
        );
        await boxes.addStep(id, "secrets", { summary: `Gave it ${names.join(", ")}`, ok: true });
      }
      return namesOf(await store.heldBy(box));
    },

    async secret_set({ name, value, ...input }, { caller: { accountId } }) {
      // Replacing a value must not let it into boxes unasked.
      const hosts = input.hosts ?? (await store.of(accountId)).current.find((old) => old.name === name)?.hosts ?? [];
      if (hosts.length && !/^[ -~]+$/.test(value.trim())) {
        throw new SandboxError(
          "invalid_argument",
          "value: a bound secret goes in headers, so it is one line of ASCII.",
        );
      }
      const updatedAt = Date.now();
      await refresh(await store.set(accountId, name, value, hosts, updatedAt));
      return { name, hosts, updatedAt: iso(updatedAt) };
    },

    async secret_list(_input, { caller }) {
      const { current } = await store.of(caller.accountId);
      return { secrets: current.map(({ name, hosts, updatedAt }) => ({ name, hosts, updatedAt: iso(updatedAt) })) };
    },

    async secret_delete({ name }, { caller: { accountId } }) {
      if (!(await store.of(accountId)).current.some((secret) => secret.name === name)) {
        throw new SandboxError("not_found", `There is no secret ${name}.`, "See secret_list.");
      }
      await refresh(await store.remove(accountId, name));
      return { ok: true };
    },
  };
}
