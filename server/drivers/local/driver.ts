import { chmodSync, existsSync, mkdirSync, readlinkSync, realpathSync } from "node:fs";
import type { OnReadOpts } from "node:net";
import { basename, join, resolve } from "node:path";
import { SandboxError } from "../../../tools/errors.ts";
import { log } from "../../platform/log.ts";
import type { Driver, DriverEvents, Limits } from "../driver.ts";
import type { Watchdog } from "../watchdog.ts";
import { copyBoxd, removeOtherCopies } from "./boxd-copy.ts";
import { diskSpace, isBrimful, memoryRoom, requireLocalDisk, sharedLimits } from "./capacity.ts";
import { type Cgroup, childOf, createCgroup, memoryHeld, parentOf, removeCgroup } from "./cgroup.ts";
import { findCgroupHome } from "./cgroup-home.ts";
import { Chores } from "./chores.ts";
import { Desktop } from "./desktop.ts";
import { diskUsage } from "./disk-usage.ts";
import { watchDisks } from "./disk-watch.ts";
import { namesIn, shortHash, unlessGone } from "./files.ts";
import { hostCaveats, requireHost } from "./host.ts";
import { launch, type Parts } from "./launch.ts";
import { baseLayer } from "./layer.ts";
import { isBoxId, Machine } from "./machine.ts";
import { ownBaseLayer } from "./own-base.ts";
import { projectQuotas } from "./quota.ts";
import { LocalShelf } from "./shelf.ts";
import { Snapshots } from "./snapshots.ts";
import { connectTo } from "./socket.ts";
import { emptyTrash, tearDown } from "./teardown.ts";
import { ToolchainLayers } from "./toolchain-layers.ts";

export interface LocalOptions {
  dataDir: string;
  /** The OCI runtime's program. */
  runtime?: string;
  /** A tar of the operator's own root filesystem. */
  baseRootfs?: string;
  /** The built boxd. */
  boxdDir: string;
}

export class LocalDriver implements Driver {
  readonly #options: LocalOptions;
  readonly #dir: string;
  readonly #home = findCgroupHome();
  /** Over all boxes of this data folder. */
  readonly #shared?: Cgroup;
  /** Those of earlier services too, whose boxes this one has stopped. */
  readonly #sharedSeen = new Map<string, Cgroup>();
  readonly #chores = new Chores();
  readonly #stops = new Map<string, Promise<void>>();
  readonly #closing = new AbortController();
  readonly #snapshots: Snapshots;
  shelf?: LocalShelf;
  #parts?: Parts;
  #layers?: ToolchainLayers;
  #watchdog?: Watchdog;

  constructor(options: LocalOptions) {
    this.#options = options;
    const dir = join(options.dataDir, "machines");
    for (const name of ["boxes", "boxd", "saved", "snapshots", "trash"])
      mkdirSync(join(dir, name), { recursive: true, mode: 0o700 });
    // Below lie set-id programs that boxes made.
    chmodSync(dir, 0o700);
    this.#dir = realpathSync(dir);
    this.#snapshots = new Snapshots(this.#dir);
    this.#shared = this.#home && childOf(this.#home, `parallelsandbox-${shortHash(this.#dir)}`);
  }

