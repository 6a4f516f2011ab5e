// A layer that a script has made of another. It is a whole root, as the base layer is, so a box's disk is laid out the
// same way on any. What the script left alone is shared by hard links, on disk and in memory.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { baseRecipe, condaForge, imagePath } from "../../image/index.ts";
import { namesIn } from "./files.ts";
import { failureOfBuild } from "./layer.ts";
import { capabilities, seccompFilter } from "./seccomp.ts";
import { boxIds } from "./shell.ts";
import { stage } from "./spec.ts";

export interface Derivation {
  from: string;
  script: string;
  runtime: string;
  /** Empty files beside `rootfs`. */
  marks?: string[];
}

const INPUTS = "/dev/inputs";

// The mounted overlay says which names there are. Each file then comes from the upper folder, or else the lower.
const flatten = `
const fs = require("fs");
(function link(path) {
  const stat = fs.lstatSync("${stage}/root" + path), to = "rootfs" + path;
  if (!stat.isDirectory())
    return fs.linkSync((fs.lstatSync("upper" + path, { throwIfNoEntry: false }) ? "upper" : "from/rootfs") + path, to);
  fs.mkdirSync(to);
  for (const name of fs.readdirSync("${stage}/root" + path)) link(path + "/" + name);
  fs.chownSync(to, stat.uid, stat.gid);
  fs.chmodSync(to, stat.mode);
  fs.utimesSync(to, stat.atime, stat.mtime);
})("");`;

// As with the base layer, builders take turns, and the layer gets its name only once it is whole and on disk.
const build = `
layer=$1 from=$2 inputs=$3 first=$4 runtime=$5 name=$6 node=$7 flatten=$8; shift 8
umask 022
exec 9>"$layer.lock"
flock 9
[ ! -d "$layer" ] || exit 0
rm -rf "$layer.part"; mkdir "$layer.part"; cd "$layer.part"
trap 'cd /; rm -rf "$layer.part"' EXIT
ln -s "$from" from; mkdir work; install -d -o "$first" -g "$first" upper
mount -n -t tmpfs -o mode=755 stage ${stage}; mkdir ${stage}/root
cp -R "$inputs" ${stage}/inputs; chown -R "$first:$first" ${stage}/inputs
mount -n -c -t overlay -o lowerdir=from/rootfs,upperdir=upper,workdir=work,userxattr,index=off,metacopy=off build ${stage}/root
"$runtime" --root ${stage}/state run --no-new-keyring --bundle ${stage}/inputs "$name" >&2 9>&-
"$node" -e "$flatten"
umount -n ${stage}/root
cp from/seccomp.json .; rm -rf from upper work
for mark; do : >"$mark"; done
sync -f .
mv "$layer.part" "$layer"`;

/** Packages' scripts run as confined as in a box, but on the host's network, where the mirrors are. */
function buildSpec(from: string, args: string[]) {
  const idMap = [{ containerID: 0, hostID: boxIds.first, size: boxIds.count }];
  const proxies = Object.entries(process.env).filter(([name]) => /^(https?|no)_proxy$/i.test(name));
  const input = (name: string, destination: string) => ({
    destination,
    source: join(stage, "inputs", name),
    options: ["bind", "ro"],
  });
  return {
    ociVersion: "1.0.2",
    hostname: "localhost",
    root: { path: join(stage, "root") },
    process: {
      user: { uid: 0, gid: 0 },
      args,
      cwd: "/",
      env: [`PATH=${imagePath}`, `APT_CONFIG=${INPUTS}/apt.conf`, ...proxies.map((pair) => pair.join("="))],
      capabilities: { bounding: capabilities, effective: capabilities, permitted: capabilities },
    },
    mounts: [
      ...Object.entries({ "/proc": "proc", "/dev": "tmpfs", "/dev/shm": "tmpfs" }).map(([destination, type]) => ({
        destination,
        type,
        source: type,
      })),
      input(".", INPUTS),
      input("hosts", "/etc/hosts"),
      input("resolv.conf", "/etc/resolv.conf"),
    ],
    linux: {
      namespaces: ["user", "pid", "mount", "ipc", "uts"].map((type) => ({ type })),
      uidMappings: idMap,
      gidMappings: idMap,
      seccomp: seccompFilter(join(from, "seccomp.json")),
    },
  };
}

/** What this user may read of the host's files, as one text. */
const readable = (...paths: string[]) =>
  paths.flatMap((path) => {
    try {
      return readFileSync(path, "utf8");
    } catch {
      return [];
    }
  });

/** The mirrors' credentials are among these, and never reach the layer. */
async function writeInputs(dir: string, { from, script }: Derivation): Promise<void> {
  const [{ aptOptions, aptSources }, channel] = await Promise.all([baseRecipe({ hostNode: false }), condaForge()]);
  const logins = namesIn("/etc/apt/auth.conf.d").map((name) => join("/etc/apt/auth.conf.d", name));
  const files = {
    "config.json": [JSON.stringify(buildSpec(from, ["sh", `${INPUTS}/script`, channel ?? ""]))],
    script: [script],
    hosts: readable("/etc/hosts"),
    "resolv.conf": readable("/etc/resolv.conf"),
    "auth.conf": readable("/etc/apt/auth.conf", ...logins),
    "sources.list": aptSources,
    "apt.conf": [
      ...aptOptions,
      'APT::Sandbox::User "root";',
      `Dir::Etc::netrc "${INPUTS}/auth.conf";`,
      ...(aptSources.length > 0 ? [`Dir::Etc::sourcelist "${INPUTS}/sources.list";`] : []),
    ],
  };
  mkdirSync(dir, { mode: 0o700 });
  for (const [name, lines] of Object.entries(files)) writeFileSync(join(dir, name), [...lines, ""].join("\n"));
}

/** Builds `layer`, unless it is there. If that fails, gives what the script printed. */
export async function failureOfDeriving(
  layer: string,
  derivation: Derivation,
  onStep: (step: string) => void,
  signal: AbortSignal,
): Promise<string[] | undefined> {
  const { from, runtime, marks = [] } = derivation;
  const scratch = mkdtempSync(join(tmpdir(), "parallelsandbox-layer-"));
  const inputs = join(scratch, "inputs");
  try {
    await writeInputs(inputs, derivation);
    const args = [layer, from, inputs, String(boxIds.first), runtime, basename(layer), process.execPath, flatten];
    return await failureOfBuild(build, [...args, ...marks], signal, (line) => {
      if (line.startsWith("Step: ")) onStep(line.slice("Step: ".length));
    });
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
