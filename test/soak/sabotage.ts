// Does each kind of damage behind the ledger's back, to show that the check for it can fail.
import { spawn } from "node:child_process";
import { mkdirSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../support/service.ts";
import type { Records } from "./records.ts";
import { cgroupDirsOf } from "./resources.ts";
import type { Worker } from "./worker.ts";
import type { World } from "./world.ts";

export const sabotaged = [
  ...["file lost", "ran twice", "command lost", "step lost", "note lost", "note not delivered", "stray box"],
  ...["memory", "resident", "descriptors", "mounts", "cgroups", "processes", "disk"].map((name) => `${name} leaked`),
];

/** Resolves to what clears away the damage that would outlive the run. */
export async function sabotage(world: World, victim: Worker): Promise<() => Promise<void>> {
  const { service, scratch } = world;
  const cmd = "rm -rf written synced; sed -i '1~2d;p' runs";
  await victim.warmUp();
  for (const { id } of victim.boxes) await service.client.call("sandbox_exec", { id, cmd });
  await service.client.call("sandbox_start", { name: "unasked" });

  await service.probe("leak");
  writeFileSync(join(service.data, "machines/leaked"), Buffer.alloc(16 * 2 ** 20));
  const [mount, cgroup] = [join(scratch, "leaked"), join(cgroupDirsOf(world)[0] ?? scratch, "leaked")];
  for (const dir of [mount, cgroup]) mkdirSync(dir);
  await run("mount", ["-t", "tmpfs", "leaked", mount]);
  const stray = spawn("sleep", ["600"]);
  return async () => {
    stray.kill();
    rmdirSync(cgroup);
    await run("umount", [mount]);
  };
}

export async function sabotageRecords({ ledger }: World, db: Records): Promise<void> {
  const [deleted = "", unheard = ""] = ledger.notes;
  await db
    .deleteFrom("steps")
    .where("boxId", "=", ledger.boxes[0]?.id ?? "")
    .execute();
  await db.deleteFrom("notes").where("text", "=", deleted).execute();
  ledger.heard.delete(unheard);
}
