// What the service holds of the machine when it has no box but its pool.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { childOf } from "../../server/drivers/local/cgroup.ts";
import { findCgroupHome } from "../../server/drivers/local/cgroup-home.ts";
import { namesIn, shortHash } from "../../server/drivers/local/files.ts";
import { eventually, run } from "../support/service.ts";
import type { World } from "./world.ts";

const MiB = 2 ** 20;
/** How far each may end above where it began. Compiled code grows with use, and an allocator keeps some of its peak. */
const allowances = {
  memory: 24 * MiB,
  resident: 256 * MiB,
  descriptors: 4,
  mounts: 0,
  cgroups: 0,
  processes: 0,
  disk: 4 * MiB,
};
export type Resources = Record<keyof typeof allowances, number>;

/** Records and cached builds stay, by docs/data.md. */
const isKept = (name: string) => name.startsWith("service.db") || name.startsWith("logs.db") || name === "files";

const cgroupNameOf = ({ service }: World) => `parallelsandbox-${shortHash(join(service.data, "machines"))}`;

/** In each hierarchy, the folder that holds the cgroups of this data folder's boxes. */
export function cgroupDirsOf(world: World): string[] {
  const home = findCgroupHome();
  if (!home) throw new Error("The soak needs cgroups.");
  return [...new Set(Object.values(childOf(home, cgroupNameOf(world)).dirs))];
}

/** Those in a box, and those that share the soak's mount namespace, as all that it or the service started does. */
export function processesOf(world: World): string[] {
  const [namespace, cgroup] = [readlinkSync("/proc/self/ns/mnt"), cgroupNameOf(world)];
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const read = (file: string) => readFileSync(`/proc/${Number(pid)}/${file}`, "utf8");
      const isOurs = read("cgroup").includes(cgroup) || readlinkSync(`/proc/${pid}/ns/mnt`) === namespace;
      // tsx compiles the soak itself with esbuild.
      const isSoak = Number(pid) === process.pid || read("comm") === "esbuild\n";
      return isOurs && !isSoak ? [`${pid} ${read("cmdline").replaceAll("\0", " ").slice(0, 100)}`] : [];
    } catch {
      return [];
    }
  });
}

export async function measure(world: World): Promise<Resources> {
  const { service, disk } = world;
  const kept = namesIn(service.data).filter(isKept);
  const { stdout } = await run("du", ["-scB1", ...kept], { cwd: service.data });
  const below = (dir: string) => readdirSync(dir, { recursive: true, withFileTypes: true });
  return {
    memory: await service.probe("measure"),
    resident: 1024 * Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${service.pid}/status`, "utf8"))?.[1]),
    descriptors: readdirSync(`/proc/${service.pid}/fd`).length,
    mounts: readFileSync("/proc/self/mountinfo", "utf8").split("\n").length,
    cgroups: cgroupDirsOf(world).flatMap((dir) => below(dir).filter((entry) => entry.isDirectory())).length,
    processes: processesOf(world).length,
    // From the filesystem's own count, which includes files that are deleted and still open.
    disk: disk.usedBytes() - Number(/(\d+)\s+\S+\s*$/.exec(stdout)?.[1]),
  };
}

/** Boxes are cleared away in the background, so it waits for that. */
export async function judgeResources(world: World, before: Resources): Promise<Resources> {
  let after = before;
  const excesses = () =>
    (Object.keys(allowances) as (keyof Resources)[]).filter((name) => after[name] > before[name] + allowances[name]);
  await eventually(async () => {
    after = await measure(world);
    if (excesses().length) throw new Error("Not yet.");
  }, 20_000).catch((error) => {
    if (!excesses().length) throw error;
  });
  for (const name of excesses()) world.ledger.violate(`${name} leaked`, `${before[name]} before, ${after[name]} after`);
  if (excesses().includes("descriptors"))
    console.log((await run("ls", ["-l", `/proc/${world.service.pid}/fd`])).stdout);
  if (excesses().includes("processes")) console.log(processesOf(world).join("\n"));
  return after;
}
