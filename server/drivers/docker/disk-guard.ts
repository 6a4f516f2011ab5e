import type { Limits } from "../driver.ts";
import { Watchdog } from "../watchdog.ts";
import type { Gauge } from "./helpers.ts";
import type { Machines } from "./machines.ts";

interface Penalties {
  warn(id: string, reason: string): Promise<void>;
  end(id: string): Promise<void>;
}

/** The watchdog, on the disk of the engine's machine. */
export class DiskGuard {
  /** These cannot have written. */
  readonly frozen = new Set<string>();
  #watchdog?: Watchdog;

  constructor(
    private readonly machines: Machines,
    private readonly penalties: Penalties,
  ) {}

  /** Begins anew, with no box watched. */
  async follow(gauge: Gauge): Promise<void> {
    await this.close();
    this.#watchdog = new Watchdog({
      ...this.penalties,
      space: () => gauge.latest.disk,
      activity: (id) => (this.frozen.has(id) ? "frozen" : undefined),
      measure: async (id) => {
        const found = await this.machines.inspect(id, true);
        return found?.State.Running ? { bytes: found.SizeRw ?? 0, written: 0 } : undefined;
      },
    });
  }

  watch = (id: string, limits: Limits, isNew: boolean) => this.#watchdog?.watch(id, limits.diskBytes, isNew);
  lastBytes = (id: string) => this.#watchdog?.lastBytes(id);
  close = () => this.#watchdog?.close();

  forget(id: string): void {
    this.#watchdog?.forget(id);
    this.frozen.delete(id);
  }
}
