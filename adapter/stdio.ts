import type { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { answerTo, type PlainCall, plainCallOf } from "../mcp/plain-call.ts";
import { clientNameOf, createToolServer, type ToolSource } from "../mcp/tool-server.ts";

/** Past it the connection ends. It is well over the service's limit, which refuses one call and says why. */
const MAX_MESSAGE_BYTES = 128 * 2 ** 20;

/** Serves the tools on this process's input and output, until either is closed. */
export function serveOnStdio(tools: ToolSource, onEnd: () => void): void {
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: MAX_MESSAGE_BYTES });
  const underWay = new Map<unknown, AbortController>();
  let opened: { era: string; server: Server } | undefined;

  serveStdio(
    ({ era }) => {
      opened = { era, server: createToolServer(tools) };
      return opened.server;
    },
    { transport, onerror: (error) => console.error(`parallelsandbox-mcp: ${error.message}`) },
  );

  async function answer(call: PlainCall, server: Server): Promise<void> {
    const cancel = new AbortController();
    underWay.set(call.id, cancel);
    const client = call.client ?? clientNameOf(server.getClientVersion());
    const response = await answerTo({ ...call, client }, tools, cancel.signal);
    underWay.delete(call.id);
    if (!cancel.signal.aborted) await transport.send(response).catch(() => {});
  }

  const { onmessage, onclose } = transport;
  transport.onmessage = (message) => {
    const call = plainCallOf(message);
    if (call && call.era === opened?.era) return void answer(call, opened.server);
    if ("method" in message && message.method === "notifications/cancelled")
      underWay.get(message.params?.requestId)?.abort();
    onmessage?.(message);
  };
  transport.onclose = () => {
    for (const cancel of underWay.values()) cancel.abort();
    onclose?.();
    onEnd();
  };
}
