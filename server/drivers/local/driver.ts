import { chmodSync, existsSync, mkdirSync, realpathSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SandboxError } from "../../../tools/errors.ts";
import { log } from "../../platform/log.ts";
import type { Driver, DriverEvents, Limits } from "../driver.ts";
import type { Watchdog } from "../watchdog.ts";
import { removeOtherCopies } from "./boxd-copy.ts";
import { diskSpace } from "./capacity.ts";
import { Chores } from "./chores.ts";
import { diskUsage } from "./disk-usage.ts";
import { watchDisks } from "./disk-watch.ts";
import { Fleet } from "./fleet.ts";
import type { Report } from "./layer.ts";
import { gatherParts, type LocalOptions, type Parts } from "./parts.ts";
import { LocalShelf } from "./shelf.ts";
import { Snapshots } from "./snapshots.ts";
import { connectTo } from "./socket.ts";
import { emptyTrash } from "./teardown.ts";

/** Late enough to leave the first boxes the CPU and the network. A box that needs it sooner asks. */
const DESKTOP_DELAY_MS = 60_000;

/** Joins the machines, their snapshots and the watch on their disks into a driver. */
export class LocalDriver implements Driver {
  /** A boot hardly waits, and more of them only push each other out of the processor's caches. */
  readonly bootsAtOnce = availableParallelism() + 1;
  readonly #dir: string;
  readonly #chores = new Chores();
  readonly #closing = new AbortController();
  readonly #fleet: Fleet;
  readonly #snapshots: Snapshots;
  shelf?: LocalShelf;
  #parts?: Parts;
  #watchdog?: Watchdog;

  constructor(private readonly options: LocalOptions) {
    const dir = join(options.dataDir, "machines");
    for (const name of ["boxes", "boxd", "saved", "snapshots", "trash"])
      mkdirSync(join(dir, name), { recursive: true, mode: 0o700 });
    // Below lie set-id programs that boxes made.
    chmodSync(dir, 0o700);
    this.#dir = realpathSync(dir);
    this.#fleet = new Fleet(this.#dir, this.#chores, (id) => this.#watchdog?.forget(id));
    this.#snapshots = new Snapshots(this.#dir);
  }

  async prepare(report: Report, events: DriverEvents): Promise<void> {
    const machines = await this.#fleet.all();
    const parts = await this.#chores.track("image", gatherParts(this.options, this.#dir, report, this.#closing.signal));
    this.#parts = parts;
    sleep(DESKTOP_DELAY_MS, undefined, { ref: false })
      .then(() => this.#parts && this.prepareDesktop())
      .catch((err) => log.warn({ err }, "The desktop was not built"));
    this.#watchdog ??= watchDisks(this.#dir, this.#fleet, parts.quotas, events);
    for (const machine of machines) {
      const limits = machine.launch()?.limits;
      if (limits) this.#watchdog.watch(machine.id, limits.diskBytes, false);
    }
    removeOtherCopies(parts.boxd, machines);
    // Under project quotas, a folder cannot be renamed into a box.
    const grew = (bytes: number) => this.#watchdog?.grew(bytes);
    if (!parts.quotas) this.shelf = new LocalShelf(this.#dir, parts.boxd, this.#snapshots, grew, () => this.#sweep());
    this.#chores.add("trash", emptyTrash(join(this.#dir, "trash")));
    this.#sweep();
  }

  async prepareDesktop(): Promise<void> {
    await this.#chores.track("desktop", this.#prepared().desktop.build());
  }

  async prepareToolchains(toolchains: string[], report: Report): Promise<void> {
    await this.#prepared().layers.prepare(toolchains, report);
  }

  async start(id: string, limits: Limits, toolchains: string[] = []): Promise<void> {
    const [parts, machine] = [this.#prepared(), this.#fleet.get(id)];
    const isEmpty = !existsSync(machine.dir);
    if (await this.#fleet.boot(id, limits, parts, parts.layers.layerFor(toolchains)))
      this.#watchdog?.watch(id, limits.diskBytes, isEmpty);
  }

  async connect(id: string) {
    const machine = this.#fleet.get(id);
    return connectTo(machine.dir, "boxd.sock").catch(() => {
      throw new SandboxError("box_unreachable", `The box's machine is off. ${machine.logTail()}`.trim());
    });
  }

  lanesFolder = (id: string) => this.#fleet.get(id).dir;
  freeze = async (id: string) => this.#fleet.get(id).freeze();
  thaw = async (id: string) => this.#fleet.get(id).thaw();
  stop = (id: string) => this.#fleet.stop(id);
  list = async () => new Map((await this.#fleet.all()).map((machine) => [machine.id, machine.state()]));
  diskBytes = async (id: string) => this.#watchdog?.lastBytes(id) ?? (await diskUsage(this.#fleet.get(id))).bytes;
  room = async () => ({ memoryBytes: this.#fleet.memoryRoom(), diskBytes: diskSpace(this.#dir).room });

  async purge(id: string): Promise<void> {
    const wasSeeded = existsSync(this.#fleet.get(id).path("stacks"));
    await this.#fleet.purge(id);
    this.#snapshots.forget(id);
    if (wasSeeded) this.#sweep();
  }

  async snapshot(id: string, snapshotId: string): Promise<number> {
    return this.#snapshots.save(await this.#fleet.steady(id), snapshotId).finally(() => this.#sweep());
  }

  async seed(id: string, snapshotId: string): Promise<void> {
    const old = this.#snapshots.seed(this.#fleet.get(id), snapshotId);
    if (old.length === 0) return;
    // The old disk's mounts may still be on their way out, and the new one need not wait for that.
    const swept = this.#chores.take(id).then(() => this.#snapshots.sweep(old));
    this.#chores.add("layers", swept);
  }

  async deleteSnapshot(snapshotId: string): Promise<void> {
    this.#snapshots.delete(snapshotId);
    this.#sweep();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#parts = undefined;
    await this.#watchdog?.close();
    this.#watchdog = undefined;
    if (this.shelf) this.#chores.add("shelf", this.shelf.close());
    this.shelf = undefined;
    await this.#fleet.close();
  }

  #prepared(): Parts {
    if (this.#parts) return this.#parts;
    throw new SandboxError("not_ready", "The box image is not ready yet.");
  }

  #sweep(): void {
    this.#chores.add("layers", this.#snapshots.sweep());
  }
}
