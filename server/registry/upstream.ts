import { Readable } from "node:stream";
import { type Dispatcher, request } from "undici";
import { messageOf, SandboxError } from "../../tools/errors.ts";
import type { Permitted } from "./requests.ts";

const MAX_REDIRECTS = 5;
const MAX_TOKENS = 1000;
/** An upload starts with its token, so one that is nearly spent is not used. */
const TOKEN_MARGIN_SEC = 20;

export interface Ask extends Omit<Permitted, "name" | "query"> {
  method: string;
  query?: Record<string, string>;
  headers?: Record<string, string>;
  body?: Buffer | Readable;
  signal?: AbortSignal;
}

export type Answer = Dispatcher.ResponseData & { url: URL };

/** A client of the real registry. `address` may hold a login, and a path under which all repositories go. */
export class Upstream {
  readonly #origin: string;
  readonly #prefix: string;
  readonly #basic: Record<string, string>;
  readonly #tokens = new Map<string, { token: string; until: number }>();
  #challenge: string | undefined;

  constructor(
    { origin, pathname, username, password }: URL,
    private readonly dispatcher: Dispatcher,
  ) {
    this.#origin = origin;
    this.#prefix = `${pathname}/`.replace(/\/+$/, "/").slice(1);
    const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
    this.#basic = username ? { authorization: `Basic ${login}` } : {};
  }

  async ask(ask: Ask, mayRepeat = !(ask.body instanceof Readable)): Promise<Answer> {
    const answer = await this.#ask(ask).catch((error) => {
      if (error instanceof SandboxError) throw error;
      const hint = "Try again. If it goes on, the operator can check the registry.";
      throw new SandboxError("connection_lost", `The registry did not answer: ${messageOf(error)}`, hint);
    });
    if (answer.statusCode !== 401) return answer;
    await answer.body.dump();
    const refusal = this.#refusal();
    // A token may be revoked early, and a registry that lets anybody read /v2/ says only now what it wants.
    if (answer.url.origin === this.#origin) this.#challenge = answer.headers["www-authenticate"]?.toString();
    if (mayRepeat) return this.ask(ask, false);
    throw refusal;
  }

  async #ask({ method, repository, target, query, mount, headers, body, signal }: Ask): Promise<Answer> {
    let url = new URL(typeof target === "string" ? `/v2/${this.#prefix}${repository}/${target}` : target, this.#origin);
    const all = mount ? { mount: mount.digest, from: this.#prefix + mount.source } : query;
    // Appended, since a registry may have signed its address as it spelt it.
    url.search = [url.search.slice(1), String(new URLSearchParams(all))].filter(Boolean).join("&");
    const login = await this.#login([`${repository}:pull,push`, ...(mount ? [`${mount.source}:pull`] : [])]);
    for (let hops = 0; ; hops++) {
      const sent = { ...headers, ...(url.origin === this.#origin && login) };
      const answer = await request(url, { method, headers: sent, body, signal, dispatcher: this.dispatcher });
      const { location } = answer.headers;
      // Blobs often lie in a bucket, which a box may not be able to reach.
      const isRedirect = /^30[12378]$/.test(String(answer.statusCode)) && /^(GET|HEAD)$/.test(method);
      if (!isRedirect || typeof location !== "string" || hops === MAX_REDIRECTS) return { ...answer, url };
      await answer.body.dump();
      url = new URL(location, url);
    }
  }

  /** Worked out before a request, since a body that is streamed cannot be sent again. */
  async #login(scopes: string[]): Promise<Record<string, string>> {
    const { dispatcher } = this;
    if (this.#challenge === undefined) {
      const { statusCode, headers, body } = await request(`${this.#origin}/v2/`, { dispatcher });
      await body.dump();
      if (statusCode >= 500) throw new Error(`Its status is ${statusCode}.`);
      this.#challenge = String(headers["www-authenticate"]);
    }
    const [realm, service] = ["realm", "service"].map(
      (name) => RegExp(`${name}="(.*?)"`).exec(`${this.#challenge}`)?.[1],
    );
    if (!realm || !/^bearer /i.test(this.#challenge)) return this.#basic;
    const url = new URL(realm);
    if (service) url.searchParams.set("service", service);
    for (const scope of scopes) url.searchParams.append("scope", `repository:${this.#prefix}${scope}`);
    let held = this.#tokens.get(url.href);
    if (!held || held.until < Date.now()) {
      const { statusCode, body } = await request(url, { headers: this.#basic, dispatcher });
      const text = await body.text();
      if (statusCode >= 500 || statusCode === 429) throw new Error(`Its token server's status is ${statusCode}.`);
      if (statusCode !== 200) throw this.#refusal();
      const { access_token, token = access_token, expires_in = 60 } = JSON.parse(text);
      held = { token, until: Date.now() + (expires_in - TOKEN_MARGIN_SEC) * 1000 };
      if (this.#tokens.size >= MAX_TOKENS) this.#tokens.clear();
      this.#tokens.set(url.href, held);
    }
    return { authorization: `Bearer ${held.token}` };
  }

  #refusal(): SandboxError {
    this.#tokens.clear();
    this.#challenge = undefined;
    const hint = "The operator can check the login in --registry-url.";
    return new SandboxError("setup_needed", "The registry refuses this service's login.", hint);
  }
}
