import { z } from "zod";
import { defineTool, ok, time } from "./define.ts";

export const eventType = z.enum([
  "review.requested",
  "takeover.requested",
  "question.asked",
  "turn.ended",
  "box.failed",
  "budget.warning",
  "schedule.failed",
]);
export type EventType = z.output<typeof eventType>;

const id = z.string().min(1).max(64).describe("The webhook's id");
const format = z.enum(["standard", "slack"]);
const events = z.array(eventType).min(1).max(50);
const guestLinks = z.boolean().describe("Whoever reads a review's link can open the box's page, without signing in");
const forAdmins = { scope: "admin" } as const;

const webhook = z.object({
  id: z.string(),
  name: z.string(),
  format,
  host: z.string().describe("The rest of its URL may be a secret, and is never shown"),
  events,
  guestLinks,
  enabled: z.boolean(),
  disabledBecause: z.string().optional(),
  createdAt: time,
});
export type WebhookView = z.output<typeof webhook>;
const withSecret = webhook.extend({ secret: z.string().optional().describe("Signs what is sent. Shown this once") });

const delivery = z.object({
  id: z.string().describe("Its webhook-id header"),
  type: z.string(),
  status: z.enum(["pending", "delivered", "failed"]),
  attempts: z.number(),
  error: z.string().optional().describe("Of the last attempt"),
  nextAttemptAt: time.optional(),
  createdAt: time,
});
export type DeliveryView = z.output<typeof delivery>;

export const webhookAdd = defineTool({
  name: "webhook_add",
  summary: "Send the account's events to a URL, signed as Standard Webhooks, or to a Slack incoming webhook.",
  effect: "write",
  ...forAdmins,
  grantsAccess: true,
  input: z.object({
    name: z.string().trim().min(1).max(100),
    url: z.url({ protocol: /^https?$/, error: "Give an https:// or http:// URL" }).max(2000),
    format: format.optional().describe("Default: slack for hooks.slack.com, else standard"),
    events: events.optional().describe("Default: all"),
    guestLinks: guestLinks.default(false),
  }),
  output: withSecret,
});

export const webhookList = defineTool({
  name: "webhook_list",
  summary: "List the account's webhooks.",
  effect: "read",
  ...forAdmins,
  input: z.object({}),
  output: z.object({ webhooks: z.array(webhook) }),
});

export const webhookUpdate = defineTool({
  name: "webhook_update",
  summary: "Change a webhook, turn it off or on, or replace its secret. What you leave out stays as it is.",
  effect: "destroy",
  ...forAdmins,
  grantsAccess: true,
  input: z.object({
    id,
    events: events.optional(),
    guestLinks: guestLinks.optional(),
    enabled: z.boolean().optional().describe("Turning it off drops what is still to be sent"),
    newSecret: z.boolean().default(false).describe("The old one signs too, for 24 hours"),
  }),
  output: withSecret,
});

export const webhookRemove = defineTool({
  name: "webhook_remove",
  summary: "Remove a webhook, with all that is still to be sent to it.",
  effect: "destroy",
  ...forAdmins,
  input: z.object({ id }),
  output: ok,
});

export const webhookTest = defineTool({
  name: "webhook_test",
  summary: "Send a webhook a test event, once, and say how that went.",
  effect: "write",
  ...forAdmins,
  input: z.object({ id }),
  output: z.object({ delivered: z.boolean(), error: z.string().optional() }),
});

export const webhookDeliveries = defineTool({
  name: "webhook_deliveries",
  summary: "What was sent to a webhook, or is still to be. Newest first.",
  effect: "read",
  ...forAdmins,
  input: z.object({ id, limit: z.int().min(1).max(1000).default(50) }),
  output: z.object({ deliveries: z.array(delivery) }),
});

export const slackConnect = defineTool({
  name: "slack_connect",
  summary: "Take slash commands from a Slack app of yours. Calling it again replaces the secret, and keeps the links.",
  effect: "destroy",
  ...forAdmins,
  grantsAccess: true,
  input: z.object({
    signingSecret: z
      .string()
      .trim()
      .regex(/^[a-zA-Z0-9]{16,200}$/, "Give the Signing Secret from the app's Basic Information, not a token or URL"),
  }),
  output: z.object({ commandUrl: z.string().describe("The slash command's Request URL") }),
});

export const slackDisconnect = defineTool({
  name: "slack_disconnect",
  summary: "Take no more commands from Slack, and end every member's link.",
  effect: "destroy",
  ...forAdmins,
  input: z.object({}),
  output: ok,
});

export const slackStatus = defineTool({
  name: "slack_status",
  summary: "Whether Slack is connected, and who is linked. Below admin, you see your own link.",
  effect: "read",
  ...forAdmins,
  role: "viewer",
  input: z.object({}),
  output: z.object({
    commandUrl: z.string().optional().describe("Set while it is connected"),
    links: z.array(z.object({ memberId: z.string(), member: z.string(), slackUser: z.string(), createdAt: time })),
  }),
});

export const slackLink = defineTool({
  name: "slack_link",
  summary: "Get a code that links your Slack user to you. Whoever types it in Slack acts as you, so show it to nobody.",
  effect: "write",
  ...forAdmins,
  role: "viewer",
  grantsAccess: true,
  input: z.object({}),
  output: z.object({ command: z.string().describe("Type it in Slack"), expiresAt: time }),
});

export const slackUnlink = defineTool({
  name: "slack_unlink",
  summary: "End your link with Slack. An admin may end anybody's.",
  effect: "destroy",
  ...forAdmins,
  role: "viewer",
  input: z.object({ memberId: z.string().min(1).max(64).optional().describe("Default: you") }),
  output: ok,
});
