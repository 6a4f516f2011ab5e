// The soak's own filesystem: a sparse image, mounted in the soak's mount namespace. Only this is ever filled.
import { mkdirSync, rmSync, statfsSync, truncateSync, writeFileSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { readText } from "../../server/drivers/local/files.ts";
import { eventually, run } from "../support/service.ts";

/** A call may join work that an earlier one began, and get that work's failure. */
const AFTERMATH_MS = 5000;

export class Disk {
  #fullUntil = 0;
  readonly #filler: string;

  private constructor(
    readonly dir: string,
    private readonly device: string,
  ) {
    this.#filler = join(dir, "filler");
  }

  static async mount(scratch: string, bytes: number): Promise<Disk> {
    const [image, dir] = [join(scratch, "disk.img"), join(scratch, "disk")];
    mkdirSync(dir);
    writeFileSync(image, "");
    truncateSync(image, bytes);
    // No blocks are kept for root, whom the service runs as.
    await run("mkfs.ext4", ["-q", "-m", "0", "-E", "lazy_itable_init=1,lazy_journal_init=1", image]);
    await run("mount", ["-o", "loop,noinit_itable", image, dir]);
    const { stdout } = await run("findmnt", ["-n", "-o", "SOURCE", "--mountpoint", dir]);
    return new Disk(dir, basename(stdout.trim()));
  }

  usedBytes(): number {
    const { blocks, bfree, bsize } = statfsSync(this.dir);
    return (blocks - bfree) * bsize;
  }

  wasFullSince(time: number): boolean {
    return this.#fullUntil + AFTERMATH_MS >= time;
  }

  /** Reserving writes nothing to the image. The last blocks are then written, since a reservation leaves some. */
  async fill(): Promise<void> {
    this.#fullUntil = Number.POSITIVE_INFINITY;
    const { bavail, bsize } = statfsSync(this.dir);
    await run("fallocate", ["-l", String(bavail * bsize), this.#filler]).catch(() => {});
    try {
      for (;;) await appendFile(this.#filler, Buffer.alloc(2 ** 16));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOSPC") throw error;
    }
  }

  free(): void {
    rmSync(this.#filler, { force: true });
    this.#fullUntil = Date.now();
  }

  /** The kernel lets go of the loop device only when no mount namespace has the filesystem any more. */
  async unmount(): Promise<void> {
    await run("umount", ["--lazy", this.dir]);
    await eventually(() => {
      const isHeld = readText(`/sys/block/${this.device}/loop/backing_file`).startsWith(dirname(this.dir));
      if (isHeld) throw new Error(`${this.device} is still mounted somewhere`);
    });
  }
}
