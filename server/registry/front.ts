// The only way from a box to the registry. A box sends no login: the connection itself says whose it is.
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type Duplex, Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { asSandboxError, SandboxError } from "../../tools/errors.ts";
import { duplexPair } from "../network/index.ts";
import type { Backend } from "./backend.ts";
import { DIGEST, imagePrefix } from "./names.ts";
import { type Permitted, permit, uploadTicket } from "./requests.ts";
import type { Answer } from "./upstream.ts";

const MAX_MANIFEST_BYTES = 4 * 2 ** 20;
const content = ["content-type", "content-length", "content-range", "range"];
const passedUp = [...content, "accept"];
const passedDown = [
  ...[...content, "accept-ranges", "etag", "retry-after"],
  ...["docker-content-digest", "docker-upload-uuid", "oci-chunk-min-length"],
];
/** At a 404 for this, and at nothing else, a client keeps an image's signatures and attestations under a tag. */
const REFERRERS = new RegExp(`/referrers/${DIGEST}(\\?|$)`);

const only = (names: string[], headers: Record<string, string | string[] | undefined>) =>
  Object.fromEntries(names.flatMap((name) => (headers[name] ? [[name, String(headers[name])]] : [])));

const isManifest = ({ target }: Permitted) => String(target).startsWith("manifests/");

async function manifestIn(body: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_MANIFEST_BYTES) throw new SandboxError("too_large", "A manifest has at most 4 MiB.", "Shorten it.");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The registry's addresses, as the box is to use them. */
function addresses(key: string, permitted: Permitted, { statusCode, headers, url }: Answer) {
  const { name, repository, target, query, mount } = permitted;
  const { location, link } = headers;
  const nextPage = /\?[^>]*/.exec(String(link))?.[0];
  if (nextPage) return { link: `</v2/${name}/tags/list${nextPage}>; rel="next"` };
  if (typeof location !== "string") return {};
  if (statusCode === 201)
    return { location: `/v2/${name}/${isManifest(permitted) ? target : `blobs/${mount?.digest ?? query.digest}`}` };
  if (![202, 204].includes(statusCode)) return {};
  return { location: `/v2/${name}/blobs/uploads/${uploadTicket(key, repository, new URL(location, url))}` };
}

async function pass(
  backend: Backend,
  key: string,
  accountId: string,
  request: IncomingMessage,
  response: ServerResponse,
) {
  const { method = "", url = "" } = request;
  if (url === "/v2/") return void response.writeHead(200, { "content-type": "application/json" }).end("{}");
  if (REFERRERS.test(url)) return void response.writeHead(404).end();
  const permitted = permit(key, accountId, method, url);
  if (!permitted) {
    const hint = `Push to and pull from ${imagePrefix(accountId)}/NAME.`;
    throw new SandboxError("forbidden", "A box reaches only the images of its own account, and deletes none.", hint);
  }
  const gone = new AbortController();
  response.once("close", () => gone.abort());
  let body: Buffer | Readable | undefined;
  if (/^(POST|PUT|PATCH)$/.test(method)) {
    // The request outlives a refusal of its body, so that the client gets to read why.
    const sent = request.iterator({ destroyOnReturn: false });
    const taken = await backend.take(accountId, sent, Number(request.headers["content-length"] ?? 0));
    body = isManifest(permitted) ? await manifestIn(taken) : Readable.from(taken, { objectMode: false });
  }
  const headers = only(passedUp, request.headers);
  const answer = await backend.ask({ ...permitted, method, headers, body, signal: gone.signal });
  response.writeHead(answer.statusCode, { ...only(passedDown, answer.headers), ...addresses(key, permitted, answer) });
  await pipeline(answer.body, response);
}

function refuse(request: IncomingMessage, response: ServerResponse, error: unknown): void {
  if (response.headersSent) return void response.destroy();
  const { code, message, hint } = asSandboxError(error);
  // Docker prints a denial at once. After a server's error it tries again for a minute, and prints only the status.
  const [status, kind] = code === "connection_lost" ? [502, "UNAVAILABLE"] : [403, "DENIED"];
  request.resume();
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ errors: [{ code: kind, message: `${message} ${hint}` }] }));
}

/** A connection that speaks the registry's protocol, for a box of this account. */
export function serveRegistry(backend: () => Backend, key: string, accountId: string): Duplex {
  const [outer, inner] = duplexPair();
  createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, async (request, response) => {
    response.setHeader("docker-distribution-api-version", "registry/2.0");
    try {
      await pass(backend(), key, accountId, request, response);
    } catch (error) {
      refuse(request, response, error);
    }
  }).emit("connection", inner);
  return outer;
}
