// What lets a call be sent again after a lost connection.
import type { Tool } from "./define.ts";

type Arguments = Record<string, unknown>;

export const isRepeatable = (tool: Tool): boolean => tool.effect === "read" || tool.retryKey !== undefined;

/** Short, since a model reads it in each result. The end of a UUID is all random. */
export const newRetryKey = (): string => crypto.randomUUID().replaceAll("-", "").slice(-14);

export const withRetryKey = ({ retryKey }: Pick<Tool, "retryKey">, args: Arguments): Arguments =>
  retryKey ? { ...args, [retryKey]: args[retryKey] ?? newRetryKey() } : args;
