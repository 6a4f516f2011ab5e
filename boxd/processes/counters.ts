import { existsSync, openSync, readSync } from "node:fs";
import { CATCHER } from "../protocol/box-network.ts";
import { GATE_PORT } from "../protocol/pod.ts";
import { BROWSER_PORT } from "../screen/places.ts";
import { everyListener } from "./listeners.ts";
import { listProcesses, readKernelFile } from "./table.ts";

const counterBytes = Buffer.allocUnsafeSlow(1024);

/** Each command reads these twice, so they stay open. */
function firstOf(...files: string[]): (() => string) | undefined {
  const path = files.map((file) => `/sys/fs/cgroup/${file}`).find(existsSync);
  if (!path) return undefined;
  const fd = openSync(path, "r");
  return () => counterBytes.toString("latin1", 0, readSync(fd, counterBytes, 0, counterBytes.length, 0));
}

// Each as cgroup v2 names it, then as v1 does.
const readOom = firstOf("memory.events", "memory/memory.oom_control");
const readTasks = firstOf("pids.current", "pids/pids.current");

export const oomKills = (): number => Number(/oom_kill (\d+)/.exec(readOom?.() ?? "")?.[1] ?? 0);

export const taskCount = (): number =>
  readTasks ? Number(readTasks()) : listProcesses().reduce((sum, { threads }) => sum + threads, 0);

export const bytesWrittenBy = (pid: number): number =>
  Number(/^write_bytes: (\d+)/m.exec(readKernelFile(`/proc/${pid}/io`))?.[1] ?? 0);

const ownPorts = [CATCHER.port, GATE_PORT, BROWSER_PORT];

export const listeningPorts = (): number[] =>
  [...new Set(everyListener())].filter((port) => !ownPorts.includes(port)).sort((a, b) => a - b);

export const isListening = (port: number): boolean => listeningPorts().includes(port);
