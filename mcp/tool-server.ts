import {
  type CallToolResult,
  CLIENT_INFO_META_KEY,
  type Implementation,
  type Tool as ListedTool,
  ResourceNotFoundError,
  Server,
} from "@modelcontextprotocol/server";
import { version } from "../package.json" with { type: "json" };
import type { Picture, Tool } from "../tools/define.ts";
import { asSandboxError } from "../tools/errors.ts";
import { toJsonSchema } from "../tools/json-schema.ts";
import { designView, designViewHtml, TOOLS_WITH_VIEW } from "./design-view.ts";

export interface ToolSource {
  /** In place of the usual ones. */
  instructions?: string;
  list(): Tool[] | Promise<Tool[]>;
  /** For a source whose list can change. Returns a function that stops the listener. */
  onListChange?(listener: () => void): () => void;
  call(name: string, args: unknown, from: { client: string | undefined; signal: AbortSignal }): Promise<object>;
}

const instructions =
  "Isolated Linux boxes. Start one per task with sandbox_start and a goal, copy your working tree in with sandbox_sync, " +
  "run commands with sandbox_exec, bring results back with sandbox_pull, and finish with sandbox_stop.";

/** What runs in a box can reach the internet. */
const runsInBox = ({ name, effect, box }: Tool) =>
  ["sandbox_start", "sandbox_agent"].includes(name) || (box === "wake" && effect !== "read");

const listings = new WeakMap<Tool, ListedTool>();

function listingOf(tool: Tool): ListedTool {
  const listing = listings.get(tool) ?? {
    name: tool.name,
    description: tool.summary,
    inputSchema: { ...toJsonSchema(tool.input, "input"), type: "object" },
    annotations: {
      readOnlyHint: tool.effect === "read",
      destructiveHint: tool.effect === "destroy",
      openWorldHint: runsInBox(tool),
    },
    ...(TOOLS_WITH_VIEW.includes(tool.name) && { _meta: { ui: { resourceUri: designView.uri } } }),
  };
  listings.set(tool, listing);
  return listing;
}

const asText = (value: object) => ({ type: "text" as const, text: JSON.stringify(value) });

/** No `structuredContent`: several clients hide the text and the pictures when it is there. */
export async function resultOf(source: ToolSource, ...call: Parameters<ToolSource["call"]>): Promise<CallToolResult> {
  try {
    const { pictures = [], ...rest }: { pictures?: Picture[] } = await source.call(...call);
    return { content: [asText(rest), ...pictures.map((picture) => ({ type: "image" as const, ...picture }))] };
  } catch (error) {
    return { isError: true, content: [asText(asSandboxError(error))] };
  }
}

export const serverInfo = { name: "parallelsandbox", version };

export const clientNameOf = (info?: Implementation) => info && `${info.name}/${info.version}`;

/** The catalog as an MCP server, for the service's HTTP door and the stdio adapter alike. */
export function createToolServer(source: ToolSource): Server {
  const tools = source.onListChange ? { listChanged: true } : {};
  const server = new Server(serverInfo, {
    capabilities: { tools, resources: {} },
    instructions: source.instructions ?? instructions,
  });
  server.onclose = source.onListChange?.(() => server.sendToolListChanged().catch(() => {}));
  server.setRequestHandler("tools/list", async () => ({ tools: (await source.list()).map(listingOf) }));
  server.setRequestHandler("resources/list", () => ({ resources: [designView] }));
  server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates: [] }));
  server.setRequestHandler("resources/read", ({ params: { uri } }) => {
    if (uri !== designView.uri) throw new ResourceNotFoundError(uri);
    return { contents: [{ uri, mimeType: designView.mimeType, text: designViewHtml }] };
  });
  server.setRequestHandler("tools/call", ({ params }, { mcpReq }) => {
    const envelope = mcpReq.envelope as Record<string, Implementation | undefined> | undefined;
    const client = clientNameOf(envelope?.[CLIENT_INFO_META_KEY] ?? server.getClientVersion());
    return resultOf(source, params.name, params.arguments, { client, signal: mcpReq.signal });
  });
  return server;
}
