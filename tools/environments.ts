import { z } from "zod";
import { defineTool, ok } from "./define.ts";
import { externalBaseUrl, privateAddress, serviceName } from "./network.ts";

const name = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[a-z\d][\w.-]{0,62}$/i, "Use up to 63 letters, digits and _ . -");

/** What `sandbox_start` takes for a box's environment. */
export const environmentArguments = {
  environment: name.optional().describe("One of sandbox_environments: its private addresses and its settings"),
};

const environmentView = z.object({
  name: z.string(),
  externalBaseUrl: z.string().optional(),
  connections: z.array(z.object({ name: z.string(), online: z.boolean(), addresses: z.array(z.string()) })),
  keys: z.array(z.string()).describe("Variables of every command"),
  services: z.array(z.object({ name: z.string(), keys: z.array(z.string()) })),
});
export type EnvironmentView = z.output<typeof environmentView>;

export const sandboxEnvironments = defineTool({
  name: "sandbox_environments",
  summary:
    "List the team's environments. A box started with one reaches its private addresses by their usual names, and gets each service's settings: as variables of that service's cmd, and as /work/.sbx/env/NAME.env and NAME.sh.",
  effect: "read",
  input: z.object({}),
  output: z.object({ environments: z.array(environmentView) }),
});

export const environmentSet = defineTool({
  name: "environment_set",
  summary: "Make an environment, or change one.",
  effect: "destroy",
  scope: "admin",
  input: z.object({
    name,
    externalBaseUrl: externalBaseUrl
      .or(z.literal(""))
      .optional()
      .describe("The default for its boxes. Empty removes it"),
  }),
  output: environmentView,
});

export const environmentDelete = defineTool({
  name: "environment_delete",
  summary: "Delete an environment with its settings and connectors.",
  effect: "destroy",
  scope: "admin",
  input: z.object({ name }),
  output: ok,
});

export const environmentImport = defineTool({
  name: "environment_import",
  summary: "Replace the settings of one service with those of a .env file.",
  effect: "destroy",
  scope: "admin",
  input: z.object({
    name,
    service: serviceName.optional().describe("Without it, the settings are for every command and service"),
    dotenv: z.string().max(100_000).default("").describe("The file's text"),
    remove: z.boolean().default(false).describe("Remove the settings instead"),
  }),
  output: z.object({ keys: z.array(z.string()) }),
});

export const environmentConnect = defineTool({
  name: "environment_connect",
  summary: "Add a connector to an environment, or change its addresses. Its token is shown once.",
  effect: "destroy",
  scope: "admin",
  input: z.object({
    name,
    connector: name.default("default"),
    addresses: z.array(privateAddress).min(1).max(100).describe("HOST:PORT, as the connector's network knows them"),
    newToken: z.boolean().default(false).describe("Replace the token, and cut off whoever holds the old one"),
  }),
  output: z.object({
    addresses: z.array(z.string()),
    token: z.string().optional(),
    command: z.string().describe("Run this inside the private network"),
  }),
});

export const environmentDisconnect = defineTool({
  name: "environment_disconnect",
  summary: "Remove a connector, and cut what goes through it.",
  effect: "destroy",
  scope: "admin",
  input: z.object({ name, connector: name.default("default") }),
  output: ok,
});
