// Top folders that the box made itself lie outside its volume, so they are copied there before the pod ends.
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { notify } from "../commands/guards.ts";
import { run } from "../processes/run.ts";
import { keptFolders, PARKED } from "../protocol/pod.ts";

const notParked = [...keptFolders, ".sbx", "bin", "boot", "dev", "lib", "lib64", "proc", "run", "sbin", "sys"];
/** Exists while the copy may be older than the folders. */
const BEHIND = `${PARKED}.behind`;

// The last copy stays until the new one is whole, unless there is room for only one.
const parking = `tops() { find / -mindepth 1 -maxdepth 1 ${notParked.map((name) => `! -name ${name}`).join(" ")} "$@"; }
total() { tail -n 1 | cut -f1; }
rm -rf ${PARKED}.new; mkdir -p ${PARKED} ${PARKED}.new; trap 'rm -rf ${PARKED}.new' EXIT
need=$(tops -exec du -sck {} + | total)
lack=$((\${need:-0} - $(df -k --output=avail ${PARKED} | total)))
[ $lack -le 0 ] || [ $lack -ge $(du -sk ${PARKED} | total) ] || rm -rf ${PARKED}
tops -exec cp -a -t ${PARKED}.new {} +
rm -rf ${PARKED}; mv ${PARKED}.new ${PARKED}; rm -f ${BEHIND}`;

export async function park(): Promise<boolean> {
  return (await run(["/bin/sh", "-ec", parking]).catch(() => undefined))?.exitCode === 0;
}

export function markIfBehind(): void {
  if (!existsSync(BEHIND) && readdirSync("/").some((name) => !notParked.includes(name))) writeFileSync(BEHIND, "");
}

/** At the start, after a crash or a copy that failed. */
export function tellIfBehind(): void {
  if (!existsSync(BEHIND)) return;
  notify(
    "The box ended before the folders that it made directly under / were saved. They are as at an earlier sleep, or gone. /work is whole.",
  );
  rmSync(BEHIND);
}
