import { z } from "zod";
import { sandboxAgent } from "./agents.ts";
import { sandboxExec } from "./commands.ts";
import { defineTool, ok, time } from "./define.ts";

export const RUNS_KEPT = 100;

const id = z.string().min(1).max(64).describe("The schedule's id");
const cron = z.string().trim().min(1).max(200).describe('Such as "30 2 * * MON-FRI" or @daily');
const timezone = z.string().trim().min(1).max(64).describe("Such as Europe/Berlin");
const snapshotId = z.string().min(1).max(64).describe("Each run gets a fresh fork of it");
const forMembers = { scope: "admin", role: "member" } as const;
const { prompt, harness, cmd: agentCmd, model, baseUrl, cwd, permissions } = sandboxAgent.input.shape;

const job = z.object({
  cmd: sandboxExec.input.shape.cmd.optional().describe("A command to run"),
  prompt: prompt.describe("Or a task for an agent"),
  cwd,
  timeoutSec: z.int().min(1).max(86_400).default(3600).describe("Of a run. At most 3600 for a command"),
  harness,
  agentCmd,
  model,
  baseUrl,
  permissions,
});
export type Job = z.output<typeof job>;

const result = z.object({
  exitCode: z.number().optional(),
  stdout: z.string().optional(),
  stderr: z.string().optional(),
  reply: z.string().optional(),
  patch: z.string().optional().describe("What the agent changed"),
  patchUrl: z.string().optional().describe("In place of a long patch. The link lasts an hour"),
  error: z.string().optional(),
});
export type RunResult = z.output<typeof result>;

const runHead = z.object({
  runId: z.string(),
  status: z.enum(["running", "succeeded", "failed", "timed_out", "cancelled", "missed"]),
  dueAt: time,
  endedAt: time.optional(),
  boxId: z.string().optional(),
  skippedTicks: z.number().optional().describe("Those that came while it ran"),
});
const run = runHead.extend(result.shape);
export type RunView = z.output<typeof run>;

const schedule = job.extend({
  id: z.string(),
  name: z.string(),
  cron: z.string(),
  timezone: z.string(),
  snapshotId: z.string(),
  memberId: z.string().describe("Whose rights it runs with"),
  enabled: z.boolean(),
  disabledBecause: z.string().optional(),
  nextAt: time.optional(),
  lastRun: runHead.optional(),
});
export type ScheduleView = z.output<typeof schedule>;

export const scheduleCreate = defineTool({
  name: "schedule_create",
  summary: "Run a command or an agent's prompt in a fork of a snapshot, at each tick of a cron expression, as you.",
  effect: "write",
  ...forMembers,
  grantsAccess: true,
  input: z.object({
    name: z.string().trim().min(1).max(100),
    cron,
    timezone: timezone.default("UTC"),
    snapshotId,
    ...job.shape,
  }),
  output: schedule,
});

export const scheduleList = defineTool({
  name: "schedule_list",
  summary: "List the account's schedules, each with its next tick and its last run.",
  effect: "read",
  ...forMembers,
  input: z.object({}),
  output: z.object({ schedules: z.array(schedule) }),
});

export const scheduleUpdate = defineTool({
  name: "schedule_update",
  summary: "Change your schedule, or as an admin anybody's. Unless you only turn it off, it runs as you from then on.",
  effect: "destroy",
  ...forMembers,
  grantsAccess: true,
  input: z.object({
    id,
    enabled: z.boolean().optional(),
    cron: cron.optional(),
    timezone: timezone.optional(),
    snapshotId: snapshotId.optional(),
  }),
  output: schedule,
});

export const scheduleDelete = defineTool({
  name: "schedule_delete",
  summary: "Delete your schedule, or as an admin anybody's, with its results. A run under way is cancelled.",
  effect: "destroy",
  ...forMembers,
  input: z.object({ id }),
  output: ok,
});

export const scheduleRun = defineTool({
  name: "schedule_run",
  summary: "Start a run of a schedule now, as you, also when it is turned off.",
  effect: "write",
  ...forMembers,
  grantsAccess: true,
  input: z.object({ id }),
  output: runHead,
});

export const scheduleRuns = defineTool({
  name: "schedule_runs",
  summary: "A schedule's runs with their results. Newest first.",
  effect: "read",
  ...forMembers,
  input: z.object({ id, limit: z.int().min(1).max(RUNS_KEPT).default(10) }),
  output: z.object({ runs: z.array(run) }),
});
