import { z } from "zod";
import { defineTool, time } from "./define.ts";

const credits = z.union(
  [z.number().min(0).max(1e12), z.literal("none")],
  "Give a plain number, such as 50000, or none",
);

const consumed = z.object({
  credits: z.number(),
  boxMinutes: z.number().describe("Minutes awake, times the box's size"),
  storageGibHours: z.number(),
  outboundBytes: z.number(),
});
export type Consumed = z.output<typeof consumed>;

const standing = z.object({
  used: z.number().describe("By the account, this month"),
  budget: z.number().optional(),
  remaining: z.number().optional(),
  warning: z.string().optional(),
});
export type Standing = z.output<typeof standing>;

export const boxCredits = standing.extend({ box: consumed.describe("By this box, since it was made") });

export const usage = defineTool({
  name: "usage",
  summary: "Credits used in a month: in all, by member and by box. Below admin, you see your own boxes.",
  effect: "read",
  scope: "admin",
  role: "viewer",
  input: z.object({
    month: z
      .string()
      .regex(/^\d{4}-(0[1-9]|1[0-2])$/, "Use YYYY-MM")
      .optional()
      .describe("YYYY-MM, in UTC. Default: this one"),
  }),
  output: z.object({
    month: z.string(),
    credits: standing,
    total: consumed,
    members: z.array(consumed.extend({ id: z.string(), name: z.string() })),
    boxes: z.array(consumed.extend({ id: z.string(), memberId: z.string() })).describe("The 200 that used most"),
  }),
});

export const budgetSet = defineTool({
  name: "budget_set",
  summary: "Set the account's credits per month. Past them, starts are refused and boxes freeze. Nothing is deleted.",
  effect: "destroy",
  scope: "admin",
  role: "owner",
  input: z.object({ credits: credits.describe("One is a minute of a size 1 box") }),
  output: standing,
});

const limits = z.object({ credits: z.number().optional(), maxBoxes: z.number() });

export const accountLimit = defineTool({
  name: "account_limit",
  summary: "Bound an account in a way that its owners cannot lift. What you leave out stays as it is.",
  effect: "destroy",
  scope: "operator",
  input: z.object({
    id: z.string().min(1).max(64).describe("The account's id"),
    credits: credits.optional().describe("Per month"),
    maxBoxes: z.int().min(0).max(1e6).optional().describe("At once, stopped ones aside"),
  }),
  output: limits,
});

export const accountList = defineTool({
  name: "account_list",
  summary: "List this service's accounts, with their limits and the credits that they used this month.",
  effect: "read",
  scope: "operator",
  input: z.object({}),
  output: z.object({
    accounts: z.array(limits.extend({ id: z.string(), name: z.string(), createdAt: time, used: z.number() })),
  }),
});
