// Decides every connection: a declared name, a link, another feature's claim, the internet, or a refusal.

import type { Duplex } from "node:stream";
import { dial } from "../../boxd/protocol/network.ts";
import { abort } from "../../boxd/protocol/splice.ts";
import { type Address, addressOfUrl, isListed, showAddress } from "../../sdk/addresses.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { Box } from "../platform/call.ts";
import { newId } from "../platform/ids.ts";
import type { Dial } from "./extension.ts";
import { openConnections } from "./open-connections.ts";
import type { Parts } from "./parts.ts";
import { securedFor } from "./secure.ts";
import { cutInBox, Tunnel } from "./tunnel.ts";
import { type Declared, routeKey, serviceNamed, targetPortOf, unknownName, type Wiring } from "./wiring.ts";

const MAX_LINKS_IN_A_ROW = 8;

/** How a connection has come to a name. */
interface Way {
  hops: number;
  /** The box whose program made it. A preview's visitor has none, and so gets the use of no secret. */
  sender?: Box;
}

export class ClosedPort extends SandboxError {
  constructor(
    boxId: string,
    readonly port: number,
    readonly openPorts: number[],
  ) {
    const hint = openPorts.length ? `Open ports: ${openPorts.join(", ")}.` : "Start its server.";
    super("not_found", `Nothing listens on port ${port} in box ${boxId}.`, hint);
  }
}

export function createRouter({ boxes, store, egress, failures, extensions, countTraffic, topics }: Parts) {
  const connections = openConnections({ boxes, store, topics });

  async function keptWhile(box: Box, connection: Duplex, isRight: (wiring: Wiring) => boolean): Promise<Duplex> {
    if (connection.destroyed) return connection;
    connections.add(box.id, connection, isRight);
    if (isRight(await store.get(box.id))) return connection;
    abort(connection);
    throw new SandboxError("conflict", "The wiring changed while it was connecting.", "Connect again.");
  }

  const openPort = (box: Box, port: number): Promise<Duplex> =>
    boxes.use(box, async ({ link }) => {
      const id = newId("in_");
      const { reply, stream } = await link.tunnel(dial, { id, port });
      if (reply.openPorts) {
        stream.end().resume();
        throw new ClosedPort(box.id, port, reply.openPorts);
      }
      return new Tunnel(
        stream,
        () => cutInBox(link, id),
        () => countTraffic(box, 0),
      );
    });

  async function openLink(box: Box, { name, port, fromBox = "", fromPort }: Declared, way: Way): Promise<Duplex> {
    if (way.hops >= MAX_LINKS_IN_A_ROW) {
      const cause = `The links of ${name} go in a circle, or through more than ${MAX_LINKS_IN_A_ROW} boxes.`;
      throw new SandboxError("conflict", cause, "Link straight to the box that runs it.");
    }
    const other = await boxes.find(box.accountId, fromBox);
    const namesake = serviceNamed(await store.get(fromBox), name);
    const isNamesake = namesake && (fromPort ?? namesake.port) === namesake.port;
    return isNamesake ? openName(other, name, { ...way, hops: way.hops + 1 }) : openPort(other, fromPort ?? port);
  }

  const claimOf = async (box: Box, to: Address): Promise<Dial | undefined> =>
    (await extensions.ask((extension) => extension.claim?.(box, to))).find(Boolean);

  async function openExternal(box: Box, name: string, base: URL, { sender }: Way): Promise<Duplex> {
    const { serveExternal } = await import("./external.ts");
    const to = addressOfUrl(base);
    const dialSite = async () => (await claimOf(box, to))?.() ?? egress(to);
    const connect = async () => {
      const mayWrap = sender && base.protocol === "https:";
      const wrapped = mayWrap ? await extensions.ask((extension) => extension.wrapPlain?.(sender, to, dialSite)) : [];
      return wrapped.find(Boolean) ?? securedFor(base, await dialSite());
    };
    const onFailure = (error: unknown) => {
      failures.record(box.id, name, error);
      failures.notice(box.id, name, error);
    };
    return boxes.use(box, async () => serveExternal(base, connect, onFailure));
  }

  async function openName(box: Box, name: string, way: Way): Promise<Duplex> {
    const wiring = await store.get(box.id);
    const service = serviceNamed(wiring, name);
    if (!service) throw unknownName(wiring, name, "Declare it with sandbox_wire.");
    const open = {
      box: () => openPort(box, targetPortOf(service)),
      link: () => openLink(box, service, way),
      external: () => openExternal(box, name, new URL(wiring.externalBaseUrl ?? ""), way),
    };
    const connection = await open[service.mode]().catch((error) => {
      failures.record(box.id, name, error);
      throw error;
    });
    const key = routeKey(wiring, name);
    return keptWhile(box, connection, (now) => routeKey(now, name) === key);
  }

  /** A connection that a program in the box asked for. `leavesBoxes` is false when it ends in a box. */
  async function route(box: Box, to: Address): Promise<{ connection: Duplex; leavesBoxes: boolean }> {
    const wiring = await store.get(box.id);
    const service = serviceNamed(wiring, to.host);
    if (service?.port === to.port) {
      return {
        connection: await openName(box, to.host, { hops: 0, sender: box }),
        leavesBoxes: service.mode === "external",
      };
    }
    const claim = await claimOf(box, to);
    if (!claim && service && !to.host.includes(".")) {
      const hint = `Use that port, or declare another name for port ${to.port}.`;
      throw new SandboxError("not_found", `${to.host} is declared on port ${service.port}.`, hint);
    }
    const isAdmitted = ({ allow }: Wiring) => claim !== undefined || isListed(to, allow);
    if (!isAdmitted(wiring)) {
      const hint = `To allow it, call sandbox_wire with "${to.host}" added to egress.allow.`;
      throw new SandboxError("forbidden", `This box's egress.allow does not list ${showAddress(to)}.`, hint);
    }
    const dialIt = claim ?? (() => egress(to));
    const wrapped = (await extensions.ask((extension) => extension.wrap?.(box, to, dialIt))).find(Boolean);
    return { connection: await keptWhile(box, wrapped ?? (await dialIt()), isAdmitted), leavesBoxes: true };
  }

  return {
    route,
    open: (box: Box, target: string | number): Promise<Duplex> =>
      typeof target === "number" ? openPort(box, target) : openName(box, target, { hops: 0 }),
    cutStale: connections.cutStale,
  };
}

export type Router = ReturnType<typeof createRouter>;
