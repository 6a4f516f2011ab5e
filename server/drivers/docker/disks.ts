import { SandboxError } from "../../../tools/errors.ts";
import { digestOf } from "../container/index.ts";
import type { Image, Images } from "./images.ts";
import type { Container, Machines } from "./machines.ts";
import type { Records } from "./records.ts";
import { labels } from "./specs.ts";

/** A box's disk is its container's layer. A saved one is an image, which forks share without a copy. */
export class Disks {
  constructor(
    private readonly machines: Machines,
    private readonly images: Images,
    private readonly records: Records,
  ) {}

  /** Leaves the box with a container of this description, on the disk that it has, or else on `blank`. */
  async contain(
    id: string,
    found: Container | undefined,
    specOn: (image: string) => object,
    blank: () => Promise<Image>,
  ) {
    const { machines, records } = this;
    const shape = digestOf(JSON.stringify(specOn("")));
    const { isCopied, startedAt } = records.get(id) ?? {};
    const fits = found?.Config.Labels[labels.shape] === shape;
    // A container's mounts are fixed, so for a new boxd its disk moves to a new one.
    if (found && !fits) {
      await machines.commit(id, machines.diskOf(id));
      records.set(id, {});
      await machines.removeContainer(id);
    }
    if (!fits) {
      const disk = await (records.get(id) ? this.#saved(id) : blank());
      if (records.get(id)?.isCopied) await machines.tag(disk.Id, machines.diskOf(id));
      await machines.create(id, specOn(disk.Id), shape);
    }
    // Should this boot fail, it must stay known that the container is newer than the image under it.
    records.set(id, fits ? { startedAt } : {});
    if (isCopied) await machines.removeImage(machines.copyOf(id));
  }

  async snapshot(id: string, snapshotId: string): Promise<number> {
    const { machines } = this;
    const image = machines.snapshotOf(snapshotId);
    if (await machines.inspect(id)) await machines.commit(id, image);
    else await machines.tag((await this.#saved(id)).Id, image);
    return machines.savedBytes(image);
  }

  async seed(id: string, snapshotId: string): Promise<void> {
    const { machines } = this;
    const snapshot = await this.images.find(machines.snapshotOf(snapshotId));
    if (!snapshot)
      throw new SandboxError("not_found", "The snapshot's image was deleted from Docker.", "Take a new one.");
    await machines.remove(id);
    await machines.tag(snapshot.Id, machines.diskOf(id));
    this.records.set(id, {});
  }

  /** Once the box has run on top of its image, that is no longer its disk. */
  async #saved(id: string): Promise<Image> {
    const { machines } = this;
    const { isCopied, startedAt } = this.records.get(id) ?? {};
    const disk = await this.images.find(isCopied ? machines.copyOf(id) : machines.diskOf(id));
    if (disk && (isCopied || !startedAt)) return disk;
    const cause = "The box was deleted from Docker, as by `docker system prune --all`, and its files with it.";
    throw new SandboxError("box_failed", cause, "Start a new box.");
  }
}
