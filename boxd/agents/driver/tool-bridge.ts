// Our tools over stdio, for a harness that cannot reach an MCP server by HTTP.
import { createInterface } from "node:readline";
import type { McpServer } from "@agentclientprotocol/sdk/unstable";
import { messageOf } from "../../../tools/errors.ts";
import type { Launch } from "../../protocol/agents.ts";

const name = "parallelsandbox";

interface Message {
  id?: unknown;
  method?: string;
  params?: { name?: string; uri?: string; requestId?: unknown; _meta?: Record<string, string> };
}

export function toolServerOf({ url, token }: Launch["tools"], speaksHttp?: boolean): McpServer {
  if (speaksHttp) return { type: "http", name, url, headers: [{ name: "Authorization", value: `Bearer ${token}` }] };
  return {
    name,
    command: process.execPath,
    args: [`${process.argv[1]}`, url],
    env: [{ name: "SBX_TOKEN", value: token }],
  };
}

/** Since revision 2026-07-28, HTTP repeats these parts of a request in headers. */
function headersOf({ method = "", params }: Message): Record<string, string> {
  const revision = params?._meta?.["io.modelcontextprotocol/protocolVersion"];
  const subject = params?.name ?? params?.uri;
  return {
    authorization: `Bearer ${process.env.SBX_TOKEN}`,
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    ...(revision && { "mcp-protocol-version": revision, "mcp-method": method }),
    ...(revision && subject && { "mcp-name": subject }),
  };
}

async function answersTo(url: string, message: Message, signal: AbortSignal): Promise<string[]> {
  const body = JSON.stringify(message);
  const response = await fetch(url, { method: "POST", headers: headersOf(message), body, signal });
  const text = await response.text();
  if (response.headers.get("content-type")?.includes("event-stream")) return text.match(/(?<=^data: ).+/gm) ?? [];
  const answer = JSON.parse(text);
  if (!answer.jsonrpc) throw new Error(text);
  return [JSON.stringify({ ...answer, id: message.id })];
}

export function bridgeTools(url: string): void {
  const open = new Map<unknown, AbortController>();
  createInterface(process.stdin).on("line", async (line) => {
    const message: Message = JSON.parse(line.trim() || "{}");
    const { id, method, params } = message;
    // Over HTTP, hanging up is the way to cancel. A wait that went on would take the person's answer with it.
    if (method === "notifications/cancelled") open.get(params?.requestId)?.abort();
    if (id === undefined) return;
    const request = new AbortController();
    open.set(id, request);
    const answers = await answersTo(url, message, request.signal).catch((error) => [
      JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32603, message: messageOf(error) } }),
    ]);
    open.delete(id);
    if (!request.signal.aborted) for (const answer of answers) process.stdout.write(`${answer}\n`);
  });
}
