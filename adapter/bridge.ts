import type { ToolSource } from "../mcp/tool-server.ts";
import type { Client } from "../sdk/client.ts";
import { createFileTools } from "../sdk/files/index.ts";
import { stopMarkingAhead } from "../sync/heap.ts";
import { findTool } from "../tools/index.ts";
import { withNotes } from "../tools/notes.ts";
import { overdueCalls } from "../tools/overdue.ts";
import { parseArguments } from "../tools/validate.ts";
import { DEFAULT_WAIT_SEC, waitWithin } from "../tools/waits.ts";
import { startWithDefaults } from "./project-file.ts";

/** How many seconds these clients wait for a call over stdio, unless they are set otherwise. */
const patienceOf: Record<string, number> = {
  "claude-code": 1800,
  "codex-mcp-client": 300,
  "gemini-cli-mcp-client": 600,
};

/** The catalog as the adapter serves it: its own tools run here, and the rest go to the service. */
export function createBridge(client: Client, onAnswer: () => void): Pick<ToolSource, "call"> {
  const patienceSec = Number(process.env.PSBX_TOOL_TIMEOUT_SEC);
  if (patienceSec > 0) client.headers["x-psbx-tool-wait-sec"] = String(patienceSec);
  const waitMs = 1000 * (patienceSec > 0 ? waitWithin(patienceSec) : DEFAULT_WAIT_SEC);
  const files = createFileTools(client);
  const handlers = files.handlers as unknown as Record<string, (input: unknown) => Promise<object>>;
  const orOverdue = overdueCalls();

  return {
    async call(name, args, from) {
      if (from.client) client.headers["x-psbx-client"] = encodeURI(from.client.toWellFormed());
      const personSec = patienceSec > 0 ? undefined : patienceOf[from.client?.split("/")[0] ?? ""];
      if (personSec) client.headers["x-psbx-review-wait-sec"] = String(personSec);
      const tool = findTool(name);
      const boxId = (args as { id?: unknown } | undefined)?.id;
      const handler = handlers[name];
      if (handler) {
        stopMarkingAhead();
        const input = parseArguments(tool.input, args);
        const keyOf = () => JSON.stringify([name, input]);
        const result = await orOverdue(keyOf, Date.now() + waitMs, () => handler(input)).finally(onAnswer);
        // The result stands without them, and they wait for the next call.
        const taken = await client.call("note_take", {}, from.signal).catch(() => undefined);
        return withNotes(result, taken?.fromHuman ?? []);
      }
      if (tool.box === "wake" && typeof boxId === "string") await files.settled(boxId);
      const forward = (final: unknown) => client.callUnchecked(name, final, from.signal).finally(onAnswer);
      return name === "sandbox_start" ? startWithDefaults(args, forward) : forward(args);
    },
  };
}
