import { z } from "zod";
import { roles, SCOPE_PATTERN } from "./access.ts";
import { defineTool, ok, time } from "./define.ts";

const role = z.enum(roles);
const id = z.string().min(1).max(64);
const name = z.string().trim().min(1).max(100);
const scope = z.string().regex(SCOPE_PATTERN, "Use read, sandbox, admin or tool:GLOB (at most three *)");
const scopes = z.array(z.string()).nullable().describe("null: all that the role allows");
const newKey = z.object({ id: z.string(), key: z.string() });
const member = z.object({ id: z.string(), name: z.string(), email: z.string().nullable(), role, createdAt: time });

/** One spelling for each address, however it was typed. */
export const email = z
  .string()
  .trim()
  .toLowerCase()
  .max(254)
  .check(z.email({ pattern: z.regexes.unicodeEmail }));

export const whoami = defineTool({
  name: "whoami",
  summary: "Say which member, account, role and scopes this key or sign-in has.",
  effect: "read",
  scope: "any",
  input: z.object({}),
  output: z.object({
    account: z.object({ id: z.string(), name: z.string() }),
    member: member.pick({ id: true, name: true, email: true }),
    credentialId: z.string(),
    role,
    scopes,
    isOperator: z.boolean(),
  }),
});

export const keyCreate = defineTool({
  name: "key_create",
  summary: "Make an API key that acts as you. It is shown once, and is never wider than the key that made it.",
  effect: "write",
  scope: "admin",
  role: "viewer",
  input: z.object({
    name: name.describe("What it is for"),
    scopes: z.array(scope).min(1).max(50).default(["sandbox"]).describe("read, sandbox, admin or tool:GLOB"),
  }),
  output: newKey,
});

export const keyList = defineTool({
  name: "key_list",
  summary: "List your API keys; for an admin, those of the whole account. It never shows a key itself.",
  effect: "read",
  scope: "admin",
  role: "viewer",
  input: z.object({}),
  output: z.object({
    keys: z.array(z.object({ id: z.string(), name: z.string(), memberId: z.string(), scopes, createdAt: time })),
  }),
});

export const keyRevoke = defineTool({
  name: "key_revoke",
  summary: "Revoke an API key, and cut whatever is open with it.",
  effect: "destroy",
  scope: "admin",
  role: "viewer",
  input: z.object({ id: id.describe("The key's id") }),
  output: ok,
});

export const memberList = defineTool({
  name: "member_list",
  summary: "List the account's members, and for an admin its open invitations.",
  effect: "read",
  scope: "admin",
  role: "viewer",
  input: z.object({}),
  output: z.object({
    members: z.array(member),
    invitations: z.array(z.object({ id: z.string(), email: z.string(), role, expiresAt: time })),
  }),
});

export const memberInvite = defineTool({
  name: "member_invite",
  summary: "Invite a person. Give them the link yourself: it works once, for 7 days.",
  effect: "write",
  scope: "admin",
  grantsAccess: true,
  input: z.object({ email, role: role.default("member") }),
  output: z.object({ id: z.string(), url: z.string(), expiresAt: time }),
});

export const memberAdd = defineTool({
  name: "member_add",
  summary: "Add a member that has a key and never signs in, such as a CI job. The key is shown once.",
  effect: "write",
  scope: "admin",
  grantsAccess: true,
  input: z.object({ name, role: role.default("member") }),
  output: newKey,
});

export const memberUpdate = defineTool({
  name: "member_update",
  summary: "Change a member's role. Only an owner makes or changes an owner, and the last owner stays.",
  effect: "destroy",
  scope: "admin",
  grantsAccess: true,
  input: z.object({ id: id.describe("The member's id"), role }),
  output: member,
});

export const memberRemove = defineTool({
  name: "member_remove",
  summary: "Remove a member, or withdraw an invitation. Their keys and sign-ins end at once; their boxes stay.",
  effect: "destroy",
  scope: "admin",
  input: z.object({ id: id.describe("The member's or the invitation's id") }),
  output: ok,
});

export const accountCreate = defineTool({
  name: "account_create",
  summary: "Make a separate account, and its owner's API key. The key is shown once.",
  effect: "write",
  scope: "operator",
  grantsAccess: true,
  input: z.object({ name }),
  output: newKey,
});
