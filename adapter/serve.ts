// The stdio bridge. Importing this starts it.
import { randomUUID } from "node:crypto";
import { Client } from "../sdk/client.ts";
import { endpointFromEnv, runningEndpoint } from "../sdk/endpoint.ts";
import { within } from "../tools/waits.ts";
import { withAccess } from "./access.ts";
import { createBridge } from "./bridge.ts";
import { presenceOn } from "./presence.ts";
import { serveOnStdio } from "./stdio.ts";

const EXIT_TIMEOUT_MS = 1000;

const client = new Client(endpointFromEnv);
client.headers["x-psbx-agent"] = process.env.CLAUDE_CODE_SESSION_ID || randomUUID();
// What runs in the background never starts a service: after `parallelsandbox down`, only a tool call brings it back.
const quietClient = new Client(runningEndpoint, client.headers);
const presence = presenceOn(quietClient);
const tools = withAccess(createBridge(client, presence.arrive), quietClient);

serveOnStdio(tools, exit);
// The service prepares, or the person signs in, while the model is still reading its tools.
// If that fails, the first call says why.
setImmediate(() => endpointFromEnv().catch(() => {}));

async function exit() {
  await within(EXIT_TIMEOUT_MS, presence.leave());
  process.exit(0);
}
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, exit);