  async prepare(report: (progress: string) => void, events: DriverEvents): Promise<void> {
    const { runtime = "runc", boxdDir } = this.#options;
    await requireHost(runtime);
    requireLocalDisk(this.#dir);
    const { signal } = this.#closing;
    const building = baseLayer(report, signal).then((base) => ownBaseLayer(this.#options, base, report, signal));
    const layer = await this.#chores.track("image", building);
    const boxd = copyBoxd(boxdDir, join(this.#dir, "boxd"));
    for (const { what, why, fix } of hostCaveats()) log.warn(`This machine lacks ${what}. ${why} ${fix}`);
    const quotas = projectQuotas(this.#dir);
    this.#closing.signal.throwIfAborted();
    const through = this.#home?.through ?? [];
    this.#parts = {
      runtime: runtime.includes("/") ? resolve(runtime) : runtime,
      layer,
      boxd,
      through,
      quotas,
      desktop: new Desktop(this.#closing.signal),
    };
    this.#layers = new ToolchainLayers(layer, this.#parts.runtime, this.#dir, signal);
    // Late enough to leave the first boxes the CPU and the network. A box that needs it sooner asks.
    setTimeout(
      () => this.prepareDesktop().catch((err) => log.warn({ err }, "The desktop was not built")),
      60_000,
    ).unref();
    this.#watchdog ??= watchDisks(
      { dir: this.#dir, quotas, machineOf: (id) => this.#machine(id), stop: (id) => this.stop(id) },
      events,
    );
    const copiesInUse = new Set([basename(boxd)]);
    for (const machine of this.#machines()) {
      const limits = machine.launch()?.limits;
      if (!limits) continue;
      this.#watchdog.watch(machine.id, limits.diskBytes, false);
      copiesInUse.add(basename(unlessGone(() => readlinkSync(machine.path("boxd"))) ?? ""));
    }
    removeOtherCopies(join(this.#dir, "boxd"), copiesInUse);
    // Under project quotas, a folder cannot be renamed into a box.
    if (!quotas) this.shelf = new LocalShelf(this.#dir, boxd, (bytes) => this.#watchdog?.grew(bytes));
    this.shelf?.clear();
    this.#chores.add("trash", emptyTrash(join(this.#dir, "trash")));
    this.#sweep();
  }

  async prepareDesktop(): Promise<void> {
    if (!this.#parts) throw new SandboxError("not_ready", "The box image is not ready yet.");
    await this.#chores.track("desktop", this.#parts.desktop.build());
  }

  async prepareToolchains(toolchains: string[], report: (progress: string) => void): Promise<void> {
    if (!this.#layers) throw new SandboxError("not_ready", "The box image is not ready yet.");
    await this.#layers.prepare(toolchains, report);
  }

  async start(id: string, limits: Limits, toolchains: string[] = [], mayRetry = true): Promise<void> {
    if (!this.#parts || !this.#layers) throw new SandboxError("not_ready", "The box image is not ready yet.");
    const parts = { ...this.#parts, layer: this.#layers.layerFor(toolchains) };
    const machine = this.#machine(id);
    const isNew = !existsSync(machine.path("work"));
    if (!isNew) {
      await this.#stops.get(id);
      await machine.settled();
      if (machine.init()) return machine.thaw();
      await this.stop(id);
      await this.#chores.done(id);
    }
    try {
      // Each time, since systemd or another process may clear away a cgroup that is empty.
      if (this.#shared) createCgroup(this.#shared, sharedLimits());
      await launch(machine, limits, parts, this.#shared && childOf(this.#shared, id));
    } catch (error) {
      const isFull = isBrimful(this.#dir);
      await this.stop(id);
      if (isFull)
        throw new SandboxError("not_ready", "The machine's disk is full.", "Nothing ran. Free some space on it.");
      // A disk that was full for a moment leaves no sign of it, not even in the log.
      if (mayRetry) return this.start(id, limits, toolchains, false);
      throw error;
    }
    this.#watchdog?.watch(machine.id, limits.diskBytes, isNew && !existsSync(machine.path("stacks")));
  }

  async connect(id: string) {
    const machine = this.#machine(id);
    return connectTo(machine.dir, "boxd.sock").catch(() => {
      throw new SandboxError("box_unreachable", `The box's machine is off. ${machine.logTail()}`.trim());
    });
  }

  async openLane(id: string, onread?: OnReadOpts) {
    return connectTo(this.#machine(id).dir, "lanes.sock", onread).catch(() => undefined);
  }

  lanesFolder(id: string): string {
    return this.#machine(id).dir;
  }

  async freeze(id: string): Promise<void> {
    await this.#machine(id).freeze();
  }

  async thaw(id: string): Promise<void> {
    this.#machine(id).thaw();
  }

  /** The watchdog stops machines too, so this alone can overlap a caller's operation. */
  async stop(id: string): Promise<void> {
    const stop = this.#stops.get(id) ?? this.#end(this.#machine(id), false).finally(() => this.#stops.delete(id));
    this.#stops.set(id, stop);
    await stop;
  }

  async purge(id: string): Promise<void> {
    await this.#stops.get(id);
    const machine = this.#machine(id);
    const wasSeeded = existsSync(machine.path("stacks"));
    await this.#end(machine, true);
    this.#snapshots.forget(id);
    if (wasSeeded) this.#sweep();
  }

  async snapshot(id: string, snapshotId: string): Promise<number> {
    await this.#stops.get(id);
    const save = () => this.#snapshots.save(this.#machine(id), snapshotId).finally(() => this.#sweep());
    return this.shelf ? this.shelf.whileWithheld(id, save) : save();
  }

  async seed(id: string, snapshotId: string): Promise<void> {
    const old = this.#snapshots.seed(this.#machine(id), snapshotId);
    if (old.length === 0) return;
    // The old disk's mounts may still be on their way out, and the new one need not wait for that.
    const swept = this.#chores.take(id).then(() => this.#snapshots.sweep(old));
    this.#chores.add("layers", swept);
  }

  async deleteSnapshot(snapshotId: string): Promise<void> {
    this.#snapshots.delete(snapshotId);
    this.#sweep();
  }

  async list() {
    const machines = this.#machines();
    await Promise.all(machines.map((machine) => machine.settled()));
    return new Map(machines.map((machine) => [machine.id, machine.state()]));
  }

  async diskBytes(id: string): Promise<number> {
    return this.#watchdog?.lastBytes(id) ?? (await diskUsage(this.#machine(id))).bytes;
  }

  async room() {
    const memoryBytes = memoryRoom(this.#shared ? memoryHeld(this.#shared) : 0);
    return { memoryBytes, diskBytes: diskSpace(this.#dir).room };
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#parts = undefined;
    await this.#watchdog?.close();
    this.#watchdog = undefined;
    if (this.shelf) this.#chores.add("shelf", this.shelf.close());
    this.shelf = undefined;
    const off = [...(await this.list())].filter(([id, state]) => state === "off" && this.#machine(id).launch());
    await Promise.all(off.map(([id]) => this.stop(id)));
    await this.#chores.allDone();
    if (this.#machines().some((machine) => machine.launch())) return;
    for (const group of [this.#shared, ...this.#sharedSeen.values()]) if (group) removeCgroup(group);
  }

  #machine(id: string): Machine {
    return new Machine(join(this.#dir, "boxes"), id);
  }

  #machines(): Machine[] {
    return namesIn(join(this.#dir, "boxes"))
      .filter(isBoxId)
      .map((id) => this.#machine(id));
  }

  #sweep(): void {
    this.#chores.add("layers", this.#snapshots.sweep());
  }

  async #end(machine: Machine, deleteDisk: boolean): Promise<void> {
    this.#watchdog?.forget(machine.id);
    await machine.settled();
    const cgroup = machine.launch()?.cgroup;
    if (cgroup) this.#sharedSeen.set(JSON.stringify(parentOf(cgroup)), parentOf(cgroup));
    await tearDown(machine, deleteDisk ? join(this.#dir, "trash") : undefined, (rest) =>
      this.#chores.add(machine.id, rest),
    );
  }
}
