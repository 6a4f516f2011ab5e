import type { Duplex } from "node:stream";
import { abort } from "../../boxd/protocol/splice.ts";
import { addressOfUrl } from "../../sdk/addresses.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Commands } from "../commands/index.ts";
import type { Box } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { Extensions } from "../platform/extensions.ts";
import { createEgress, hostSurroundings } from "./egress.ts";
import { permittedAddresses } from "./egress-rule.ts";
import { createExceptions } from "./exceptions.ts";
import type { NetworkExtension, Service } from "./extension.ts";
import { Failures } from "./failures.ts";
import type { Fetch } from "./fetch.ts";
import type { Parts } from "./parts.ts";
import { createRouter } from "./router.ts";
import { createWiringStore } from "./store.ts";
import { trafficMeter } from "./traffic.ts";
import { asService } from "./views.ts";
import { createWire } from "./wire.ts";

export { type Address, showAddress } from "../../sdk/addresses.ts";
export { duplexPair } from "./connection.ts";
export type { Dial, Service } from "./extension.ts";
export { ClosedPort } from "./router.ts";
export { securedFor } from "./secure.ts";
export { networkMigrations } from "./tables.ts";

export function createNetwork(context: Context, { boxes, commands }: { boxes: Boxes; commands: Commands }) {
  const { settings, stopping, topics } = context;
  const extensions = new Extensions<NetworkExtension>();
  const exceptions = createExceptions(context);
  const around = { ...hostSurroundings, isException: exceptions.isException, proxyResolves: settings.proxyResolves };
  const dial = createEgress(around, process.env);
  const egress: typeof dial = async (to) => {
    const connection = await dial(to);
    const judgeAgain = () => permittedAddresses(to, around).catch(() => abort(connection));
    return connection.once("close", exceptions.onRemoval(judgeAgain));
  };
  const store = createWiringStore(context);
  const failures = new Failures(context.replicas);
  const countTraffic = trafficMeter({ boxes, extensions, stopping });
  const parts: Parts = { stopping, topics, boxes, store, egress, failures, extensions, countTraffic };
  const router = createRouter(parts);
  const wire = createWire(parts, router, commands);

  boxes.extend(wire.extension);
  commands.extend({ notices: ({ id }) => failures.takeNotices(id, null) });

  let loadingFetch: Promise<Fetch> | undefined;
  const fetch: Fetch = async (url, init) => {
    loadingFetch ??= import("./fetch.ts").then(({ guardedFetch }) => guardedFetch(egress));
    return (await loadingFetch)(url, init);
  };

  return {
    handlers: { ...wire.handlers, ...exceptions.handlers },
    extend: extensions.add,
    servicesOf: async (box: Box): Promise<Service[]> => (await store.get(box.id)).services.map(asService),
    /** Connects to a declared name, following its wiring, or to a port. It wakes the box, and so does its traffic. */
    async open(box: Box, target: string | number): Promise<Duplex> {
      // Like a client's socket, it closes when the server does. A pool would otherwise hand it out again.
      return Object.assign(await router.open(box, target), { allowHalfOpen: false });
    },
    /** For URLs that a caller names: under the egress rule, and bounded in time and size. */
    fetch,
    /** Refuses now a URL that `fetch` would refuse later. */
    permit: (url: URL) => permittedAddresses(addressOfUrl(url), around),
    /** Hands the box's variables to its services again, for their next start. */
    refresh: wire.refresh,
  };
}

export type Network = ReturnType<typeof createNetwork>;
