import type { Server } from "node:http";
import { accountMigrations, createAccounts } from "./accounts/index.ts";
import { agentMigrations, createAgents } from "./agents/index.ts";
import { appMigrations, createApp } from "./app/index.ts";
import { auditMigrations, createAudit } from "./audit/index.ts";
import { createBackup } from "./backup/index.ts";
import { type Boxes, boxMigrations, createBoxes } from "./boxes/index.ts";
import { buildMigrations, createBuilds } from "./builds/index.ts";
import { type Calls, createCalls } from "./calls/index.ts";
import { createCommands } from "./commands/index.ts";
import { conversationMigrations, createConversations } from "./conversations/index.ts";
import { createCredits, creditMigrations } from "./credits/index.ts";
import { createDesigns, designMigrations } from "./designs/index.ts";
import { createDevices, deviceMigrations } from "./devices/index.ts";
import { docsRouter } from "./docs/index.ts";
import { createAgentDoor, createDoors } from "./doors/index.ts";
import { createDownloads, downloadMigrations } from "./downloads/index.ts";
import type { Driver } from "./drivers/driver.ts";
import { createEnvironments, environmentMigrations } from "./environments/index.ts";
import { createFeedback, feedbackMigrations } from "./feedback/index.ts";
import { createFiles } from "./files/index.ts";
import { createLive } from "./live/index.ts";
import { createLogs, logMigrations } from "./logs/index.ts";
import { createMedia, mediaMigrations } from "./media/index.ts";
import { createMetrics } from "./metrics/index.ts";
import { createNetwork, networkMigrations } from "./network/index.ts";
import { createNotes, noteMigrations } from "./notes/index.ts";
import { createNotifications, notificationMigrations } from "./notifications/index.ts";
import { createPauses } from "./pauses/index.ts";
import type { Context } from "./platform/context.ts";
import { migrate } from "./platform/database.ts";
import { stampFormat } from "./platform/format.ts";
import { createPreviews, previewMigrations } from "./previews/index.ts";
import { createRegistry } from "./registry/index.ts";
import { enforceHistory } from "./retention/index.ts";
import { createReviews, reviewMigrations } from "./reviews/index.ts";
import { createScene } from "./scene/index.ts";
import { createSchedules, scheduleMigrations } from "./schedules/index.ts";
import { createScreen } from "./screen/index.ts";
import { createSecrets, secretMigrations } from "./secrets/index.ts";
import { createSignIn, type SignIn, signInMigrations } from "./signin/index.ts";
import { createSlack, slackMigrations } from "./slack/index.ts";
import { createSnapshots, snapshotMigrations } from "./snapshots/index.ts";
import { createTakeovers, takeoverMigrations } from "./takeover/index.ts";
import { createToolchains } from "./toolchains/index.ts";
import { createVersions, versionMigrations } from "./versions/index.ts";

