import { once } from "node:events";
import { createReadStream, readFileSync } from "node:fs";
import { type IncomingMessage, type OutgoingHttpHeaders, request } from "node:http";
import { basename, join } from "node:path";
import { text } from "node:stream/consumers";
import type { ArgumentsOf } from "../../tools/index.ts";
import { launchBrowser } from "../support/browser.ts";
import { exclusively } from "../support/programs.ts";
import type { TestService } from "../support/service.ts";

interface Options {
  method?: string;
  headers?: OutgoingHttpHeaders;
  body?: string | Buffer;
}

/** The answer's body is unread. Node cannot resolve a preview's host, so this goes to loopback and names it. */
export async function open(url: string, { method, headers, body }: Options = {}): Promise<IncomingMessage> {
  const { host, port, pathname, search } = new URL(url);
  const target = { host: "127.0.0.1", port, path: pathname + search, agent: false, maxHeaderSize: 2 ** 18 };
  return (await once(request({ ...target, method, headers: { host, ...headers } }).end(body), "response"))[0];
}

export async function get(url: string, options?: Options) {
  const answer = await open(url, options);
  return { status: answer.statusCode, headers: answer.headers, body: await text(answer) };
}

/** What a browser sends when a person opens an address. */
export const navigation = { accept: "text/html", "sec-fetch-dest": "document", "sec-fetch-site": "none" };

const source = readFileSync(new URL("app.cjs", import.meta.url), "utf8");

/** A web service that runs `app.cjs`. */
export const app = (name: string, port: number, env: Record<string, string> = {}) => ({
  name,
  port,
  web: true,
  cmd: 'exec node -e "$SOURCE"',
  env: { SOURCE: source, ...env },
});

/** Starts a box, and gives the URL of each of its services. */
export async function boxWith(service: TestService, services: ArgumentsOf<"sandbox_start">["services"]) {
  const box = await service.box({ services });
  const status = await service.client.call("sandbox_status", { id: box.id });
  const urlOf = (name: string) => status.services?.find((one) => one.name === name)?.url ?? "";
  return { ...box, url: status.webUrl ?? "", urlOf };
}
export type WebBox = Awaited<ReturnType<typeof boxWith>>;

/** A browser for which hosts under `.test` are this machine too. */
export const launchWithDomain = () =>
  launchBrowser([
    "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.*",
  ]);

export const VITE = "vite@8.4.6";

/** Puts a folder's `node_modules` under `/work/DEST`, less what nothing runs. */
export async function uploadModules(service: TestService, id: string, dir: string, dest: string): Promise<void> {
  const script = `cd "$1"; [ -e modules.tgz ] && exit
    tar -c --exclude='*.map' --exclude='*.d.ts' --exclude='*.md' --exclude='*-musl' node_modules | gzip -1 > part; mv part modules.tgz`;
  await exclusively(basename(dir), script, dir);
  const body = () => createReadStream(join(dir, "modules.tgz"));
  await text(await service.client.request("POST", `/v1/boxes/${id}/sync?dest=${dest}`, { body }));
}
