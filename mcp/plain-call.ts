// Nearly every message is a well-formed tool call. The SDK's layers cost it a fifth of a command's time, so it is
// answered here, with the same bytes. Every other message, and so every protocol error, is the SDK's.
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type JSONRPCResultResponse,
  PROTOCOL_VERSION_META_KEY,
  SERVER_INFO_META_KEY,
} from "@modelcontextprotocol/server";
import { z } from "zod";
import { clientNameOf, resultOf, serverInfo, type ToolSource } from "./tool-server.ts";

/** The revision with no handshake, in which each request says who sends it. */
export const MODERN_REVISION = "2026-07-28";

const anyObject = z.custom<object>((value) => typeof value === "object" && value !== null && !Array.isArray(value));

const meta = z
  .object({
    [PROTOCOL_VERSION_META_KEY]: z.literal(MODERN_REVISION).optional(),
    [CLIENT_CAPABILITIES_META_KEY]: anyObject.optional(),
    [CLIENT_INFO_META_KEY]: z.object({ name: z.string(), version: z.string() }).optional(),
  })
  .refine((given) => !given[PROTOCOL_VERSION_META_KEY] === !given[CLIENT_CAPABILITIES_META_KEY]);

const plainCall = z.strictObject({
  jsonrpc: z.literal("2.0"),
  id: z.union([z.int(), z.string()]),
  method: z.literal("tools/call"),
  params: z.strictObject({ name: z.string(), arguments: anyObject.optional(), _meta: meta.optional() }),
});

export function plainCallOf(message: unknown) {
  const { data } = plainCall.safeParse(message);
  if (!data) return undefined;
  const { name, arguments: args, _meta } = data.params;
  const era = _meta?.[PROTOCOL_VERSION_META_KEY] ? "modern" : "legacy";
  return { id: data.id, name, args, era, client: clientNameOf(_meta?.[CLIENT_INFO_META_KEY]) } as const;
}

export type PlainCall = NonNullable<ReturnType<typeof plainCallOf>>;

export async function answerTo(
  { id, name, args, era, client }: PlainCall,
  source: ToolSource,
  signal: AbortSignal,
): Promise<JSONRPCResultResponse> {
  const result = await resultOf(source, name, args, { client, signal });
  const stamps = era === "modern" && { resultType: "complete", _meta: { [SERVER_INFO_META_KEY]: serverInfo } };
  return { result: { ...result, ...stamps }, jsonrpc: "2.0", id };
}
