import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Client } from "../../sdk/client.ts";
import type { ArgumentsOf } from "../../tools/index.ts";
import { shellOf } from "../support/service.ts";

type More = Partial<ArgumentsOf<"sandbox_agent">>;

const puppet = readFileSync(new URL("puppet.cjs", import.meta.url), "utf8");
export const HARNESSES = fileURLToPath(new URL("harnesses.json", import.meta.url));
export const PUPPET = "exec node /tmp/puppet.cjs";

/** A box that reaches nothing, with an agent whose prompts are scripts for puppet.cjs. */
export async function puppetBox(client: Client, start: More = {}, box: ArgumentsOf<"sandbox_start"> = {}) {
  const { id } = await client.call("sandbox_start", { egress: { allow: [] }, ...box });
  await client.call("sandbox_files", { id, action: "write", path: "/tmp/puppet.cjs", content: puppet });
  const how = start.harness ? start : { cmd: PUPPET, ...start };
  const { agentId = "" } = await client.call("sandbox_agent", { id, action: "start", ...how });
  const act = (action: More["action"] = "wait", more: More = {}) =>
    client.call("sandbox_agent", { id, action, agentId, ...more });
  return {
    id,
    agentId,
    act,
    send: (prompt: string, more?: More) => act("send", { prompt, ...more }),
    /** Until the turn is over, or asks something. */
    run: (prompt: string) => act("send", { prompt, waitSec: 50 }),
    sh: shellOf({ client }, id),
    status: async () => (await client.call("sandbox_status", { id })).status,
  };
}
