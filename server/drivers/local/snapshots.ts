import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { SandboxError } from "../../../tools/errors.ts";
import { diskSpace } from "./capacity.ts";
import { mappedNames, mergeStack, saveTree, type Way } from "./copying.ts";
import { namesIn } from "./files.ts";
import { isBoxId, type Machine } from "./machine.ts";
import { outputOf, ownerShell } from "./shell.ts";
import { imageDir } from "./spec.ts";
import { isLayered, type Stack, type Stacks, stacksIn, type Tree, trees, writeStacks } from "./stacks.ts";

/** Each layer slows every first look at a file, so a deeper stack is merged into one. */
export const MAX_DEPTH = 16;
/** Leaves the forks of such a stack some generations before theirs is merged. */
const MAX_DELTAS = 12;

/** The last save of a tree. Its top layer has the list of the tree as it then was. */
type Last = Stack & { isMerged?: true };

const newName = () => randomBytes(6).toString("hex");
const layersOf = (stacks: Stacks) => Object.values(stacks).flatMap(({ layers }) => layers);

/** Saved layers, and who rests on them. No count is kept that a crash could spoil: a sweep reads the records. */
export class Snapshots {
  /** It keeps no layer alive, and goes with the service: after a power cut, a layer might not match its list. */
  readonly #last = new Map<string, Partial<Record<Tree, Last>>>();
  /** The layers that are the build cache's copies. */
  readonly shelved = new Set<string>();
  /** The layers of each job that is under way. */
  readonly #pins = new Set<string[]>();

  constructor(private readonly dir: string) {}

  async save(machine: Machine, snapshotId: string): Promise<number> {
    if (!namesIn(machine.dir).includes("layer")) {
      throw new SandboxError("conflict", `Box ${machine.id} never booted, so it has no disk.`, "Start a new box.");
    }
    const pins: string[] = [];
    this.#pins.add(pins);
    try {
      const saved = await this.whileStill(machine, [], () => this.#saveTrees(machine, pins));
      for (const tree of trees) {
        const stack = saved[tree];
        if (stack && stack.layers.length > MAX_DEPTH) saved[tree] = await this.#merge(machine, tree, stack, pins);
      }
      const [fresh, folder] = [this.#newFolder(machine.dir), this.#folderOf(snapshotId)];
      await writeStacks(fresh, saved);
      renameSync(fresh, folder);
      this.#last.set(machine.id, saved);
      return Object.values(saved).reduce((sum, { bytes }) => sum + bytes, 0);
    } finally {
      this.#pins.delete(pins);
    }
  }

  /** The machine is off. The new disk is made aside, so that a failure leaves the old one. Returns what to delete. */
  seed(machine: Machine, snapshotId: string): string[] {
    const folder = this.#folderOf(snapshotId);
    if (!existsSync(folder)) throw new SandboxError("not_found", `The disk of snapshot ${snapshotId} is gone.`);
    const [fresh, old] = [this.#newFolder(folder), existsSync(machine.dir) ? [this.#inTrash()] : []];
    // The record is on disk already, and is replaced rather than written to.
    linkSync(join(folder, "stacks"), join(fresh, "stacks"));
    for (const path of old) renameSync(machine.dir, path);
    renameSync(fresh, machine.dir);
    this.forget(machine.id);
    return old;
  }

  /** `layers` are not swept meanwhile. */
  async whileStill<T>(machine: Machine, layers: string[], work: () => Promise<T>): Promise<T> {
    const wasRunning = machine.state() === "running";
    this.#pins.add(layers);
    try {
      if (wasRunning) await machine.freeze();
      return await work();
    } finally {
      this.#pins.delete(layers);
      if (wasRunning) machine.thaw();
    }
  }

  forget(id: string): void {
    this.#last.delete(id);
  }

  delete(snapshotId: string): void {
    rmSync(this.#folderOf(snapshotId), { force: true, recursive: true });
  }

  /** Deletes the layers that no snapshot and no disk rests on, and `others`. */
  async sweep(others: string[] = []): Promise<void> {
    const folders = ["boxes", "snapshots"].flatMap((kind) =>
      namesIn(join(this.dir, kind)).map((name) => join(this.dir, kind, name)),
    );
    const used = new Set(
      [...this.shelved, ...this.#pins, ...folders.map((folder) => layersOf(stacksIn(folder)))].flat(),
    );
    const doomed = [...others];
    for (const layer of namesIn(join(this.dir, "saved")).filter((name) => !used.has(name))) {
      const path = this.#inTrash();
      renameSync(this.#layer(layer), path);
      doomed.push(path);
    }
    if (doomed.length > 0) await outputOf(ownerShell('rm -rf "$@"', doomed));
  }

  #inTrash = () => join(this.dir, "trash", newName());
  #layer = (layer: string) => join(this.dir, "saved", layer);

  /** One that lies on the same image as the box or snapshot in `like`. */
  #newFolder(like: string): string {
    const folder = this.#inTrash();
    mkdirSync(folder, { mode: 0o700 });
    symlinkSync(readlinkSync(join(like, "layer")), join(folder, "layer"));
    return folder;
  }

  #folderOf(snapshotId: string): string {
    if (!isBoxId(snapshotId)) throw new Error(`${JSON.stringify(snapshotId)} is no snapshot id.`);
    return join(this.dir, "snapshots", snapshotId);
  }

  #job(machine: Machine, pins: string[]) {
    const layer = newName();
    pins.push(layer);
    return { machine, layer, room: diskSpace(this.dir).room };
  }

  async #saveTrees(machine: Machine, pins: string[]): Promise<Partial<Record<Tree, Last>>> {
    const mapped = mappedNames(machine);
    const saves = trees.map(async (tree) => [tree, await this.#saveTree(machine, tree, pins, mapped)] as const);
    // The machine stays still until the last of them has stopped reading.
    await Promise.allSettled(saves);
    return Object.fromEntries((await Promise.all(saves)).filter(([, stack]) => stack));
  }

  async #saveTree(machine: Machine, tree: Tree, pins: string[], mapped: Promise<string>): Promise<Last | undefined> {
    const below = stacksIn(machine.dir)[tree];
    // A seeded disk that has not been started yet.
    if (!existsSync(machine.path(tree)) || (below && !isLayered(tree))) return below;
    const remembered = this.#last.get(machine.id)?.[tree];
    const last = remembered?.layers.every((layer) => existsSync(this.#layer(layer))) ? remembered : undefined;
    pins.push(...(last?.layers ?? []));
    const isPlain = tree !== "upper" && isLayered(tree) && !below;
    let way: Way = isPlain ? "delta" : "link";
    if (!last || last.isMerged || (isPlain && last.layers.length >= MAX_DELTAS)) way = "copy";
    const job = this.#job(machine, pins);
    const bytes = await saveTree(job, tree, way, last, mapped);
    if (bytes === undefined) return last;
    const rest = (way === "delta" ? last : below)?.layers ?? [];
    return { layers: [job.layer, ...rest], bytes: bytes + (below?.bytes ?? 0) };
  }

  async #merge(machine: Machine, tree: Tree, stack: Stack, pins: string[]): Promise<Last> {
    const job = this.#job(machine, pins);
    const bytes = await mergeStack(job, stack, tree === "upper" ? imageDir : "");
    renameSync(join(this.#layer(stack.layers[0] ?? ""), "list"), join(this.#layer(job.layer), "list"));
    return { layers: [job.layer], bytes, isMerged: true };
  }
}
