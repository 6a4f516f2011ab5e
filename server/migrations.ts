import { accountMigrations } from "./accounts/index.ts";
import { agentMigrations } from "./agents/index.ts";
import { appMigrations } from "./app/index.ts";
import { auditMigrations } from "./audit/index.ts";
import { boxMigrations } from "./boxes/index.ts";
import { buildMigrations } from "./builds/index.ts";
import { conversationMigrations } from "./conversations/index.ts";
import { creditMigrations } from "./credits/index.ts";
import { designMigrations } from "./designs/index.ts";
import { deviceMigrations } from "./devices/index.ts";
import { downloadMigrations } from "./downloads/index.ts";
import { environmentMigrations } from "./environments/index.ts";
import { feedbackMigrations } from "./feedback/index.ts";
import { logMigrations } from "./logs/index.ts";
import { mediaMigrations } from "./media/index.ts";
import { networkMigrations } from "./network/index.ts";
import { noteMigrations } from "./notes/index.ts";
import { notificationMigrations } from "./notifications/index.ts";
import type { Migrations } from "./platform/database.ts";
import { previewMigrations } from "./previews/index.ts";
import { reviewMigrations } from "./reviews/index.ts";
import { scheduleMigrations } from "./schedules/index.ts";
import { secretMigrations } from "./secrets/index.ts";
import { signInMigrations } from "./signin/index.ts";
import { slackMigrations } from "./slack/index.ts";
import { snapshotMigrations } from "./snapshots/index.ts";
import { takeoverMigrations } from "./takeover/index.ts";
import { versionMigrations } from "./versions/index.ts";

/** Each feature declares its own. They run in the order of their names. */
export const migrations: Migrations = {
  ...accountMigrations,
  ...auditMigrations,
  ...creditMigrations,
  ...signInMigrations,
  ...conversationMigrations,
  ...downloadMigrations,
  ...boxMigrations,
  ...buildMigrations,
  ...logMigrations,
  ...networkMigrations,
  ...secretMigrations,
  ...environmentMigrations,
  ...previewMigrations,
  ...mediaMigrations,
  ...appMigrations,
  ...noteMigrations,
  ...reviewMigrations,
  ...takeoverMigrations,
  ...feedbackMigrations,
  ...designMigrations,
  ...versionMigrations,
  ...snapshotMigrations,
  ...agentMigrations,
  ...notificationMigrations,
  ...slackMigrations,
  ...scheduleMigrations,
  ...deviceMigrations,
};
