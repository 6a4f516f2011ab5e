import { randomBytes } from "node:crypto";
import { Duplex } from "node:stream";
import { CLOSE, DATA, framed, frameReader, OPEN } from "../../../boxd/protocol/container.ts";
import { messageOf, SandboxError } from "../../../tools/errors.ts";
import type { Engine } from "./engine.ts";
import type { Machines } from "./machines.ts";
import type { Records } from "./records.ts";
import { isOn } from "./states.ts";

/**
 * The stream to a box's boxd, through the container's own input and output. It needs no port, address or shared socket,
 * so it crosses Docker Desktop's virtual machine, and a box needs no network for it. A new one ends the last.
 */
async function openLine(engine: Engine, container: string, onComplaint: (text: string) => void) {
  const nonce = randomBytes(16);
  let isOpen = false;
  const read = frameReader((kind, payload) => {
    // Until boxd echoes the nonce, what comes belongs to an earlier line.
    if (!isOpen) isOpen = kind === OPEN && payload.equals(nonce);
    else if (kind !== DATA) line.destroy();
    else if (!line.push(payload)) attached.pause();
  });
  const attached = await engine.attach(container, (bytes, fd) => (fd === 1 ? read(bytes) : onComplaint(String(bytes))));
  const line: Duplex = new Duplex({
    read: () => void attached.resume(),
    writev: (chunks, done) => void attached.write(framed(DATA, Buffer.concat(chunks.map(({ chunk }) => chunk))), done),
    final(done) {
      done();
      line.destroy();
    },
    destroy(error, done) {
      attached.write(framed(CLOSE), () => attached.destroy());
      done(error);
    },
  });
  attached.once("close", () => line.destroy()).write(framed(OPEN, nonce));
  return line.on("error", () => {});
}

export class Lines {
  /** The last words of each boxd. */
  readonly #complaints = new Map<string, string>();

  constructor(
    private readonly engine: Engine,
    private readonly machines: Machines,
    private readonly records: Records,
  ) {}

  async open(id: string): Promise<Duplex> {
    const complaints = this.#complaints;
    const note = (text: string) => complaints.set(id, `${complaints.get(id) ?? ""}${text}`.slice(-2000));
    const opening = openLine(this.engine, this.machines.nameOf(id), note);
    const line = await opening.catch(() => undefined);
    try {
      // Asked afterwards, since the engine lets one attach to a container that is off, and waits for its start.
      const found = await this.machines.inspect(id);
      if (isOn(found, this.records.get(id))) {
        return await opening.catch((error) => Promise.reject(new SandboxError("not_ready", messageOf(error))));
      }
      const why = found?.State.OOMKilled ? "It ran out of memory." : (complaints.get(id) ?? "");
      throw new SandboxError("box_unreachable", `The box's machine is off. ${why}`.trim());
    } catch (error) {
      line?.destroy();
      throw error;
    }
  }

  forget(id: string): void {
    this.#complaints.delete(id);
  }
}
