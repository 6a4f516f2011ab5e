import { z } from "zod";
import { boxId, defineTool, ok, time } from "./define.ts";

export const logLevel = z.enum(["debug", "info", "warn", "error"]);
const label = z.string().min(1).max(200);
const project = label.describe("A log project's id or name");

const sources = {
  project: project.optional(),
  boxId: boxId.optional().describe("Pages of this box. With neither this nor project: the whole account"),
};
const cursor = z.string().regex(/^\d{1,16}$/, "Give a cursor from an earlier result, unchanged");
const paging = {
  since: z.string().max(100).default("1h").describe("Such as 15m, 3d, or an RFC 3339 time"),
  cursor: cursor.optional().describe("The last result's nextCursor"),
};

const row = z.object({
  at: time,
  level: logLevel,
  msg: z.string(),
  name: z.string().optional(),
  data: z.string().optional().describe("The fields that came with the message, as JSON"),
  box: z.string().optional(),
  project: z.string().optional(),
  release: z.string().optional(),
  url: z.string().optional(),
  user: z.string().optional(),
  session: z.string().optional(),
  stack: z.string().optional().describe("As the browser gave it"),
  stackResolved: z.string().optional().describe("With original files and lines"),
  unresolved: z.string().optional().describe("Why the stack's first frame has no original position"),
});
export type LogRow = z.output<typeof row>;

export const logsSearch = defineTool({
  name: "logs_search",
  summary:
    "Search browser logs, newest first: the console, uncaught errors and failed requests. Pages opened through a box's preview or in its browser are captured with no set-up; a project's come from the log SDK. Never wakes a box.",
  effect: "read",
  input: z.object({
    ...sources,
    query: z.string().max(500).optional().describe("Any part of a message or its data, in any case"),
    level: logLevel.optional(),
    name: label.optional().describe("console, uncaught, rejection, request, or the page's own"),
    user: label.optional(),
    session: label.optional(),
    limit: z.int().min(1).max(1000).default(50),
    ...paging,
  }),
  output: z.object({ rows: z.array(row), nextCursor: z.string().optional() }),
});

export const logsErrors = defineTool({
  name: "logs_errors",
  summary:
    "Browser errors, grouped and counted, the latest first, with stacks resolved to original files and lines. A box's own source maps need no upload.",
  effect: "read",
  input: z.object({ ...sources, limit: z.int().min(1).max(200).default(20), ...paging }),
  output: z.object({
    rows: z.array(row.extend({ count: z.number(), firstAt: time })),
    nextCursor: z.string().optional(),
  }),
});

export const logsTail = defineTool({
  name: "logs_tail",
  summary:
    "Follow browser logs, oldest first. Without a cursor: the last 20 rows of the past minute. If there are none, it waits for one. Pass the result's cursor to go on with nothing missed.",
  effect: "read",
  keepsDeadline: true,
  input: z.object({ ...sources, cursor: cursor.optional(), waitSec: z.number().min(0).max(3600).default(20) }),
  output: z.object({ rows: z.array(row), cursor: z.string() }),
});

const origins = z
  .array(z.string().max(300))
  .min(1)
  .max(100)
  .describe("Where its pages are served: https://app.example.com, https://*.example.com, http://localhost:* or *");
const projectView = z.object({ id: z.string(), name: z.string(), origins: z.array(z.string()), createdAt: time });
const withKey = z.object({ project: projectView, writeKey: z.string() });

export const projectCreate = defineTool({
  name: "project_create",
  summary: "Make a log project for pages outside boxes, and the write key for its SDK. The key can only add logs.",
  effect: "write",
  scope: "admin",
  role: "member",
  input: z.object({ name: z.string().trim().min(1).max(100), origins }),
  output: withKey,
});

export const projectList = defineTool({
  name: "project_list",
  summary: "List the account's log projects.",
  effect: "read",
  scope: "admin",
  role: "member",
  input: z.object({}),
  output: z.object({ projects: z.array(projectView.extend({ writeKey: z.string() })) }),
});

export const projectUpdate = defineTool({
  name: "project_update",
  summary: "Change a log project's origins, or replace its write key. The old key stops working at once.",
  effect: "destroy",
  scope: "admin",
  input: z.object({ project, origins: origins.optional(), newKey: z.boolean().default(false) }),
  output: withKey,
});

export const projectDelete = defineTool({
  name: "project_delete",
  summary: "Delete a log project with its logs and source maps.",
  effect: "destroy",
  scope: "admin",
  input: z.object({ project }),
  output: ok,
});

export const projectSourcemaps = defineTool({
  name: "project_sourcemaps",
  summary:
    "Upload a release's source maps. They apply to errors that are already stored too. POST /v1/projects/ID/sourcemaps takes the same as multipart.",
  effect: "write",
  scope: "admin",
  role: "member",
  input: z.object({
    project,
    release: label.describe("As the page gives it to init"),
    maps: z.record(z.string(), z.string()).describe("Each map's text by its served path, such as /assets/app.js.map"),
  }),
  output: ok.extend({ release: z.string(), scripts: z.array(z.string()) }),
});
