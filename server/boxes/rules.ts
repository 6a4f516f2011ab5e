import type { BoxStatus } from "../../tools/boxes.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { Limits } from "../drivers/driver.ts";
import type { Box } from "../platform/call.ts";
import { GIB } from "../platform/sizes.ts";
import { DAY_MS } from "../platform/time.ts";

/** `takeover` is only shown, so that a box which nobody comes for still freezes. */
export type StoredStatus = Exclude<BoxStatus, "takeover">;

/** For each status, those that may come before it. */
export const mayFollow: Record<StoredStatus, StoredStatus[]> = {
  starting: ["stopped", "failed"],
  ready: ["starting", "frozen", "ready"],
  frozen: ["ready", "starting", "frozen"],
  failed: ["starting", "ready", "frozen"],
  stopped: ["starting", "ready", "frozen", "failed", "stopped"],
};

export const KEEP_AFTER_STOP_MS = DAY_MS;
/** Longer, because nobody chose to stop it. */
export const KEEP_AFTER_NEGLECT_MS = 30 * DAY_MS;

export const limitsOf = (size: number, diskGib: number): Limits => ({
  cpus: 2 * size,
  memoryBytes: 8 * GIB * size,
  diskBytes: Math.round(diskGib * GIB * size),
  tasks: 4096 * size,
});

export const toolchainSet = (names: string[]): string => [...new Set(names)].sort().join(" ");

/** A restore that asked for another machine would otherwise get the old one without a word. */
export function requireSameMachine(box: Box, { size, toolchains }: { size?: number; toolchains?: string[] }): void {
  const had = box.toolchains.split(" ");
  const lacking = toolchains?.find((name) => !had.includes(name));
  if (lacking) {
    const message = `toolchains: box ${box.id} has no ${lacking}, and a restore adds none.`;
    throw new SandboxError("invalid_argument", message, "Restore it without toolchains, or start a new box.");
  }
  if (size === undefined || size === box.size) return;
  const hint = `For another size, fork it: sandbox_start {from: "${box.id}", size: ${size}}.`;
  throw new SandboxError("invalid_argument", `size: a restored box keeps its size of ${box.size}.`, hint);
}

export const CUT_SHORT = "Its start was cut short.";

export const hasEnded = ({ status }: Box): boolean => status === "stopped" || status === "failed";

/** A driver's word that it cannot tell just now. The machine may well be running. */
export const isPassing = (error: unknown): boolean => error instanceof SandboxError && error.code === "not_ready";

export function endedError({ id, status, statusReason, keptUntil }: Box): SandboxError {
  const because = statusReason ? ` ${statusReason}` : "";
  const hint = keptUntil ? undefined : "Its disk is gone. Start a new box.";
  return status === "failed"
    ? new SandboxError("box_failed", `Box ${id} has failed.${because}`, hint)
    : new SandboxError("box_stopped", `Box ${id} is stopped.${because}`, hint);
}

export interface CpuSample {
  at: number;
  cpuSec: number;
}

/** Above what a dev server or a database spends on waiting. */
const BUSY_CORES = 0.1;

export const isBusy = (earlier: CpuSample, later: CpuSample): boolean =>
  later.cpuSec - earlier.cpuSec > (BUSY_CORES * (later.at - earlier.at)) / 1000;
