import type { z } from "zod";
import { SandboxError } from "./errors.ts";

const MAX_ISSUES_SHOWN = 5;

function describeIssue(issue: z.core.$ZodIssue): string {
  const at = (...more: PropertyKey[]) =>
    [...issue.path, ...more]
      .map((part) => (typeof part === "number" ? `[${part}]` : `.${String(part).slice(0, 100)}`))
      .join("")
      .replace(/^\./, "");
  if (issue.code === "unrecognized_keys") return `${at(issue.keys[0] ?? "")}: no such argument`;
  if (issue.code === "invalid_key") return `${at()}: ${issue.issues[0]?.message}`;
  return `${at() || "arguments"}: ${issue.message}`;
}

export function parseArguments<Schema extends z.ZodObject>(schema: Schema, args: unknown): z.output<Schema> {
  // Models write null for an argument that they mean to leave out.
  const isObject = typeof args === "object" && args !== null && !Array.isArray(args);
  const given = isObject ? Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null)) : args;
  const parsed = schema.safeParse(given ?? {}, {
    error: (issue) => (issue.code === "invalid_type" && issue.input === undefined ? "required" : undefined),
  });
  if (parsed.success) return parsed.data;
  throw new SandboxError(
    "invalid_argument",
    parsed.error.issues.slice(0, MAX_ISSUES_SHOWN).map(describeIssue).join("; "),
    `Correct it and call again. The arguments are: ${Object.keys(schema.shape).join(", ") || "none"}.`,
  );
}
