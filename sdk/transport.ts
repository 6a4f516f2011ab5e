import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import { afterLoss, type SandboxError } from "../tools/errors.ts";
import { newRetryKey } from "../tools/retries.ts";
import { type Headers, openSocket, type RequestOptions, readBody, send } from "./http.ts";

export interface Endpoint {
  url: string;
  key: string;
  /** Set for a token that can be renewed: when to locate it again. */
  expiresAt?: number;
}

/** Long enough for a service to be restarted. */
const RECONNECT_MS = 10_000;
const MAX_MISSED = 100;

/** Finds the service and reaches it. It knows no tool, so it loads fast. */
export class Transport {
  #endpoint: Promise<Endpoint> | undefined;
  #found: Endpoint | undefined;
  #hasConnected = false;
  /** Answers that never arrived. The service is told, and hands over again the notes that rode on them. */
  readonly #missed = new Set<string>();

  /** `locate` is asked again after a connection fails, since the service may have moved or need starting, and
   * when a token has lapsed or been refused. */
  constructor(
    private readonly locate: (refusedKey?: string) => Promise<Endpoint>,
    readonly headers: Record<string, string> = {},
  ) {}

  /** One call of a tool, exactly as given. */
  async post(name: string, args: unknown, options: RequestOptions = {}): Promise<object> {
    const body = JSON.stringify(args);
    const answer = await this.#persistently(options, async (url, given) => {
      const [id, missed] = [newRetryKey(), [...this.#missed].slice(0, MAX_MISSED)];
      const headers = { ...given, "x-psbx-answer": [id, ...missed].join() };
      try {
        const bytes = await readBody(await send(url, "POST", `/v1/tools/${name}`, { ...options, body, headers }));
        for (const told of missed) this.#missed.delete(told);
        return bytes;
      } catch (error) {
        if ((error as SandboxError).code === "connection_lost" || options.signal?.aborted) this.#missed.add(id);
        throw error;
      }
    });
    return JSON.parse(answer.toString());
  }

  /** Resolves to a successful response, its body unread. A failure is thrown as a `SandboxError`. */
  request(method: string, path: string, options: RequestOptions = {}): Promise<IncomingMessage> {
    return this.#persistently(options, (url, headers) => send(url, method, path, { ...options, headers }));
  }

  /** Resolves to an open WebSocket. It is paused, so that no message is missed. */
  socket(path: string): Promise<WebSocket> {
    return this.#persistently({ repeatable: true }, (url, headers) => openSocket(url, path, headers));
  }

  async #persistently<T>(options: RequestOptions, attempt: (url: string, headers: Headers) => Promise<T>): Promise<T> {
    if (this.#found?.expiresAt && this.#found.expiresAt <= Date.now()) this.#endpoint = this.#found = undefined;
    let refusedKey: string | undefined;
    let lost: SandboxError | undefined;
    const startedAt = Date.now();
    for (let pause = 0, giveUpAt = 0; ; pause = Math.min(500, pause * 2 + 20)) {
      this.#endpoint ??= this.locate(refusedKey);
      const located = this.#endpoint;
      try {
        this.#found = await located;
        const headers = this.#headersOf(this.#found, options, pause ? Date.now() - startedAt : 0);
        const answer = await attempt(this.#found.url, headers);
        this.#hasConnected = true;
        return answer;
      } catch (error) {
        const { code } = error as SandboxError;
        const found = await located.catch(() => undefined);
        const isLost = code === "service_unreachable" || code === "connection_lost";
        this.#hasConnected ||= !!found && !isLost;
        if (this.#endpoint === located && (isLost || !found || code === "unauthorized")) this.#endpoint = undefined;
        if (code === "unauthorized" && found?.expiresAt && !refusedKey) {
          refusedKey = found.key;
          continue;
        }
        giveUpAt ||= Date.now() + RECONNECT_MS;
        const mayRetry = code === "service_unreachable" ? this.#hasConnected : isLost && options.repeatable;
        if (!found || !mayRetry || Date.now() > giveUpAt) throw afterLoss(lost, error);
        if (code === "connection_lost") lost = error as SandboxError;
        await sleep(pause, undefined, { signal: options.signal });
      }
    }
  }

  #headersOf({ key }: Endpoint, options: RequestOptions, spentMs: number): Headers {
    const headers: Headers = { ...this.headers, ...options.headers, authorization: `Bearer ${key}` };
    if (spentMs) {
      const patienceSec = Number(headers["x-psbx-tool-wait-sec"] ?? 60);
      headers["x-psbx-tool-wait-sec"] = String(Math.max(1, patienceSec - spentMs / 1000));
    }
    return headers;
  }
}
