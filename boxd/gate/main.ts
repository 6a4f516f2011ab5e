// The trusted container of a pod. It closes the network, fills the volume, lets the box start, and then lets through
// those who know the box's key.
import { once } from "node:events";
import { chmodSync, renameSync, writeFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import { connect, createServer as createPlainServer, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { messageOf } from "../../tools/errors.ts";
import { within } from "../../tools/waits.ts";
import * as pod from "../protocol/pod.ts";
import { splice } from "../protocol/splice.ts";
import { fillIfNew, load, save, usage } from "./disk.ts";
import { untilOverfull } from "./disk-limit.ts";
import { closeNetwork, hideCloudMetadata } from "./network.ts";
import { offerFilter } from "./seccomp.ts";

const role = process.env.SBX_ROLE as pod.PodRole;
const key = Buffer.from(process.env.SBX_KEY ?? "", "hex");
const HOLD_MS = 300_000;
const LOOK_MS = 1000;

/** boxd ends its box when the gate is gone. Kubernetes shows the last words in the pod's status. */
function end(why?: unknown): never {
  if (why) console.error(messageOf(why));
  process.exit(why ? 1 : 0);
}

const control = createPlainServer();
const boxd = role === "box" ? once(control, "connection").then(([socket]) => socket as Socket) : undefined;
boxd?.then((socket) => {
  control.close();
  socket.on("error", () => {}).once("close", () => end());
  socket.resume();
});

async function whileHeld(work: () => Promise<void>): Promise<void> {
  const socket = await boxd;
  if (!socket) return work();
  try {
    socket.write(pod.HOLD);
    const [answer] = (await within(HOLD_MS, once(socket, "data"))) ?? [];
    if (String(answer) !== pod.HELD) throw new Error("The box could not set its top folders aside. Is its disk full?");
    await work();
  } finally {
    socket.write(pod.RELEASE);
  }
}

const routes: Record<string, (request: IncomingMessage, response: ServerResponse) => Promise<unknown>> = {
  "GET /ready": async () => !boxd || Boolean(await within(LOOK_MS, boxd)),
  "GET /usage": async () => (await usage()).own,
  "GET /disk": (_, response) => whileHeld(() => save(response)),
  "PUT /disk": (request) => load(request),
  "POST /end": async (_, response) => void response.once("close", () => end()),
};

async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
  try {
    response.end(JSON.stringify(await routes[`${request.method} ${request.url}`]?.(request, response)));
  } catch (error) {
    if (response.headersSent) response.destroy();
    else response.writeHead(500).end(messageOf(error));
  }
}

async function letThrough(_: IncomingMessage, service: Duplex): Promise<void> {
  service.on("error", () => {});
  await boxd;
  const box = connect(pod.BOXD_SOCKET);
  const status = await once(box, "connect").then(
    () => "200 OK",
    () => "410 Gone",
  );
  service.write(`HTTP/1.1 ${status}\r\n\r\n`, () => splice(service, box));
}

async function letBoxStart(): Promise<void> {
  await fillIfNew();
  for (const folder of [pod.FROM_GATE, pod.FROM_BOX]) chmodSync(folder, 0o700);
  await once(control.listen(pod.CONTROL_SOCKET), "listening");
  const unpark = `find ${pod.PARKED} -mindepth 1 -maxdepth 1 -exec cp -a -t / {} + 2>/dev/null`;
  writeFileSync(`${pod.BOOT}.new`, `#!/bin/sh\n${offerFilter()}\n${unpark}\nexec "$@"\n`, { mode: 0o755 });
  renameSync(`${pod.BOOT}.new`, pod.BOOT);
  await untilOverfull(Number(process.env.SBX_VOLUME_BYTES));
  end("It wrote past the size of its disk.");
}

async function main(): Promise<void> {
  const patience = {
    handshakeTimeout: pod.HANDSHAKE_MS,
    requestTimeout: 0,
    keepAlive: true,
    keepAliveInitialDelay: 30_000,
  };
  const server = createServer({ ...pod.gateTls, ...patience, pskCallback: () => key }, answer);
  server.maxConnections = 256;
  await once(server.on("connect", letThrough).listen(pod.GATE_PORT), "listening");
  if (role === "box") closeNetwork(server, Boolean(process.env.SBX_ENGINE));
  if (role === "builder") hideCloudMetadata();
  if (role !== "disk") await letBoxStart();
}

process.on("SIGTERM", () => end());
main().catch(end);
