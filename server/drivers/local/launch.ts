import {
  chmodSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { redirectRules, routeCommands } from "../../../boxd/protocol/box-network.ts";
import { SandboxError } from "../../../tools/errors.ts";
import type { Limits } from "../driver.ts";
import { type Cgroup, createCgroup } from "./cgroup.ts";
import { copyUnlayered } from "./copying.ts";
import { engineFstab, handOverToEngine, hasEngine, withEngine } from "./engine.ts";
import { readText } from "./files.ts";
import type { Machine } from "./machine.ts";
import type { Parts } from "./parts.ts";
import { signal } from "./processes.ts";
import { boxIds, ownerShell, succeeds } from "./shell.ts";
import { withListener } from "./socket.ts";
import { fstab, runtimeSpec, stage } from "./spec.ts";
import { allowLongOptions, lowerDirs, stacksIn } from "./stacks.ts";

interface Plan {
  limits: Limits;
  /** For a new disk. One that exists keeps its own. */
  layer: string;
  cgroup: Cgroup | undefined;
  through: string[] | undefined;
}

// The mounts and the runtime's own state exist only in this script's namespace, so they go with the box. The script
// itself notes the first process, because the service may be gone by then. An overlay's top folder has the owner and
// mode of its upper one, which are set before a disk's first mount. All boxes are one user to the kernel, which
// allows a user 200 keyrings. So a box gets none, and its filter refuses the calls that reach keys. The network is
// laid while boxd starts, which takes longer.
const script = `
umask 022
${allowLongOptions}
if [ ! -e work/work ]; then
  if [ -e stacks ]; then chown "+$3:+$3" upper; else chown "+$3:+$3" upper files; fi
  if [ -n "$4" ]; then chown --reference="$4" files; chmod --reference="$4" files; fi
fi
mount --no-mtab --no-canonicalize --all --fstab fstab
# An overlay that cannot make its work folder, as on a full disk, is mounted all the same.
[ -w ${stage}/root ] && [ -w ${stage}/files ] || { echo "Its disk came up read-only." >&2; exit 1; }
GOMAXPROCS=1 GOGC=off "$1" --root ${stage}/state run --detach --no-new-keyring --preserve-fds 2 --pid-file pid "$2"
read -r pid <pid || :
read -r stat <"/proc/$pid/stat"
echo "$stat" >init
nsenter --net="/proc/$pid/ns/net" ip -batch - <<END &
${routeCommands}END
nsenter --net="/proc/$pid/ns/net" nft -f - <<END
${redirectRules}END
wait $!`;

function link(target: string, path: string): void {
  rmSync(path, { force: true });
  symlinkSync(target, path);
}

function layerOf(machine: Machine, wanted: string): string {
  const path = machine.path("layer");
  // A cleared cache is rebuilt under the same name while the recipe is the same. Failing that, the files in the box
  // matter more than an exact match with its package database.
  if (!existsSync(path)) link(wanted, path);
  return realpathSync(path);
}

/** Boots a machine that is off, and whose disk is not mounted. */
export async function launch(machine: Machine, parts: Parts, plan: Plan): Promise<void> {
  const { limits, cgroup, through } = plan;
  mkdirSync(machine.path("work"), { recursive: true, mode: 0o700 });
  // runc leaves .pid behind on a full disk, and then refuses to run while it is there.
  for (const name of ["init", "launcher", "log", ".pid"]) rmSync(machine.path(name), { force: true });
  machine.recordLaunch({ limits, cgroup });
  if (cgroup) createCgroup(cgroup, limits);
  const seeded = Object.keys(stacksIn(machine.dir));
  for (const name of ["upper", "files", ...seeded, ...(seeded.length ? ["files-work"] : [])]) {
    if (mkdirSync(machine.path(name), { recursive: true })) chmodSync(machine.path(name), 0o755);
  }
  parts.quotas?.enrol(machine, limits.diskBytes);
  const stacks = seeded.length ? await copyUnlayered(machine) : {};
  link(parts.boxd, machine.path("boxd"));
  link(parts.desktop.folder, machine.path("desktop"));
  const layer = layerOf(machine, plan.layer);
  const spec = runtimeSpec(machine.id, limits, layer, cgroup);
  const engine = hasEngine(layer);
  if (engine) mkdirSync(machine.path("docker"), { recursive: true });
  writeFileSync(machine.path("config.json"), JSON.stringify(engine ? withEngine(spec, layer) : spec));
  writeFileSync(machine.path("fstab"), fstab(stacks) + (engine ? engineFstab : ""));
  const [savedWork = ""] = lowerDirs(stacks.files);
  const boot = (...listeners: number[]) => {
    const log = openSync(machine.path("log"), "a", 0o600);
    const child = ownerShell(script, [parts.runtime, machine.id, String(boxIds.first), savedWork], {
      cwd: machine.dir,
      unshare: ["--mount"],
      through,
      stdio: ["ignore", log, log, ...listeners],
      detached: true,
    });
    closeSync(log);
    const outcome = succeeds(child);
    try {
      writeFileSync(machine.path("launcher"), readText(`/proc/${child.pid}/stat`));
      return { outcome };
    } catch (error) {
      // No stop would wait for a launch that is not on record, and it would boot a machine that nobody knows of.
      if (child.pid) signal(-child.pid, "SIGKILL");
      return { outcome: outcome.then(() => Promise.reject(error)) };
    }
  };
  const started = await withListener(machine.dir, "lanes.sock", (lanes) =>
    withListener(machine.dir, "boxd.sock", (link) => boot(link, lanes)),
  );
  if (!(await started.outcome)) throw new SandboxError("box_failed", `The box did not boot: ${machine.logTail()}`);
  if (engine) await handOverToEngine(machine.dir, cgroup);
}
