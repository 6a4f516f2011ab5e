// `docker system prune` deletes every container that is not running, and spares an image that has a name.
import { keyedLock } from "../../platform/keyed-lock.ts";
import { log } from "../../platform/log.ts";
import type { Machines } from "./machines.ts";
import type { Records } from "./records.ts";

/** Many a stop is followed at once by a purge or a start, which need no copy. */
const DELAY_MS = 1000;

/** Keeps an image of each stopped box's disk, until the box runs again. A stop does not wait for it. */
export class Copies {
  readonly #due = new Map<string, NodeJS.Timeout>();
  readonly #making = new Set<Promise<void>>();
  readonly #inTurn = keyedLock();

  constructor(
    private readonly machines: Machines,
    private readonly records: Records,
    private readonly roomBytes: () => number,
  ) {}

  makeSoon(id: string): void {
    if (!this.#due.has(id)) this.#due.set(id, setTimeout(() => this.#begin(id), DELAY_MS).unref());
  }

  /** Call it before a disk changes. After it, no copy of that disk is under way or due. */
  settle(id: string): Promise<void> {
    clearTimeout(this.#due.get(id));
    this.#due.delete(id);
    return this.#inTurn(id, async () => {});
  }

  async finish(): Promise<void> {
    for (const id of [...this.#due.keys()]) this.#begin(id);
    await Promise.all(this.#making);
  }

  #begin(id: string): void {
    void this.settle(id);
    const making = this.#inTurn(id, () => this.#make(id))
      .catch((err) => log.warn({ err, box: id }, "A stopped box's disk could not be copied"))
      .finally(() => this.#making.delete(making));
    this.#making.add(making);
  }

  async #make(id: string): Promise<void> {
    const { machines, records } = this;
    const record = records.get(id);
    if (!record || record.isCopied || record.owed === "purge") return;
    const found = await machines.inspect(id, true);
    if (!found || found.State.Running) return;
    if ((found.SizeRw ?? 0) > this.roomBytes()) throw new Error("Docker's disk has no room for it.");
    await machines.removeImage(machines.copyOf(id));
    await machines.commit(id, machines.copyOf(id));
    records.set(id, { ...record, isCopied: true });
  }
}
