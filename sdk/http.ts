// One request or one WebSocket, whose failures are `SandboxError`s.
import http, { type IncomingMessage } from "node:http";
import { pipeline, type Readable } from "node:stream";
import type { WebSocket } from "ws";
import { isErrorCode, SandboxError } from "../tools/errors.ts";

export type Headers = Record<string, string>;

export interface RequestOptions {
  /** A function, so that a request which never left can be sent again. */
  body?: string | Buffer | (() => Readable);
  headers?: Headers;
  signal?: AbortSignal;
  /** Whether it is harmless to send it again when the connection is lost midway. */
  repeatable?: boolean;
}

export function boxRoute(boxId: string, route: string, query: Record<string, string | undefined>): string {
  const given = Object.entries(query).filter((pair): pair is [string, string] => pair[1] !== undefined);
  return `/v1/boxes/${encodeURIComponent(boxId)}/${route}?${new URLSearchParams(given)}`;
}

/** Node's stream consumers take several times as long over a small body. */
export function readBody(response: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  return new Promise((resolve, reject) => {
    response.on("data", (chunk) => chunks.push(chunk)).on("end", () => resolve(Buffer.concat(chunks)));
    response.on("error", (error) =>
      reject(new SandboxError("connection_lost", `The answer was cut: ${error.message}`)),
    );
  });
}

async function failureOf(response: IncomingMessage): Promise<SandboxError> {
  const text = (await readBody(response)).toString();
  const failure = response.headers["content-type"]?.startsWith("application/json") ? JSON.parse(text) : undefined;
  if (isErrorCode(failure?.code)) return new SandboxError(failure.code, failure.error, failure.hint);
  // A proxy's own page, most likely.
  return new SandboxError("connection_lost", `The service answered ${response.statusCode}: ${text.slice(0, 200)}`);
}

function networkFailure(url: string, { code = "", message }: NodeJS.ErrnoException): SandboxError {
  return ["ECONNRESET", "EPIPE"].includes(code)
    ? new SandboxError("connection_lost", `The connection to ${url} was lost.`)
    : new SandboxError("service_unreachable", `Cannot reach ${url}: ${message || code}`);
}

export async function send(url: string, method: string, path: string, options: RequestOptions) {
  const { body, headers, signal } = options;
  const { request } = url.startsWith("https:") ? await import("node:https") : http;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const outgoing = request(url + path, { method, headers, signal }, resolve);
    outgoing.on("error", (error) => reject(signal?.aborted ? error : networkFailure(url, error)));
    // A body that fails is the caller's own error, and is reported ahead of the reset that it causes.
    if (typeof body === "function") pipeline(body().once("error", reject), outgoing, () => {});
    else outgoing.end(body);
  });
  if (response.statusCode && response.statusCode < 300) return response;
  throw await failureOf(response);
}

export async function openSocket(url: string, path: string, headers: Headers): Promise<WebSocket> {
  const { WebSocket } = await import("ws");
  const socket = new WebSocket(url.replace(/^http/, "ws") + path, { headers, perMessageDeflate: false });
  return new Promise((resolve, reject) => {
    socket.on("error", (error) => reject(networkFailure(url, error)));
    socket.once("unexpected-response", (_request, response) => failureOf(response).then(reject, reject));
    socket.once("open", () => {
      socket.pause();
      resolve(socket);
    });
  });
}
