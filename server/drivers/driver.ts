import type { Duplex, Readable } from "node:stream";

export interface Limits {
  cpus: number;
  memoryBytes: number;
  diskBytes: number;
  /** Processes and threads together. */
  tasks: number;
}

/** `off` is a disk with no machine: stopped, crashed, or left by a reboot. */
export type MachineState = "running" | "frozen" | "off";

/** What the host can still give, with its own reserve already taken off. Either may be negative. */
export interface Room {
  memoryBytes: number;
  diskBytes: number;
}

export interface DriverEvents {
  /**
   * A box writes past its disk limit, or drains the host's reserve. The listener asks boxd to end the writers. boxd is
   * untrusted, so the driver ends the machine itself if the disk keeps growing.
   */
  diskFull(id: string, reason: string): Promise<void>;
  /** A machine ended that nobody stopped, for a reason that the driver knows. Every replica may hear of it. */
  ended?(id: string, reason: string): Promise<void>;
}

/**
 * Packs of the build cache, unpacked ahead of need. A copy reaches a running machine in no time whatever its size, as a
 * folder of /work: LANDING_PREFIX and its name.
 */
export interface Shelf {
  readonly lends: boolean;
  /** Gives nothing for a pack that is damaged, takes more than `maxBytes`, or has files that are not root's. */
  make(pack: Readable, maxBytes: number): Promise<{ name: string; bytes: number } | undefined>;
  /** Shares a copy, and says whether it did. The machine's changes to it are its own, and it has it for good. */
  lend(name: string, id: string): Promise<boolean>;
  gives(id: string): boolean;
  /** Moves a copy that was never lent, and says whether it did. */
  give(name: string, id: string): Promise<boolean>;
  /** Also for one that has been given. */
  discard(name: string): void;
}

/**
 * Runs machines. All that happens inside one is boxd's work. Callers never overlap two operations on one id, and each
 * operation can be repeated safely. Machines outlive the service's process.
 */
export interface Driver {
  /** The rest queue. Two for each processor, unless it says otherwise. */
  readonly bootsAtOnce?: number;
  /** Readies the image and whatever else `start` needs. Throws `setup_needed` when the host lacks something. */
  prepare(report: (progress: string) => void, events: DriverEvents): Promise<void>;
  /** Resolves once every machine, running or not, has the desktop at /.sbx/desktop/rootfs. */
  prepareDesktop(): Promise<void>;
  /** Builds what `start` needs for this set, unless it is cached. Throws `invalid_argument` for one that cannot be had. */
  prepareToolchains(toolchains: string[], report: (progress: string) => void): Promise<void>;
  /** Boots the machine on its disk, making the disk first if there is none. `connect` works once this resolves. */
  start(id: string, limits: Limits, toolchains?: string[]): Promise<void>;
  /** A byte stream to the machine's boxd. Rejects when the machine is off. */
  connect(id: string): Promise<Duplex>;
  /** The folder of `lanes.sock`, where a caller on this very machine reaches boxd with a transfer's bytes. */
  lanesFolder?(id: string): string;
  /** Only where the disks are at hand, and after `prepare`. */
  readonly shelf?: Shelf;
  freeze(id: string): Promise<void>;
  thaw(id: string): Promise<void>;
  /** Ends every process of the machine, frozen or not, and keeps its disk. */
  stop(id: string): Promise<void>;
  /** Stops the machine and deletes its disk. */
  purge(id: string): Promise<void>;
  /**
   * Saves the whole disk as it is at one moment, as a power cut would leave it. The machine may be running, frozen or
   * off, and is left so. A snapshot outlives its machine. Resolves to the bytes that it holds beyond the image.
   */
  snapshot(id: string, snapshotId: string): Promise<number>;
  /**
   * Gives a machine that is off, or new, the snapshot's disk in place of its own, for the next `start`. Many can be
   * seeded from one snapshot at once, and none needs it to be kept once this resolves.
   */
  seed(id: string, snapshotId: string): Promise<void>;
  /** One that is absent, or was only half saved, is no failure. */
  deleteSnapshot(snapshotId: string): Promise<void>;
  /** Every machine that has a disk. Works before `prepare`, as `stop` and `purge` do. */
  list(): Promise<Map<string, MachineState>>;
  /** What its disk holds. For a machine that is on, the figure may be a minute old. */
  diskBytes(id: string): Promise<number>;
  room(): Promise<Room>;
  /** Ends the driver's own background work. Machines keep running; where none is left, nothing stays on the host. */
  close(): Promise<void>;
}