/** Builds every feature, and puts the doors in front of them. */
export async function assemble(
  context: Context,
  driver: Driver,
  progress: (line: string) => void,
): Promise<{ server: Server; boxes: Boxes; signIn: SignIn }> {
  await migrate(context.db, {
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
  });
  stampFormat(context.settings.data);
  const audit = createAudit(context);
  const accounts = await createAccounts(context, { audit });
  const conversations = createConversations(context);
  const downloads = createDownloads(context);
  const boxes = createBoxes(context, { driver, conversations, progress });
  const commands = createCommands({ boxes, downloads });
  const network = createNetwork(context, { boxes, commands });
  const credits = await createCredits(context, { accounts, boxes, commands });
  network.extend({ sent: credits.sent });
  const signIn = createSignIn(context, { accounts, audit, fetch: network.fetch });
  const secrets = createSecrets(context, { boxes, commands, network });
  const environments = createEnvironments(context, { boxes, commands, network, secrets });
  const previews = createPreviews(context, { accounts, boxes, commands, network, memberOf: signIn.memberOf });
  const files = createFiles({ boxes, downloads, driver });
  const snapshots = createSnapshots(context, { boxes, driver, secrets });
  const builds = createBuilds(context, { boxes, commands, driver });
  const media = createMedia(context, { downloads, secrets });
  const app = createApp(context, { accounts, boxes, downloads, media, signIn });
  const logs = createLogs(context, { boxes, network, previews, secrets });
  const scene = createScene(context, { previews });
  const notes = createNotes(context, { app, boxes, conversations, secrets });
  const takeovers = createTakeovers(context, { app, boxes, notes, secrets });
  const screen = createScreen({ boxes, commands, driver, logs, media, takeovers });
  const reviews = createReviews(context, {
    accounts,
    app,
    boxes,
    downloads,
    logs,
    memberOf: signIn.memberOf,
    network,
    notes,
    previews,
    screen,
    secrets,
  });
  const live = createLive(context, { accounts, boxes, commands, network, reviews, secrets, takeovers });
  const designs = createDesigns(context, { app, boxes, downloads, reviews, secrets, memberOf: signIn.memberOf });
  createToolchains(context, { boxes });
  const versions = createVersions(context, {
    network,
    registry: createRegistry(context, { boxes, commands, network }),
  });
  const devices = createDevices(context, { boxes, network });
  const feedback = createFeedback(context, { boxes, secrets });
  const agents = createAgents(context, { accounts, app, boxes, commands, files, network, secrets });
  const pauses = createPauses({ boxes });
  const notifications = createNotifications(context, { agents, boxes, credits, network, reviews, secrets, takeovers });
  const slack = createSlack(context, { accounts, audit, calls: () => calls, network, secrets });
  const schedules = createSchedules(context, {
    accounts,
    agents,
    boxes,
    calls: () => calls,
    downloads,
    notifications,
    secrets,
    snapshots,
  });
  const metrics = createMetrics(context, { boxes, driver });
  const backup = createBackup(context, { boxes, driver });
  enforceHistory(context, audit);

  const handlers = {
    ...metrics.handlers,
    ...backup.handlers,
    ...accounts.handlers,
    ...audit.handlers,
    ...credits.handlers,
    ...signIn.handlers,
    ...conversations.handlers,
    ...boxes.handlers,
    ...commands.handlers,
    ...files.handlers,
    ...snapshots.handlers,
    ...builds.handlers,
    ...logs.handlers,
    ...scene.handlers,
    ...network.handlers,
    ...secrets.handlers,
    ...environments.handlers,
    ...screen.handlers,
    ...media.handlers,
    ...app.handlers,
    ...notes.handlers,
    ...reviews.handlers,
    ...takeovers.handlers,
    ...feedback.handlers,
    ...designs.handlers,
    ...agents.handlers,
    ...pauses.handlers,
    ...notifications.handlers,
    ...slack.handlers,
    ...schedules.handlers,
    ...versions.handlers,
    ...devices.handlers,
  };
  const calls: Calls = createCalls(context, {
    app,
    audit,
    credits,
    boxes,
    notes,
    secrets,
    handlers,
    countCall: metrics.countCall,
  });
  agents.useDoor(() => createAgentDoor(context, accounts, calls));
  const server = createDoors({
    settings: context.settings,
    stopping: context.stopping,
    accounts,
    calls,
    routes: files.routes,
    previews: previews.hosts,
    accountRoutes: [metrics.route, ...secrets.routes, ...app.accountRoutes, ...logs.routes, ...live.routes],
    routers: [
      downloads.router,
      app.router,
      signIn.router,
      previews.router,
      environments.router,
      devices.router,
      reviews.router,
      takeovers.router,
      live.router,
      designs.router,
      slack.router,
      docsRouter(context.settings),
    ],
    crossSiteRouters: [logs.crossSiteRouter],
    obstacle: boxes.obstacle,
  });
  return { server, boxes, signIn };
}
