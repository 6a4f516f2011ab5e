import type { Server } from "node:http";
import { createAccounts } from "./accounts/index.ts";
import { createAgents } from "./agents/index.ts";
import { createApp } from "./app/index.ts";
import { createAudit } from "./audit/index.ts";
import { createBackup } from "./backup/index.ts";
import { type Boxes, createBoxes } from "./boxes/index.ts";
import { createBuilds } from "./builds/index.ts";
import { type Calls, createCalls } from "./calls/index.ts";
import { createCommands } from "./commands/index.ts";
import { createConversations } from "./conversations/index.ts";
import { createCredits } from "./credits/index.ts";
import { createDesigns } from "./designs/index.ts";
import { createDevices } from "./devices/index.ts";
import { docsRouter } from "./docs/index.ts";
import { createAgentDoor, createDoors } from "./doors/index.ts";
import { createDownloads } from "./downloads/index.ts";
import type { Driver } from "./drivers/driver.ts";
import { createEnvironments } from "./environments/index.ts";
import { createFeedback } from "./feedback/index.ts";
import { createFiles } from "./files/index.ts";
import { createLive } from "./live/index.ts";
import { createLogs } from "./logs/index.ts";
import { createMedia } from "./media/index.ts";
import { createMetrics } from "./metrics/index.ts";
import { migrations } from "./migrations.ts";
import { createNetwork } from "./network/index.ts";
import { createNotes } from "./notes/index.ts";
import { createNotifications } from "./notifications/index.ts";
import { createPauses } from "./pauses/index.ts";
import type { Context } from "./platform/context.ts";
import { migrate } from "./platform/database.ts";
import { stampFormat } from "./platform/format.ts";
import { createPreviews } from "./previews/index.ts";
import { createRegistry } from "./registry/index.ts";
import { enforceHistory } from "./retention/index.ts";
import { createReviews } from "./reviews/index.ts";
import { createScene } from "./scene/index.ts";
import { createSchedules } from "./schedules/index.ts";
import { createScreen } from "./screen/index.ts";
import { createSecrets } from "./secrets/index.ts";
import { createSignIn, type SignIn } from "./signin/index.ts";
import { createSlack } from "./slack/index.ts";
import { createSnapshots } from "./snapshots/index.ts";
import { createTakeovers } from "./takeover/index.ts";
import { createToolchains } from "./toolchains/index.ts";
import { createVersions } from "./versions/index.ts";

/** Builds every feature, and puts the doors in front of them. */
export async function assemble(
  context: Context,
  driver: Driver,
  progress: (line: string) => void,
): Promise<{ server: Server; boxes: Boxes; signIn: SignIn }> {
  await migrate(context.db, migrations);
  stampFormat(context.settings.data);
  const audit = createAudit(context);
  const accounts = await createAccounts(context, { audit });
  const conversations = createConversations(context);
  const downloads = createDownloads(context);
  const boxes = createBoxes(context, { driver, accounts, conversations, progress });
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
  const { forgetDesign } = enforceHistory(context, audit);
  const designs = createDesigns(context, {
    app,
    boxes,
    downloads,
    forgetDesign,
    reviews,
    secrets,
    memberOf: signIn.memberOf,
  });
  createToolchains(context, { accounts, boxes });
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
