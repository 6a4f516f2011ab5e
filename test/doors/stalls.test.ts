import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { text } from "node:stream/consumers";
import express from "express";
import { expect, onTestFinished, test, vi } from "vitest";
import { createListener } from "../../server/doors/transport.ts";
import { neverAborted } from "../../server/platform/replicas.ts";
import { routeUpgrades } from "../../server/platform/upgrade.ts";
import type { Settings } from "../../server/settings.ts";

const passMinutes = (minutes: number) => vi.advanceTimersByTime(minutes * 60_000);

/** Sends these headers and this start of a body to a route that does nothing by itself. */
async function begin(headers: string, body = "") {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const app = express().use(() => {});
  const server = routeUpgrades(createListener(app, () => undefined, { host: "127.0.0.1" } as Settings, neverAborted));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = connect((server.address() as AddressInfo).port, "127.0.0.1");
  onTestFinished(() => {
    vi.useRealTimers();
    for (const socket of [client, request.socket]) socket.destroy();
    server.close();
  });
  client.write(`POST / HTTP/1.1\r\nHost: a\r\n${headers}\r\n\r\n${body}`);
  const [request, response] = (await once(server, "request")) as [IncomingMessage, ServerResponse];
  await new Promise(setImmediate);
  return { client, request, response };
}

test.for([
  ["Content-Length: 99", "a"],
  ["Transfer-Encoding: chunked", "1\r\na\r\n"],
] as const)("a body with %s may take hours, but not stop for over 10 minutes", async ([header, piece]) => {
  const { client, request } = await begin(header);
  for (let pieces = 0; pieces < 20; pieces++) {
    client.write(piece);
    await once(request, "data");
    passMinutes(10);
    expect(request.socket.destroyed).toBe(false);
  }
  passMinutes(1);
  expect(await text(client)).toMatch(/^HTTP\/1.1 408/);
});

test.for([
  ["a wait for an answer, or a stream", "Content-Length: 2", "{}"],
  ["a WebSocket", "Connection: Upgrade\r\nUpgrade: websocket\r\nContent-Length: 0", ""],
] as const)("%s may be silent for a day", async ([, headers, body]) => {
  const { request } = await begin(headers, body);
  request.read();
  passMinutes(24 * 60);
  expect(request.socket.destroyed).toBe(false);
});

test("time in which the service does not read is not held against the sender", async () => {
  const { request } = await begin("Content-Length: 2", "{");
  passMinutes(60);
  request.read();
  passMinutes(9);
  expect(request.socket.destroyed).toBe(false);
  passMinutes(1);
  expect(request.socket.destroyed).toBe(true);
});
