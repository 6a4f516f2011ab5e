import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  isJsonContentType,
  type Server,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/server";
import { type Request, Router } from "express";
import { answerTo, MODERN_REVISION, type PlainCall, plainCallOf } from "../../mcp/plain-call.ts";
import { createToolServer, type ToolSource } from "../../mcp/tool-server.ts";
import { catalog } from "../../tools/index.ts";
import { parallelsandboxConnect } from "../../tools/signin.ts";
import { DEFAULT_WAIT_SEC } from "../../tools/waits.ts";
import type { Calls } from "../calls/index.ts";
import type { Call } from "../platform/call.ts";
import { guardedBy } from "../platform/guard.ts";
import { type Admit, MAX_JSON_BYTES, readJsonBody, sendJson } from "./request.ts";

const LEGACY_ACCEPT = "application/json, text/event-stream";
const WAIT_FOR_PERSON = new Set<string>(catalog.flatMap(({ name, waitsForPerson }) => (waitsForPerson ? name : [])));

/** We have none of these, but gateways and inspectors ask for them unprompted, and take an error for a fault. */
function answerOtherLists(server: Server): Server {
  server.registerCapabilities({ prompts: {}, completions: {}, logging: {} });
  server.setRequestHandler("prompts/list", () => ({ prompts: [] }));
  server.setRequestHandler("completion/complete", () => ({ completion: { values: [] } }));
  server.setRequestHandler("logging/setLevel", () => ({}));
  return server;
}

const instructionsInside = (boxId: string) =>
  `You are working inside the box ${boxId}, and the person may be away. Give that id to these tools, to show them a status line, take screenshots and ask for a review. Start a server that they are to try with setsid, so that it outlives you.`;

/** The SDK keeps a silent stream alive, which a longer wait needs to get through proxies and clients. */
const isBrief = ({ name }: PlainCall, { deadline }: Call) =>
  deadline - Date.now() <= DEFAULT_WAIT_SEC * 1000 && !WAIT_FOR_PERSON.has(name);

function headersAgree({ era, name }: PlainCall, { method, headers }: Request): boolean {
  const revision = headers["mcp-protocol-version"];
  if (method !== "POST" || !isJsonContentType(headers["content-type"])) return false;
  if (era === "modern")
    return revision === MODERN_REVISION && headers["mcp-method"] === "tools/call" && headers["mcp-name"] === name;
  return headers.accept === LEGACY_ACCEPT && SUPPORTED_PROTOCOL_VERSIONS.includes(String(revision));
}

/** Stateless: nothing outlives a request, so a restart loses nothing. */
export function mcpDoor(calls: Calls, admit: Admit): Router {
  const toolsOf = (call: Call): ToolSource => ({
    instructions: call.caller.boxId && instructionsInside(call.caller.boxId),
    list: () => calls.toolsFor(call.caller, "mcp").filter((tool) => tool !== parallelsandboxConnect),
    call: (name, args, { client }) => calls.callTool(name, args, { ...call, client: call.client ?? client }),
  });
  const handler = createMcpHandler(({ authInfo }) =>
    answerOtherLists(createToolServer(toolsOf(authInfo?.extra?.call as Call))),
  );
  const serve = toNodeHandler(handler, { maxRequestBodySize: MAX_JSON_BYTES });

  return Router().all("/mcp", guardedBy("key"), async (request, response) => {
    const call = await admit("mcp", request, response);
    const message = await readJsonBody(request, response);
    const plain = plainCallOf(message);
    if (plain && headersAgree(plain, request) && isBrief(plain, call))
      return sendJson(response, await answerTo(plain, toolsOf(call), call.signal));
    const auth = { token: "", clientId: call.caller.credentialId, scopes: [], extra: { call } };
    await serve(Object.assign(request, { auth }), response, message);
  });
}
