// What a start asks for, checked before anything is stored.
import { addressOfUrl, isListed, showAddress } from "../../sdk/addresses.ts";
import { boxPath, OPEN_FOLDERS } from "../../tools/box-path.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { InputOf } from "../../tools/index.ts";
import type { Box, BoxCall, Call } from "../platform/call.ts";
import { isBoundTo } from "../secrets/index.ts";
import { type Harness, harnessFor } from "./harnesses.ts";
import type { Parts } from "./parts.ts";
import type { Setup } from "./tables.ts";

export type Wishes = Pick<InputOf<"sandbox_agent">, keyof Setup | "harness">;

/** The account's secrets, or those of one box, with the hosts of each. */
export async function hostsBySecret({ secrets }: Parts, call: Call, id?: string): Promise<Map<string, string[]>> {
  const { names, boundTo = {} } = await secrets.handlers.sandbox_secrets({ id }, call);
  return new Map(names.map((name) => [name, Object.hasOwn(boundTo, name) ? (boundTo[name] ?? []) : []]));
}

const modelAddressOf = ({ baseUrl }: Harness) => (baseUrl ? addressOfUrl(new URL(baseUrl)) : undefined);

/** A key that is not bound would be in the box, for whatever the model is talked into running. */
export function keyProblemOf(harness: Harness, stored: Map<string, string[]>): SandboxError | undefined {
  const [{ key }, to] = [harness, modelAddressOf(harness)];
  if (!key || !to) return undefined;
  const hosts = stored.get(key);
  if (hosts && isBoundTo(hosts, to)) return undefined;
  const host = showAddress(to).replace(/:443$/, "");
  const hint = `An admin runs \`parallelsandbox secret-set ${key} --value-file - --hosts ${host}\`, or adds it in the app's settings.`;
  return hosts
    ? new SandboxError("conflict", `The secret ${key} is not bound to ${host}.`, hint)
    : new SandboxError("not_found", `The model's key is missing: there is no secret ${key}.`, hint);
}

/** Gives the box the placeholder of the model's key. */
async function openWayToModel(parts: Parts, harness: Harness, call: BoxCall<Box>): Promise<void> {
  const [{ id }, to] = [call.box, modelAddressOf(harness)];
  const { egress } = await parts.boxes.handlers.sandbox_status({ id, fields: ["egress"] }, call);
  if (to && !isListed(to, egress?.allow)) {
    const hint = `Add "${to.host}" to it with sandbox_wire.`;
    throw new SandboxError(
      "conflict",
      `This box's egress.allow does not list ${showAddress(to)}, the model's host.`,
      hint,
    );
  }
  if (harness.key && !(await hostsBySecret(parts, call, id)).has(harness.key)) {
    await parts.secrets.handlers.sandbox_secrets({ id, names: [harness.key] }, call);
  }
}

export async function checkSetup(parts: Parts, input: Wishes, call: Call) {
  const { cmd, model, baseUrl, permissions = "ask", turnSec = 3600, idleSec = 300 } = input;
  if (cmd && (input.harness || model || baseUrl)) {
    throw new SandboxError(
      "invalid_argument",
      "cmd: it goes with no harness, model or baseUrl. Put those in the command.",
    );
  }
  const cwd = boxPath("cwd", input.cwd ?? ".", OPEN_FOLDERS);
  const setup: Setup = { cmd, model, baseUrl, cwd, permissions, turnSec, idleSec };
  const stored = await hostsBySecret(parts, call);
  const names = [...parts.harnesses.keys()];
  const problemWith = (name: string) => keyProblemOf(harnessFor(parts.harnesses, name, setup), stored);
  const name = cmd ? "cmd" : (input.harness ?? names.find((name) => !problemWith(name)) ?? `${names[0]}`);
  const problem = problemWith(name);
  if (problem) throw problem;
  return { name, setup };
}

export async function prepareAgent(parts: Parts, input: Wishes, call: BoxCall<Box>) {
  const { name, setup } = await checkSetup(parts, input, call);
  await openWayToModel(parts, harnessFor(parts.harnesses, name, setup), call);
  return { harness: name, setup: JSON.stringify(setup) };
}
