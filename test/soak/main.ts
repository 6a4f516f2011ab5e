// `npm run soak`. docs/architecture.md has the method.
import { spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { readlinkSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { messageOf } from "../../tools/errors.ts";
import { within } from "../../tools/waits.ts";
import { scratchDir } from "../support/service.ts";
import { Disk } from "./disk.ts";
import { Ledger } from "./ledger.ts";
import { signIn } from "./person.ts";
import { CuttingProxy } from "./proxy.ts";
import { sabotaged } from "./sabotage.ts";
import { Service } from "./service.ts";
import { judgeRemains, type Plan, soak } from "./soak.ts";

const MiB = 2 ** 20;
/** For the warm-up and the judging together. */
const OVERTIME_MS = 600_000;

function count(text: string): number {
  if (/^[1-9]\d{0,5}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number from 1 to 999999.");
}

const program = new Command("npm run soak --")
  .option("--boxes <count>", "boxes at once", count, 200)
  .option("--clients <count>", "adapters at once", count, 20)
  .option("--seconds <count>", "how long they work under faults", count, 1200)
  .option("--seed <text>", "of the work and the faults", String(randomInt(1e6)))
  .option("--sabotage", "do each kind of damage on purpose, to see every check fail", false)
  .parse();
const { seed, ...plan } = program.opts<Plan & { seed: string }>();
if (plan.boxes < plan.clients) program.error("--boxes: give at least one for each client.");
if (process.getuid?.() !== 0) program.error("The soak mounts a filesystem of its own, so run it as root.");

// The first interrupt ends the work early. The run still judges, and clears up.
const interrupt = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interrupt.abort());

const namespaceOf = (pid: number) => readlinkSync(`/proc/${pid}/ns/mnt`);
if (namespaceOf(process.pid) === namespaceOf(process.ppid)) {
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  process.exit(
    spawnSync("unshare", ["--mount", "--propagation", "private", ...again], { stdio: "inherit" }).status ?? 1,
  );
}

const scratch = realpathSync(scratchDir("soak"));
const logPath = join(scratch, "service.log");
const ledger = new Ledger();
const disk = await Disk.mount(scratch, (2048 + 32 * plan.boxes) * MiB);
const service = new Service(disk, logPath, ledger);
await service.start();
const proxy = new CuttingProxy(Number(new URL(service.url).port));
await proxy.open();
const world = { seed, scratch, disk, service, proxy, ledger, person: await signIn(service) };

const judged = soak(world, plan, interrupt.signal).catch((error) => ledger.violate("stuck", messageOf(error)));
if (
  !(await within(
    plan.seconds * 1000 + OVERTIME_MS,
    judged.then(() => true),
  ))
)
  ledger.violate("stuck", "The run did not end.");
proxy.close();
disk.free();
await service.down().catch((error) => ledger.violate("stuck", messageOf(error)));
await judgeRemains(world, plan);
rmSync(join(scratch, "disk.img"));

for (const [what, times] of [...ledger.tally].sort()) console.log(`${String(times).padStart(8)}  ${what}`);
const kinds = new Set([...ledger.violations].map((violation) => violation.split(":")[0]));
if (plan.sabotage)
  console.log(`Damage not noticed: ${sabotaged.filter((kind) => !kinds.has(kind)).join(", ") || "none"}`);
if (kinds.size)
  console.log(`${ledger.violations.size} violations, seed ${seed}: ${[...kinds].join(", ")}. See ${logPath}`);
else {
  console.log(`No violation, seed ${seed}.`);
  rmSync(scratch, { recursive: true });
}
process.exit(kinds.size ? 1 : 0);
