import { z } from "zod";
import { boxId, defineTool, ok, systemText, time } from "./define.ts";

export const MAX_SECRETS = 200;
/** Masking anything shorter would blot out ordinary output. */
export const MIN_SECRET_LENGTH = 4;

const secretName = z
  .string()
  .regex(/^[A-Za-z_]\w{0,99}$/, "A secret is named like a variable: up to 100 letters, digits and _")
  .refine((name) => !/^(PATH|HOME|SBX_\w*)$/.test(name), "The box needs that variable for itself. Use another name");

const boundHost = z
  .string()
  .trim()
  .toLowerCase()
  .max(260)
  .regex(/^(\*\.(?=.*\.))?[\w-]+(\.[\w-]+)*(:[1-9]\d{0,4})?$/, "Use api.example.com, *.example.com or HOST:PORT");

const secretNames = z.array(secretName).max(MAX_SECRETS);

/** What `sandbox_start` takes for a box's secrets. */
export const secretArguments = {
  secrets: secretNames.optional().describe("Names from sandbox_secrets, set as variables in every command"),
};

const secretView = z.object({ name: z.string(), hosts: z.array(z.string()), updatedAt: time });

export const sandboxSecrets = defineTool({
  name: "sandbox_secrets",
  summary:
    "List the names of the account's secrets, or give some to a box as variables for its next commands. Results show a value as [secret:NAME]. For a secret that is bound to hosts the variable holds a placeholder, which works in the headers and URL of HTTPS requests to those hosts.",
  effect: "write",
  input: z.object({
    id: boxId.optional().describe("The box. The result then lists what it holds"),
    names: secretNames.optional().describe("The secrets to give it"),
  }),
  output: z.object({ names: z.array(z.string()), boundTo: z.record(z.string(), z.array(z.string())).optional() }),
});

export const secretSet = defineTool({
  name: "secret_set",
  summary: "Store a secret, or replace its value. Nothing reads it back.",
  effect: "destroy",
  scope: "admin",
  input: z.object({
    name: secretName,
    value: systemText(65_536)
      .refine((value) => new TextEncoder().encode(value).length <= 65_536, "Must be at most 64 KiB")
      .refine(
        (value) => value.trim().length >= MIN_SECRET_LENGTH,
        `Must be at least ${MIN_SECRET_LENGTH} characters, or it could not be masked. Pass so short a value as env`,
      ),
    hosts: z
      .array(boundHost)
      .max(50)
      .optional()
      .describe("Keep it out of boxes, and send it to these hosts only. Default: as before. [] unbinds it"),
  }),
  output: secretView,
});

export const secretList = defineTool({
  name: "secret_list",
  summary: "List the account's secrets, without their values.",
  effect: "read",
  scope: "admin",
  input: z.object({}),
  output: z.object({ secrets: z.array(secretView) }),
});

export const secretDelete = defineTool({
  name: "secret_delete",
  summary: "Delete a secret. Processes that already hold its value keep it until they end.",
  effect: "destroy",
  scope: "admin",
  input: z.object({ name: secretName }),
  output: ok,
});
