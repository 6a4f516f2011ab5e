// Keys and cookies never cross a network in the clear.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, IncomingMessage, type RequestListener, type Server, ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { type AddressInfo, createServer as createTcpServer } from "node:net";
import { createSecureContext } from "node:tls";
import type { Application, Express, RequestHandler } from "express";
import { isLoopback } from "../../sdk/loopback.ts";
import { messageOf, SandboxError } from "../../tools/errors.ts";
import { repeat } from "../platform/time.ts";
import type { Settings } from "../settings.ts";
import { dropIfStalled } from "./stalls.ts";

const RELOAD_MS = 60_000;
// An upload of many gigabytes is one request, and an agent thinks for a while between two calls.
const timeouts = { requestTimeout: 0, headersTimeout: 60_000, keepAliveTimeout: 120_000 };

function readCertificate({ tlsCert = "", tlsKey = "" }: Settings) {
  try {
    const files = { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) };
    createSecureContext(files);
    return files;
  } catch (error) {
    throw new Error(`--tls-cert and --tls-key must be a certificate and its key, in PEM: ${messageOf(error)}`);
  }
}

/** Throws if the settings would expose the service without HTTPS. */
export function checkTransport({ host, tlsCert, tlsKey, trustProxy, publicUrl }: Settings): void {
  if (Boolean(tlsCert) !== Boolean(tlsKey)) throw new Error("Give both --tls-cert and --tls-key.");
  if (trustProxy && !publicUrl) throw new Error("With --trust-proxy, give the proxy's address as --public-url.");
  if (isLoopback(host)) return;
  if (!tlsCert && !trustProxy) {
    throw new Error(
      `Listening on ${host} would send keys over the network in the clear. Give --tls-cert and --tls-key, or put a proxy that does HTTPS in front and name it with --trust-proxy.`,
    );
  }
  if (publicUrl?.startsWith("http:") && !isLoopback(new URL(publicUrl).hostname)) {
    throw new Error(`${publicUrl} would send keys over the network in the clear. Give an https:// --public-url.`);
  }
}

function isWelcome(app: Application, { socket }: IncomingMessage): boolean {
  const peer = socket.remoteAddress ?? "";
  return "encrypted" in socket || isLoopback(peer) || app.get("trust proxy fn")(peer, 0);
}

/** A port that was opened for a proxy answers nobody else, but for the probes that ask after its health. */
export const proxyOnly: RequestHandler = (request, _response, next) => {
  if (isWelcome(request.app, request) || request.path === "/healthz") return next();
  throw new SandboxError("forbidden", "This port answers only to the proxy.", "Use the service's https:// address.");
};

/** Gives what serves a request, if it is for one of their hosts. */
export type OtherSites = (
  request: IncomingMessage,
) => ((response: ServerResponse, clientAddress?: string) => Promise<void>) | undefined;

/** Express sets the prototype of each request and response, which slows all code that meets them, unless it is theirs already. */
function classesFor(app: Express) {
  class Request extends IncomingMessage {}
  class Response extends ServerResponse {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request);
  app.response = Object.setPrototypeOf(Response.prototype, app.response);
  return { IncomingMessage: Request, ServerResponse: Response as typeof ServerResponse };
}

/** A page asks for hundreds of files, and none of them needs a router. */
const otherSitesFirst =
  (app: Express, otherSites: OtherSites): RequestListener =>
  (request, response) => {
    dropIfStalled(request, response);
    const serve = otherSites(request);
    if (!serve || !isWelcome(app, request)) return app(request, response);
    const { socket, headers } = request;
    const clientAddress = Reflect.get(app.request, "ip", { app, socket, headers });
    serve(response, clientAddress).catch(() => response.destroy());
  };

export function createListener(
  app: Express,
  otherSites: OtherSites,
  settings: Settings,
  stopping: AbortSignal,
): Server {
  checkTransport(settings);
  try {
    app.set("trust proxy", settings.trustProxy ?? false);
  } catch (error) {
    throw new Error(`--trust-proxy takes addresses and ranges, such as 10.0.0.0/8,loopback: ${messageOf(error)}`);
  }
  const listener = otherSitesFirst(app, otherSites);
  const options = { ...timeouts, ...classesFor(app) };
  if (!settings.tlsCert) return createServer(options, listener);
  const server = createTlsServer({ ...options, ...readCertificate(settings) }, listener);
  // Certificates are renewed in place every few weeks. A half-written pair leaves the old one in use.
  repeat("Reading the certificate again", RELOAD_MS, stopping, async () =>
    server.setSecureContext(readCertificate(settings)),
  );
  return server;
}

/** Where this machine's own adapters and commands connect. No certificate names it, so they may need a port of theirs. */
export async function localUrlOf(server: Server, url: string): Promise<string> {
  const { protocol, hostname } = new URL(url);
  if (protocol === "http:" && isLoopback(hostname)) return url;
  // An HTTPS server starts to read HTTP at this event.
  const event = protocol === "https:" ? "secureConnection" : "connection";
  const local = createTcpServer({ allowHalfOpen: true, noDelay: true }, (socket) => server.emit(event, socket));
  await once(local.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(local.address() as AddressInfo).port}`;
}
