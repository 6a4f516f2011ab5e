// A cluster has nothing that builds images. A set of toolchains is installed once on a volume, which becomes a saved
// disk, and each new box with that set starts from it.
import { SandboxError } from "../../../tools/errors.ts";
import { condaForge, installScript, showNames, toolchainSet, unobtainable } from "../../image/index.ts";
import { newId } from "../../platform/ids.ts";
import { DAY_MS } from "../../platform/time.ts";
import { digestOf } from "../container/index.ts";
import type { Limits } from "../driver.ts";
import type { Machines } from "./machines.ts";
import { exitOf, hasEnded, whyEnded, whyStuck } from "./pod-status.ts";
import type { SavedDisks } from "./saved-disks.ts";

export const builderLimits: Limits = { cpus: 2, memoryBytes: 2 ** 32, diskBytes: 20 * 2 ** 30, tasks: 4096 };

/** The name of the saved disk that holds them. */
export const toolchainsDisk = (image: string, names: string[]) =>
  `toolchains-${digestOf(image + installScript(toolchainSet(names)))}`;

export class Toolchains {
  /** After a failure, the next call tries again. */
  readonly #builds = new Map<string, Promise<void>>();

  constructor(
    private readonly machines: Machines,
    private readonly disks: SavedDisks,
  ) {}

  async prepare(names: string[], report: (progress: string) => void): Promise<void> {
    const disk = toolchainsDisk(this.machines.image, names);
    const build = this.#builds.get(disk) ?? this.#build(disk, names, report);
    this.#builds.set(disk, build);
    await build.catch((error) => {
      this.#builds.delete(disk);
      throw error;
    });
  }

  /** Removes what a replica left when it died in mid-build. */
  async sweep(): Promise<void> {
    for (const { id, createdAt } of await this.machines.records.all("builder"))
      if (Date.now() - createdAt > DAY_MS) await this.machines.remove(id);
  }

  async #build(disk: string, names: string[], report: (progress: string) => void): Promise<void> {
    const { machines, disks } = this;
    if (await disks.imageOf(disk).catch(() => false)) return;
    report(`Installing ${showNames(names)}. This happens once`);
    const [id, { image }] = [newId("toolchains-"), machines];
    const install = ["/bin/sh", "-c", installScript(toolchainSet(names)), "install", (await condaForge()) ?? ""];
    const record = await machines.records.ensure(id, "builder", { image });
    try {
      await machines.records.ensureVolume(record, "builder", builderLimits);
      await machines.create({ id, image, box: { limits: builderLimits, install } });
      await this.#untilInstalled(id, names);
      await machines.withDisk(record, async (gate) => disks.put(disk, await gate.save(), image));
    } finally {
      await machines.remove(id);
    }
  }

  #untilInstalled(id: string, names: string[]): Promise<true> {
    return this.machines.pods.until(id, async (pod, waitedMs) => {
      if (!pod) throw new SandboxError("not_ready", "The pod that installs toolchains was deleted.");
      const exit = exitOf(pod, "box");
      if (exit?.exitCode === 0) return true;
      if (hasEnded(pod)) throw unobtainable(names, exit?.message ?? whyEnded(pod));
      const stuck = pod.status?.phase === "Pending" && whyStuck(pod, waitedMs);
      if (stuck) throw stuck;
      return undefined;
    });
  }
}
