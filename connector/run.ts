import type { Http2Session } from "node:http2";
import { isIP } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "node:tls";
import { type ClientOptions, WebSocket } from "ws";
import { keepAlive } from "../boxd/protocol/connector.ts";
import { addressOfUrl } from "../sdk/addresses.ts";
import { proxyFor, tunnelThrough } from "../sdk/host-proxy.ts";
import { isLoopback } from "../sdk/loopback.ts";
import { messageOf, SandboxError } from "../tools/errors.ts";
import { carry, type Reach } from "./carry.ts";

export interface Login {
  url: string;
  token: string;
}

/** What a connector is there for. */
export interface Job {
  path: string;
  /** What it tells the person that it offers. */
  summary: string;
  /** Where a token comes from. */
  tokenHint: string;
  reach: Reach;
  opened?(line: Http2Session): void;
}

const MAX_PAUSE_MS = 3000;

/** How to reach the service through the machine's proxy, or why that failed. */
async function viaProxy(url: string): Promise<ClientOptions | string> {
  const to = addressOfUrl(new URL(url));
  const proxy = isLoopback(to.host) ? undefined : proxyFor(to, process.env);
  if (!proxy) return {};
  const socket = await tunnelThrough(proxy, to).catch((error) => messageOf(error).replace(/\.$/, ""));
  if (typeof socket === "number") return `the proxy answered ${socket}`;
  if (typeof socket === "string") return socket;
  socket.allowHalfOpen = false;
  return {
    createConnection: () => connect({ socket, host: to.host, servername: isIP(to.host) ? undefined : to.host }),
  };
}

/** Resolves, when the line has ended, to why. It fails when trying again cannot help. */
async function holdLine({ url, token }: Login, job: Job, onOpen: () => void): Promise<string> {
  const way = await viaProxy(url);
  if (typeof way === "string") return way;
  const options = { headers: { authorization: `Bearer ${token}` }, handshakeTimeout: 15_000, perMessageDeflate: false };
  const line = new WebSocket(url + job.path, { ...options, ...way });
  return new Promise((resolve, reject) => {
    line.once("open", () => {
      keepAlive(line);
      carry(line, job.reach, job.opened);
      onOpen();
    });
    line.once("unexpected-response", (_request, { statusCode }) => {
      if (statusCode === 401)
        reject(new SandboxError("unauthorized", `${url} does not know this token.`, job.tokenHint));
      else resolve(statusCode === 409 ? "another process uses this token" : `it answered ${statusCode}`);
      line.terminate();
    });
    line.on("error", (error: NodeJS.ErrnoException) => resolve(error.message || String(error.code)));
    line.once("close", () => resolve("the line was cut"));
  });
}

/** Keeps a line to the service open for as long as the token holds. */
export async function runConnector(settings: Login, job: Job): Promise<never> {
  let pause = 0;
  let told = "";
  for (;;) {
    const reason = await holdLine(settings, job, () => {
      [pause, told] = [0, ""];
      console.log(`Connected to ${settings.url}, for ${job.summary}`);
    });
    if (reason !== told) console.error(`No line to ${settings.url}: ${reason}. Trying again.`);
    told = reason;
    pause = Math.min(MAX_PAUSE_MS, pause * 2 + 100);
    await sleep(pause * (0.5 + Math.random() / 2));
  }
}
