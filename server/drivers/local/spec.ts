import { existsSync } from "node:fs";
import { join } from "node:path";
import { MIB } from "../../platform/sizes.ts";
import { boxEnvironment } from "../container/boot.ts";
import type { Limits } from "../driver.ts";
import { type Cgroup, canLimit } from "./cgroup.ts";
import { capabilities, seccompFilter } from "./seccomp.ts";
import { boxIds } from "./shell.ts";
import { lowerDirs, overlayOptions, type Stacks } from "./stacks.ts";

/**
 * Where a box's mounts are put together, in a mount namespace of the launch's own. The box's root must be able to
 * reach it, which rules out the data folder. This one always exists, and covering it hides nobody's files.
 */
export const stage = "/dev/pts";

/** The image, as seen from a box's folder. */
export const imageDir = "layer/rootfs";

const overlay = (place: string, lower: string[], upper: string, work: string) =>
  `box ${stage}/${place} overlay X-mount.mkdir,nodev,lowerdir=${lower.join(":")},upperdir=${upper},workdir=${work},${overlayOptions}`;

/**
 * Paths are relative to the box's folder, so no name needs quoting and the box learns none. What boxes share is made
 * read-only here, outside their user namespace, where a box that may mount cannot undo it.
 */
export const fstab = ({ upper, files }: Stacks) => `stage ${stage} tmpfs mode=755
${overlay("root", [...lowerDirs(upper), imageDir], "upper", "work")}
${files ? overlay("files", lowerDirs(files), "files", "files-work") : `./files ${stage}/files none X-mount.mkdir,bind`}
./boxd ${stage}/boxd none X-mount.mkdir,bind,ro
./desktop ${stage}/desktop none X-mount.mkdir,bind,ro
./layer/rootfs/opt/node ${stage}/node none X-mount.mkdir,bind,ro
`;

const inert = ["nosuid", "noexec", "nodev"];

const mount = (destination: string, type: string, ...options: string[]) => ({
  destination,
  type,
  source: type,
  options,
});

const staged = (name: string) => ({
  ...mount(`/.sbx/${name}`, "bind", "bind", "ro", "nosuid", "nodev"),
  source: join(stage, name),
});

const rlimit = (name: string, value: number) => ({
  type: `RLIMIT_${name}`,
  soft: Math.floor(value),
  hard: Math.floor(value),
});

const maskedPaths = [
  ...[
    "acpi",
    "asound",
    "cmdline",
    "interrupts",
    "kcore",
    "keys",
    "latency_stats",
    "sched_debug",
    "scsi",
    "timer_list",
  ].map((name) => `/proc/${name}`),
  "/sys/firmware",
  "/sys/devices/virtual/powercap",
];

/** The OCI runtime's config.json. The cgroup's limits are not in it: they are set before the runtime starts. */
export function runtimeSpec(id: string, limits: Limits, layer: string, cgroup?: Cgroup) {
  const idMap = [{ containerID: 0, hostID: boxIds.first, size: boxIds.count }];
  const hasOwnNode = existsSync(join(layer, "rootfs/opt/node/bin/node"));
  const inPlaceOfCgroup = [
    ...(canLimit(cgroup, "tasks") ? [] : [rlimit("NPROC", limits.tasks)]),
    // The margin is for thread stacks, which count as data though they are mostly untouched.
    ...(canLimit(cgroup, "memory") ? [] : [rlimit("DATA", limits.memoryBytes + 256 * MIB)]),
  ];
  const env = { ...boxEnvironment(id, limits), SBX_LISTEN_FD: 3 };
  return {
    ociVersion: "1.0.2",
    hostname: id,
    root: { path: join(stage, "root") },
    process: {
      user: { uid: 0, gid: 0, umask: 0o022 },
      args: [hasOwnNode ? "/.sbx/node/bin/node" : "/usr/bin/node", "/.sbx/boxd/load.cjs"],
      cwd: "/",
      env: Object.entries(env).map(([name, value]) => `${name}=${value}`),
      capabilities: { bounding: capabilities, effective: capabilities, permitted: capabilities },
      rlimits: [rlimit("CORE", 0), rlimit("FSIZE", limits.diskBytes), ...inPlaceOfCgroup],
    },
    mounts: [
      mount("/proc", "proc", ...inert),
      mount("/dev", "tmpfs", "nosuid", "mode=755", "size=64m"),
      mount("/dev/pts", "devpts", "nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620", "gid=5", "max=256"),
      mount("/dev/shm", "tmpfs", "nosuid", "nodev", "mode=1777", `size=${Math.floor(limits.memoryBytes / 2)}`),
      mount("/dev/mqueue", "mqueue", ...inert),
      mount("/sys", "sysfs", "ro", ...inert),
      ...(cgroup ? [mount("/sys/fs/cgroup", "cgroup", "ro", ...inert)] : []),
      // A plain folder, except in a fork: through an overlay, making a file takes half as long again.
      { ...mount("/work", "bind", "bind", "nodev"), source: join(stage, "files") },
      staged("boxd"),
      staged("node"),
      staged("desktop"),
    ],
    linux: {
      namespaces: ["user", "pid", "mount", "network", "ipc", "uts", "cgroup"].map((type) => ({ type })),
      uidMappings: idMap,
      gidMappings: idMap,
      cgroupsPath: cgroup?.path,
      maskedPaths,
      readonlyPaths: ["bus", "fs", "irq", "sys", "sysrq-trigger"].map((name) => `/proc/${name}`),
      seccomp: seccompFilter(join(layer, "seccomp.json")),
    },
  };
}
