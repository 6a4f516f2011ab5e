import { statfsSync } from "node:fs";
import { totalmem } from "node:os";
import { SandboxError } from "../../../tools/errors.ts";
import { reserves, slack } from "../reserves.ts";
import { type Cgroup, ceilingOf } from "./cgroup.ts";
import { readText } from "./files.ts";

/** A file takes an inode even when it is empty, and a filesystem can run out of those first. */
export const leastFileBytes = 4096;

export function diskSpace(dir: string) {
  const { bsize, blocks, bfree, bavail, files, ffree } = statfsSync(dir);
  const total = blocks * bsize;
  const reserve = reserves.disk(total);
  const free = Math.min(bavail * bsize, files > 0 ? (ffree / files) * total : total);
  return { reserve, room: free - reserve, used: (blocks - bfree) * bsize + (files - ffree) * leastFileBytes };
}

/** With too little left for the files of a boot. */
export function isBrimful(dir: string): boolean {
  const { room, reserve } = diskSpace(dir);
  return room + reserve < slack;
}

/** By the magic numbers of statfs(2). overlayfs cannot write to these. */
const unfit = {
  overlayfs: 0x794c7630,
  NFS: 0x6969,
  SMB: 0xfe534d42,
  "9p": 0x01021997,
  eCryptfs: 0xf15f,
  FAT: 0x4d44,
  exFAT: 0x2011bab0,
};

export function requireLocalDisk(dir: string): void {
  const { type } = statfsSync(dir);
  const name = Object.entries(unfit).find(([, magic]) => magic === type)?.[0];
  if (!name) return;
  throw new SandboxError(
    "setup_needed",
    `${dir} is on ${name}, which cannot hold the disks of boxes.`,
    "Give --data a folder on a local filesystem such as ext4, XFS or Btrfs. In a container, use a volume.",
  );
}

/** What all boxes of a data folder may take together. systemd gives a user, or a unit, only a part of the machine. */
export function sharedLimits(home?: Cgroup) {
  const kernelLimits = ["pid_max", "threads-max"].map((name) => Number(readText(`/proc/sys/kernel/${name}`)));
  const tasks = Math.min(...kernelLimits, ...(home ? [ceilingOf(home, "tasks")] : []));
  // Node's own figure is of the service's cgroup alone, which version 2 has below any limit.
  const memory = Math.min(totalmem(), home ? ceilingOf(home, "memory") : process.constrainedMemory() || totalmem());
  const reserve = reserves.memory(memory);
  return { memoryBytes: memory - reserve, reserve, tasks: Math.floor(tasks * 0.75) };
}

export const availableMemory = () => Number(/^MemAvailable:\s*(\d+)/m.exec(readText("/proc/meminfo"))?.[1]) * 1024;
