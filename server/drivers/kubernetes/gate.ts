// The service's side of a pod's gate. The key proves each end to the other, so a reused address reaches no other box.
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { type Duplex, pipeline, type Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { connect, type TLSSocket } from "node:tls";
import { GATE_PORT, gateTls, HANDSHAKE_MS } from "../../../boxd/protocol/pod.ts";
import { SandboxError } from "../../../tools/errors.ts";

/** A pod that has ended is silent, so a dial gives up early and its caller looks at the pod again. The node's kernel answers it, however busy the gate is. */
const DIAL_MS = 2000;

export class Gate {
  constructor(
    private readonly host: string,
    private readonly key: Buffer,
    private readonly port = GATE_PORT,
  ) {}

  /** Whether its box, if it has one, can be connected to. */
  async isReady(): Promise<boolean> {
    return (await this.#send("GET", "/ready").then(text, () => "")) === "true";
  }

  /** Nothing when boxd no longer listens. */
  async link(): Promise<Duplex | undefined> {
    const socket = await this.#dial();
    const asking = request({ method: "CONNECT", path: "boxd", createConnection: () => socket }).end();
    const [response, , head] = (await once(asking, "connect")) as [IncomingMessage, Duplex, Buffer];
    if (response.statusCode !== 200) return void socket.destroy();
    socket.unshift(head);
    return socket;
  }

  async usage(): Promise<number> {
    return Number(await text(await this.#send("GET", "/usage")));
  }

  /** The stream fails unless the archive is whole. */
  save(): Promise<Readable> {
    return this.#send("GET", "/disk");
  }

  async load(archive: Readable): Promise<void> {
    await this.#send("PUT", "/disk", archive)
      .then(text)
      .finally(() => archive.destroy());
  }

  /** Lets the pod go on to its next container. */
  async end(): Promise<void> {
    await text(await this.#send("POST", "/end"));
  }

  async #dial(silenceMs = DIAL_MS): Promise<TLSSocket> {
    const pskCallback = () => ({ identity: "service", psk: this.key });
    const socket = connect({ ...gateTls, host: this.host, port: this.port, pskCallback, ca: [] });
    socket.on("error", () => {});
    const until = (event: string, ms: number) => once(socket, event, { signal: AbortSignal.timeout(ms) });
    await Promise.all([until("connect", silenceMs), until("secureConnect", HANDSHAKE_MS)]).catch((error) => {
      socket.destroy();
      throw error;
    });
    return socket.setNoDelay().setKeepAlive(true, 10_000);
  }

  async #send(method: string, path: string, body?: Readable): Promise<IncomingMessage> {
    // Only what reads is tried again.
    const socket = await this.#dial(method === "GET" ? DIAL_MS : HANDSHAKE_MS);
    const asking = request({ method, path, createConnection: () => socket }).on("error", () => {});
    if (body) pipeline(body, asking, () => {});
    else asking.end();
    const [response] = (await once(asking, "response")) as [IncomingMessage];
    if (response.statusCode === 200) return response;
    throw new SandboxError("internal", `The box's disk could not be copied. ${await text(response)}`);
  }
}
