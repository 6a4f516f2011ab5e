// The Engine API. Paths name no version, since no one version is served by both old and new engines.
import { type IncomingMessage, request } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { messageOf, SandboxError } from "../../../tools/errors.ts";
import { dial, type Endpoint } from "./endpoint.ts";

type Method = "GET" | "HEAD" | "POST" | "PUT" | "DELETE";

interface Options {
  /** Objects go as JSON. */
  query?: Record<string, string | number | object>;
  /** A Buffer is a tar. */
  body?: object;
  /** Statuses of failure that only mean "nothing there" or "nothing to do". */
  harmless?: number[];
  signal?: AbortSignal;
}

export class EngineAway extends SandboxError {
  constructor({ host }: Endpoint, cause: unknown) {
    const isDenied = (cause as NodeJS.ErrnoException).code === "EACCES";
    const hint = isDenied
      ? "Give this user access to it, as the group `docker` does, then try again."
      : "Start Docker Desktop or another Docker engine, installing one if need be, then try again.";
    super("not_ready", `No Docker engine answers at ${host}: ${messageOf(cause)}`, hint);
  }
}

async function failureOf(response: IncomingMessage): Promise<Error> {
  const said = await text(response);
  const isJson = said && response.headers["content-type"]?.includes("json");
  return new Error(`Docker: ${isJson ? JSON.parse(said).message : said.trim() || response.statusMessage}`);
}

export class Engine {
  constructor(readonly endpoint: () => Endpoint) {}

  /** Nothing for a harmless failure. */
  async call<Reply = object>(method: Method, path: string, options: Options = {}): Promise<Reply | undefined> {
    const response = await this.open(method, path, options);
    return response && JSON.parse((await text(response)) || "{}");
  }

  async open(method: Method, path: string, options: Options = {}): Promise<IncomingMessage | undefined> {
    const { response } = await this.#send(method, path, options);
    const status = response.statusCode ?? 500;
    if (status < 400) return response;
    const failure = await failureOf(response);
    // Docker Desktop answers for an engine that is paused, starting or gone.
    if (status === 502 || status === 503) throw new EngineAway(this.endpoint(), failure);
    if (!options.harmless?.includes(status)) throw failure;
    return undefined;
  }

  /** What is written goes to the container's input. `onOutput` gets what it prints, and on which of 1 and 2. */
  async attach(container: string, onOutput: (bytes: Buffer, fd: number) => void): Promise<Duplex> {
    const query = { stream: 1, stdin: 1, stdout: 1, stderr: 1 };
    const headers = { connection: "Upgrade", upgrade: "tcp" };
    const { response, socket } = await this.#send("POST", `/containers/${container}/attach`, { query }, headers);
    if (!socket) throw await failureOf(response);
    return socket
      .on("error", () => {})
      .once("end", () => socket.destroy())
      .on("data", outputReader(onOutput));
  }

  #send(method: Method, path: string, { query = {}, body, signal }: Options, more = {}) {
    const pairs = Object.entries(query).map(([name, value]): [string, string] => [
      name,
      typeof value === "object" ? JSON.stringify(value) : String(value),
    ]);
    const isTar = Buffer.isBuffer(body);
    const type = body && { "content-type": isTar ? "application/x-tar" : "application/json" };
    const endpoint = this.endpoint();
    return new Promise<{ response: IncomingMessage; socket?: Duplex }>((resolve, reject) => {
      request({
        method,
        path: `${path}?${new URLSearchParams(pairs)}`,
        headers: { host: "docker", ...type, ...more },
        createConnection: () => dial(endpoint) as Socket,
        signal,
      })
        .on("error", (error) => reject(new EngineAway(endpoint, error)))
        .once("response", (response) => resolve({ response }))
        .once("upgrade", (response, socket, head) => {
          socket.unshift(head);
          resolve({ response, socket });
        })
        .end(isTar ? body : JSON.stringify(body));
    });
  }
}

const HEAD_BYTES = 8;

/** The engine sends output in pieces, each after a head that gives its descriptor and its length. */
export function outputReader(onOutput: (bytes: Buffer, fd: number) => void): (bytes: Buffer) => void {
  const head = Buffer.alloc(HEAD_BYTES);
  let [filled, missing] = [0, 0];
  return (bytes) => {
    for (let at = 0; at < bytes.length; ) {
      if (missing > 0) {
        const piece = bytes.subarray(at, at + missing);
        at += piece.length;
        missing -= piece.length;
        onOutput(piece, head.readUInt8(0));
        continue;
      }
      const copied = bytes.copy(head, filled, at);
      at += copied;
      filled = (filled + copied) % HEAD_BYTES;
      if (filled === 0) missing = head.readUInt32BE(4);
    }
  };
}
