import { existsSync, mkdirSync, rmdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Limits } from "../driver.ts";
import { type CgroupHome, controllers, residentsName } from "./cgroup-home.ts";
import { codeOf, readText, unlessGone } from "./files.ts";
import { until } from "./wait.ts";

/** Plain data, kept with each box, so a service that runs in another cgroup can still adopt it. */
export type Cgroup = Pick<CgroupHome, "version" | "dirs" | "path">;

const cpuPeriod = 100_000;

const mapDirs = ({ dirs }: Cgroup, change: (dir: string) => string) =>
  Object.fromEntries(Object.entries(dirs).map(([controller, dir]) => [controller, change(dir)]));

export const childOf = (group: Cgroup, name: string): Cgroup => ({
  version: group.version,
  dirs: mapDirs(group, (dir) => join(dir, name)),
  path: join(group.path, name),
});

export const parentOf = (group: Cgroup): Cgroup => ({
  version: group.version,
  dirs: mapDirs(group, dirname),
  path: dirname(group.path),
});

/** A file's name starts with its controller's. */
function pathOf({ version, dirs }: Cgroup, file: string): string {
  const dir = dirs[version === 2 ? "" : file.slice(0, file.indexOf("."))];
  return dir ? join(dir, file) : "";
}

const read = (group: Cgroup, file: string) => readText(pathOf(group, file));

/** A file is absent where the kernel lacks the feature or the controller is not delegated. */
const write = (group: Cgroup, file: string, value: string | number) =>
  unlessGone(() => writeFileSync(pathOf(group, file), String(value), { flag: "r+" }));

function handDownControllers(group: Cgroup): void {
  // Only the machine's true root has no type. It may keep its processes, which a container's root may not.
  const residents = read(group, "cgroup.type") ? membersOf(group) : [];
  const leaf = childOf(group, residentsName);
  if (residents.length > 0) mkdirSync(leaf.dirs[""] ?? "", { recursive: true });
  for (const pid of residents) write(leaf, "cgroup.procs", pid);
  const offered = read(group, "cgroup.controllers").split(/\s/);
  for (const name of controllers.filter((wanted) => offered.includes(wanted)))
    write(group, "cgroup.subtree_control", `+${name}`);
}

const limitingDirs = ({ version, dirs }: Cgroup) =>
  (version === 2 ? [""] : controllers).flatMap((name) => dirs[name] ?? []);

export const isWhole = (group: Cgroup) => limitingDirs(group).every(existsSync);

/** Makes the cgroup, below one that exists. The runtime adds the hierarchies in which nothing is limited. */
export function createCgroup(group: Cgroup, limits: Pick<Limits, "memoryBytes" | "tasks"> & { cpus?: number }): void {
  const { version } = group;
  if (version === 2) handDownControllers(parentOf(group));
  for (const dir of limitingDirs(group)) mkdirSync(dir, { recursive: true });
  const memory = Math.floor(limits.memoryBytes);
  const quota = limits.cpus && Math.max(1000, Math.round(limits.cpus * cpuPeriod));
  write(group, "pids.max", limits.tasks);
  if (version === 2) {
    write(group, "memory.max", memory);
    write(group, "memory.swap.max", 0);
    if (quota) write(group, "cpu.max", `${quota} ${cpuPeriod}`);
    return;
  }
  // Version 1 refuses a memory limit above the one with swap, and a CPU quota above an ancestor's.
  write(group, "memory.memsw.limit_in_bytes", -1);
  write(group, "memory.limit_in_bytes", memory);
  write(group, "memory.memsw.limit_in_bytes", memory);
  write(group, "memory.swappiness", 0);
  try {
    if (quota) write(group, "cpu.cfs_quota_us", quota);
  } catch (error) {
    if (codeOf(error) !== "EINVAL") throw error;
  }
}

const limitFiles = {
  1: { memory: ["memory.limit_in_bytes"], tasks: ["pids.max"] },
  2: { memory: ["memory.max", "memory.high"], tasks: ["pids.max"] },
};

/** The least that the cgroup or any above it allows. Infinite where none limits it, or the controller is missing. */
export function ceilingOf(group: Cgroup, resource: "memory" | "tasks"): number {
  const bounds = limitFiles[group.version][resource].flatMap((file) => {
    const found: number[] = [];
    for (let at = group; existsSync(join(dirname(pathOf(at, file)), "cgroup.procs")); at = parentOf(at))
      found.push(Number(read(at, file)));
    return found;
  });
  return Math.min(...bounds.filter((bound) => bound > 0));
}

export const canLimit = (group: Cgroup | undefined, resource: "memory" | "tasks"): boolean =>
  !!group && limitFiles[group.version][resource].some((file) => existsSync(pathOf(group, file)));

/** False while a process or another cgroup is in it. */
export function removeCgroup(group: Cgroup): boolean {
  try {
    for (const dir of Object.values(group.dirs)) if (existsSync(dir)) unlessGone(() => rmdirSync(dir));
    return true;
  } catch (error) {
    if (codeOf(error) === "EBUSY") return false;
    throw error;
  }
}

export const membersOf = (group: Cgroup): number[] =>
  (readText(join(group.dirs[group.version === 2 ? "" : "pids"] ?? "", "cgroup.procs")).match(/\d+/g) ?? []).map(Number);

export const isFrozen = (group: Cgroup) =>
  group.version === 2 ? read(group, "cgroup.freeze") === "1\n" : read(group, "freezer.state").startsWith("F");

export const thawCgroup = (group: Cgroup) =>
  group.version === 2 ? write(group, "cgroup.freeze", 0) : write(group, "freezer.state", "THAWED");

export async function freezeCgroup(group: Cgroup): Promise<void> {
  const settled = () => {
    if (group.version === 2) {
      write(group, "cgroup.freeze", 1);
      return !read(group, "cgroup.events").includes("frozen 0");
    }
    // Version 1 can miss a process that is forking, and catches it when asked again.
    write(group, "freezer.state", "FROZEN");
    return read(group, "freezer.state") !== "FREEZING\n";
  };
  await until("the box to freeze", settled, 10_000).catch((error) => {
    thawCgroup(group);
    throw error;
  });
}

/** Changes whenever a process in the cgroup runs. Empty where nothing counts that. */
export const cpuMark = (group: Cgroup) => read(group, group.version === 2 ? "cpu.stat" : "cpuacct.usage");

/** What the cgroup holds that the kernel cannot drop. */
export function memoryHeld(group: Cgroup): number {
  const counters = group.version === 2 ? /^(?:anon|shmem) (\d+)$/gm : /^total_(?:rss|shmem) (\d+)$/gm;
  return [...read(group, "memory.stat").matchAll(counters)].reduce((sum, [, bytes]) => sum + Number(bytes), 0);
}
