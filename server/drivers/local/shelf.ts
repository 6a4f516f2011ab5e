import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { LANDING_PREFIX } from "../../../boxd/protocol/build-variables.ts";
import type { Shelf } from "../driver.ts";
import { Machine } from "./machine.ts";
import { boxIds, outputOf, ownerShell, succeeds } from "./shell.ts";
import { MAX_DEPTH, type Snapshots } from "./snapshots.ts";
import { stage } from "./spec.ts";
import { allowLongOptions, isLayered, lowerDirs, overlayOptions, stacksIn, writeStacks } from "./stacks.ts";

const unpack = `
install -d -o "$4" -g "$4" "$1"
mount -n --bind "$1" ${stage}; mount -n -o remount,bind,nosymfollow,nosuid,noexec ${stage}; cd ${stage}
exec env -i "$2" --max-old-space-size=256 "$3" "$4" "$5"`;

// Where a rename is refused, as a box can arrange on some filesystems, mv would copy into a folder that the box controls.
// Perl is there, since mmdebstrap is written in it.
const rename = `exec perl -e 'rename $ARGV[0], $ARGV[1] or exit 1' "$@"`;

const [OPEN_TREE, MOVE_MOUNT, SETNS] = [428, 429, process.arch === "arm64" ? 268 : 308];

// Covers /work with an overlay whose upper folder is what /work had of its own, as in a fork. Open folders, locks, pipes,
// sockets and watches would stay with the old mount, so there must be none. boxd's own files are only read and written.
// Under a runtime such as gVisor or Kata, the first process is not in the box at all.
const cover = `${allowLongOptions}
lower=$1 init=/proc/$2; shift 2
[ "$init/root/.sbx/boxd" -ef boxd ]
held=$(find "$@" -maxdepth 1 '(' -lname /work -o -lname '/work/*' '(' ! -lname '/work/.sbx/*' -o -xtype d ')' \\
  -o -lname anon_inode:inotify ! -path "$init/*" ')' -print -quit); [ -z "$held" ]
if grep -q ' /work/' "$init/net/unix"; then exit 1; fi
[ -d files-work ] || mkdir files-work
mount -n -t overlay -o "nodev,lowerdir=$lower,upperdir=files,workdir=files-work,${overlayOptions}" box ${stage}
exec perl -e '($from, $to, $self) = ("${stage}", "/work", ""); $tree = syscall ${OPEN_TREE}, -1, $from, 1;
  exit !!(syscall(${SETNS}, 0, 0) || syscall ${MOVE_MOUNT}, $tree, $self, -1, $to, 4)' <"$init/ns/mnt"`;

/** Each copy is a saved layer with one folder in it. It lasts as long as the service, or a disk that rests on it. */
export class LocalShelf implements Shelf {
  readonly lends = isLayered("files");
  readonly #bytes = new Map<string, number>();
  readonly #making = new Map<Readable, Promise<unknown>>();

  constructor(
    private readonly dir: string,
    /** Where boxd's programs are. */
    private readonly boxd: string,
    private readonly snapshots: Snapshots,
    /** A rename does not show in the filesystem's total. */
    private readonly grew: (bytes: number) => void,
    private readonly sweep: () => void,
  ) {}

  make(pack: Readable, maxBytes: number) {
    const making = this.#unpack(pack, maxBytes).finally(() => this.#making.delete(pack));
    this.#making.set(pack, making);
    return making;
  }

  async #unpack(pack: Readable, maxBytes: number) {
    const name = randomBytes(6).toString("hex");
    this.snapshots.shelved.add(name);
    const program = [process.execPath, join(this.boxd, "build-copy.cjs"), boxIds.first, Math.floor(maxBytes)];
    const child = ownerShell(unpack, [this.#folderOf(name), ...program.map(String)], { unshare: ["--mount"] });
    // Either end's failure shows as a pack that is not whole.
    if (child.stdin) pipeline(pack, child.stdin).catch(() => {});
    try {
      const bytes = Number(await outputOf(child));
      if (bytes) this.#bytes.set(name, bytes);
      return bytes ? { name, bytes } : undefined;
    } finally {
      if (!this.#bytes.has(name)) this.discard(name);
    }
  }

  async lend(name: string, id: string): Promise<boolean> {
    const [machine, bytes] = [this.#machine(id), this.#bytes.get(name)];
    const stacks = stacksIn(machine.dir);
    const layers = stacks.files?.layers ?? [];
    // The containers of an engine hold folders in mounts of their own.
    if (!bytes || layers.includes(name) || layers.length >= MAX_DEPTH || existsSync(machine.path("docker")))
      return false;
    const files = { layers: [...layers, name], bytes: bytes + (stacks.files?.bytes ?? 0) };
    return this.snapshots.whileStill(machine, [name], async () => {
      const places = machine.processes().flatMap((pid) => [`/proc/${pid}/cwd`, `/proc/${pid}/fd`]);
      const args = [lowerDirs(files).join(":"), String(machine.init()), ...places];
      if (!(await succeeds(ownerShell(cover, args, { cwd: machine.dir, unshare: ["--mount"], stdio: "ignore" }))))
        return false;
      this.snapshots.forget(id);
      await writeStacks(machine.dir, { ...stacks, files });
      return true;
    });
  }

  /** An overlay's folders may not be changed from outside while it is mounted. */
  gives(id: string): boolean {
    return !stacksIn(this.#machine(id).dir).files;
  }

  async give(name: string, id: string): Promise<boolean> {
    const places = [this.#folderOf(name), join(this.#machine(id).path("files"), LANDING_PREFIX + name)];
    const isGiven = this.gives(id) && (await succeeds(ownerShell(rename, places, { stdio: "ignore" })));
    if (isGiven) this.grew(this.#bytes.get(name) ?? 0);
    return isGiven;
  }

  discard(name: string): void {
    this.#bytes.delete(name);
    this.snapshots.shelved.delete(name);
    this.sweep();
  }

  async close(): Promise<void> {
    for (const pack of this.#making.keys()) pack.destroy();
    await Promise.allSettled(this.#making.values());
    this.snapshots.shelved.clear();
    await this.snapshots.sweep();
  }

  #folderOf = (name: string) => join(this.dir, "saved", name, "tree", LANDING_PREFIX + name);
  #machine = (id: string) => new Machine(join(this.dir, "boxes"), id);
}
