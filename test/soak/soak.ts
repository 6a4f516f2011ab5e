// One run: warm up and measure, work under faults, and then judge.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../tools/errors.ts";
import { eventually } from "../support/service.ts";
import { causeFaults } from "./faults.ts";
import { copyRecords, judgeRecords } from "./records.ts";
import { cgroupDirsOf, judgeResources, measure, processesOf, type Resources } from "./resources.ts";
import { sabotage, sabotageRecords } from "./sabotage.ts";
import { Worker } from "./worker.ts";
import type { World } from "./world.ts";

const REPORT_MS = 60_000;

export interface Plan {
  boxes: number;
  clients: number;
  seconds: number;
  sabotage: boolean;
}

async function finish(worker: Worker): Promise<void> {
  for (const box of worker.boxes) await worker.retire(box);
  // Any result carries the notes that still wait.
  await worker.agent.call("sandbox_list", {});
  await worker.agent.close();
}

/** Once the pool is full, and the boxes of the warm-up are cleared away. */
async function atRest(world: World): Promise<Resources> {
  const { client } = world.service;
  // Only a start fills the pool again after a full disk, and a short pool would hide a leak.
  await client.call("sandbox_stop", { id: (await client.call("sandbox_start", {})).id, purge: true });
  const counts = ({ memory, resident, disk, ...rest }: Resources) => rest;
  for (let earlier = await measure(world); ; ) {
    await sleep(3000);
    const now = await measure(world);
    if (isDeepStrictEqual(counts(now), counts(earlier))) return now;
    earlier = now;
  }
}

export async function soak(world: World, plan: Plan, interrupted: AbortSignal): Promise<void> {
  const { ledger, proxy } = world;
  const first = new Worker("warm", world);
  await first.warmUp();
  await finish(first);
  // The service that is measured last has been restarted too, and one that finds records opens more.
  await world.service.kill("SIGKILL");
  await world.service.start();
  await first.warmUp();
  await finish(first);
  const before = await atRest(world);

  console.log(`Working: ${plan.boxes} boxes, ${plan.clients} clients, ${plan.seconds} s, seed ${world.seed}`);
  const workers = Array.from({ length: plan.clients }, (_, index) => new Worker(`client${index}`, world));
  const stuck = (error: unknown) => ledger.violate("stuck", messageOf(error));
  const lengthMs = plan.seconds * 1000;
  const timeUp = new AbortController();
  const timer = setTimeout(() => timeUp.abort(), lengthMs);
  const ending = AbortSignal.any([timeUp.signal, interrupted]);
  const shareOf = (index: number) => Math.floor((plan.boxes + index) / plan.clients);
  const boxesNow = () => workers.reduce((sum, { boxes }) => sum + boxes.size, 0);
  const report = setInterval(() => {
    const calls = [...ledger.tally].reduce((sum, [what, times]) => sum + (what.startsWith("answered") ? times : 0), 0);
    console.log(`${new Date().toISOString()} ${boxesNow()} boxes, ${calls} calls answered`);
  }, REPORT_MS);
  await Promise.all([
    causeFaults(world, workers, lengthMs, ending).catch((error) => [stuck(error), timeUp.abort()]),
    ...workers.map((worker, index) => worker.run(shareOf(index), ending).catch(stuck)),
  ]);
  clearTimeout(timer);
  clearInterval(report);
  if (boxesNow() < plan.boxes - plan.clients && !interrupted.aborted)
    ledger.violate("too few boxes", `${boxesNow()} of ${plan.boxes} ran at the end`);

  // Without a service, each box would be waited for in vain.
  if (!world.service.pid) await world.service.start();
  console.log("Judging");
  const victim = new Worker("victim", world);
  const undo = plan.sabotage ? await sabotage(world, victim) : undefined;
  if (undo) workers.push(victim);
  try {
    await Promise.all(workers.map((worker) => finish(worker).catch(stuck)));
    await Promise.all(workers.map(({ agent }) => agent.close()));
    proxy.cut();
    await atRest(world);
    console.table({ before, after: await judgeResources(world, before) });
  } finally {
    await undo?.();
  }
}

/** After `down`, the records are whole, and nothing else of the service is left. */
export async function judgeRemains(world: World, plan: Plan): Promise<void> {
  const { ledger, disk } = world;
  const records = copyRecords(world);
  if (plan.sabotage) await sabotageRecords(world, records);
  await judgeRecords(world, records);
  await eventually(() => {
    const left = processesOf(world);
    if (left.length) throw new Error(left.join("; "));
  }, 10_000).catch((error) => ledger.violate("processes left", messageOf(error)));
  for (const dir of cgroupDirsOf(world).filter(existsSync)) ledger.violate("cgroup left", dir);
  await disk.unmount().catch((error) => ledger.violate("mount left", messageOf(error)));
}
