import { join } from "node:path";
import { SandboxError } from "../../../tools/errors.ts";
import type { Limits } from "../driver.ts";
import { availableMemory, isBrimful, sharedLimits } from "./capacity.ts";
import { type Cgroup, childOf, createCgroup, isWhole, memoryHeld, parentOf, removeCgroup } from "./cgroup.ts";
import { findCgroupHome } from "./cgroup-home.ts";
import type { Chores } from "./chores.ts";
import { namesIn, shortHash } from "./files.ts";
import { launch } from "./launch.ts";
import { isBoxId, Machine } from "./machine.ts";
import type { Parts } from "./parts.ts";
import { tearDown } from "./teardown.ts";

/** The machines of one data folder, and the cgroup over them all. Boots and ends them. */
export class Fleet {
  readonly #home = findCgroupHome();
  readonly #limits = sharedLimits(this.#home);
  readonly #shared?: Cgroup;
  #isSharedMade = false;
  /** Those of earlier services too, whose boxes this one has stopped. */
  readonly #sharedSeen = new Map<string, Cgroup>();
  readonly #stops = new Map<string, Promise<void>>();

  constructor(
    private readonly dir: string,
    private readonly chores: Chores,
    private readonly onEnding: (id: string) => void,
  ) {
    this.#shared = this.#home && childOf(this.#home, `parallelsandbox-${shortHash(dir)}`);
  }

  get(id: string): Machine {
    return new Machine(join(this.dir, "boxes"), id);
  }

  /** Once no stop of it is under way. */
  async steady(id: string): Promise<Machine> {
    await this.#stops.get(id);
    return this.get(id);
  }

  async all(): Promise<Machine[]> {
    const ids = namesIn(join(this.dir, "boxes")).filter(isBoxId);
    const machines = ids.map((id) => this.get(id));
    await Promise.all(machines.map((machine) => machine.settled()));
    return machines;
  }

  /** Says whether it had to: one that is on is only thawed. */
  async boot(id: string, limits: Limits, parts: Parts, layer: string, mayRetry = true): Promise<boolean> {
    const machine = await this.steady(id);
    if (machine.hasBooted()) {
      await machine.settled();
      if (machine.init()) {
        machine.thaw();
        return false;
      }
      await this.stop(id);
      await this.chores.done(id);
    }
    try {
      // systemd, or another process, may clear away a cgroup that is empty.
      if (this.#shared && !(this.#isSharedMade && isWhole(this.#shared))) createCgroup(this.#shared, this.#limits);
      this.#isSharedMade = true;
      const cgroup = this.#shared && childOf(this.#shared, id);
      await launch(machine, parts, { limits, layer, cgroup, through: this.#home?.through });
      return true;
    } catch (error) {
      const isFull = isBrimful(this.dir);
      await this.stop(id);
      if (isFull)
        throw new SandboxError("not_ready", "The machine's disk is full.", "Nothing ran. Free some space on it.");
      // A disk that was full for a moment leaves no sign of it, not even in the log.
      if (mayRetry) return this.boot(id, limits, parts, layer, false);
      throw error;
    }
  }

  /** The watchdog stops machines too, so this alone can overlap a caller's operation. */
  async stop(id: string): Promise<void> {
    const stop = this.#stops.get(id) ?? this.#end(this.get(id)).finally(() => this.#stops.delete(id));
    this.#stops.set(id, stop);
    await stop;
  }

  async purge(id: string): Promise<void> {
    await this.#end(await this.steady(id), join(this.dir, "trash"));
  }

  memoryRoom(): number {
    const { memoryBytes, reserve } = this.#limits;
    return Math.min(availableMemory() - reserve, memoryBytes - (this.#shared ? memoryHeld(this.#shared) : 0));
  }

  /** Clears what crashed machines left, and the shared cgroups if no machine is on. */
  async close(): Promise<void> {
    const launched = async () => (await this.all()).filter((machine) => machine.launch());
    await Promise.all((await launched()).map((machine) => machine.init() ?? this.stop(machine.id)));
    await this.chores.allDone();
    if ((await launched()).length > 0) return;
    for (const group of [this.#shared, ...this.#sharedSeen.values()]) if (group) removeCgroup(group);
  }

  async #end(machine: Machine, trashDir?: string): Promise<void> {
    this.onEnding(machine.id);
    await machine.settled();
    const cgroup = machine.launch()?.cgroup;
    if (cgroup) this.#sharedSeen.set(JSON.stringify(parentOf(cgroup)), parentOf(cgroup));
    await tearDown(machine, trashDir, (rest) => this.chores.add(machine.id, rest));
  }
}
