import { existsSync, openSync, readSync } from "node:fs";
import { CATCHER } from "../protocol/box-network.ts";
import { GATE_PORT } from "../protocol/pod.ts";
import { BROWSER_PORT } from "../screen/places.ts";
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

export function listeningPorts(): number[] {
  const table = readKernelFile("/proc/net/tcp") + readKernelFile("/proc/net/tcp6");
  const ports = [...table.matchAll(/:([0-9A-F]{4}) 0+:0000 0A /g)].map((row) => Number.parseInt(row[1] ?? "", 16));
  return [...new Set(ports)].filter((port) => !ownPorts.includes(port)).sort((a, b) => a - b);
}

/** One socket may close just as another opens, and leave the count as it was. */
const RESCAN_MS = 200;

const socketCounts = () =>
  (readKernelFile("/proc/net/sockstat") + readKernelFile("/proc/net/sockstat6")).match(/^TCP6?: inuse \d+/gm)?.join();

/**
 * Gives a check for a listener that is cheap to repeat. To list sockets, the kernel walks the whole machine's table,
 * which takes some 10 ms, so that waits until their count has changed.
 */
export function checkForListener(port: number): () => boolean {
  let last: { counts?: string; at: number; isListening: boolean } | undefined;
  return () => {
    const [counts, at] = [socketCounts(), Date.now()];
    if (!last || counts !== last.counts || Math.abs(at - last.at) > RESCAN_MS)
      last = { counts, at, isListening: listeningPorts().includes(port) };
    return last.isListening;
  };
}
