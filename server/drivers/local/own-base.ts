import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { SandboxError } from "../../../tools/errors.ts";
import { baseRecipe, installScript } from "../../image/index.ts";
import { failureOfDeriving } from "./derived-layer.ts";
import { shortHash } from "./files.ts";
import { failureOfBuild, type Report, shiftOwners } from "./layer.ts";
import { boxIds } from "./shell.ts";

// Our files are unpacked by the image's own tar, under chroot, so that none of its links can lead them to the host.
const unpack = `
layer=$1 archive=$2 standard=$3 first=$4 node=$5 shift_owners=$6 suite=$7; shift 7
umask 022
exec 9>"$layer.lock"
flock 9
[ ! -d "$layer" ] || exit 0
rm -rf "$layer.part"; mkdir -p "$layer.part/rootfs"; cd "$layer.part"
trap 'cd /; rm -rf "$layer.part"' EXIT
tar -x --numeric-owner --anchored --exclude='dev/*' --exclude='./dev/*' -f "$archive" -C rootfs
chroot rootfs grep -qx "VERSION_CODENAME=$suite" /etc/os-release || { echo "It holds no root of Debian $suite." >&2; exit 1; }
tar -c -C "$standard/rootfs" --exclude='opt/node/bin/np[mx]' .sbx opt/node "$@" | chroot rootfs tar -xp --no-same-owner
chmod 755 rootfs; cp "$standard/seccomp.json" .
"$node" -e "$shift_owners" "$first"
sync -f .
mv "$layer.part" "$layer"`;

const unfit = (archive: string, why: string[]) =>
  new SandboxError(
    "setup_needed",
    `--base-rootfs: ${archive} cannot serve:\n${why.slice(-15).join("\n")}`,
    "Give a tar of a root filesystem that is based on Debian 13, such as `docker export` writes.",
  );

/** The operator's root filesystem as a base layer, with all that a box has from the `standard` one added to it. */
export async function ownBaseLayer(
  archive: string,
  standard: string,
  runtime: string,
  report: Report,
  signal: AbortSignal,
): Promise<string> {
  const stat = statSync(archive, { throwIfNoEntry: false });
  if (!stat?.isFile()) throw unfit(archive, ["There is no such file."]);
  const { contents } = await baseRecipe();
  const script = installScript({ apt: contents.packages, named: [], engine: false }) + contents.finish;
  const hash = shortHash(JSON.stringify([archive, stat.size, stat.mtimeMs, standard, unpack, script]));
  const [from, layer] = [join(dirname(standard), `unpacked-${hash}`), join(dirname(standard), `own-${hash}`)];
  if (existsSync(layer)) return layer;
  report("Preparing your base image. This happens once.");
  // It keeps its own package sources.
  const files = Object.keys(contents.files).filter((path) => path !== "etc/apt/sources.list");
  const args = [from, archive, standard, String(boxIds.first), process.execPath, shiftOwners, contents.suite, ...files];
  const said =
    (await failureOfBuild(unpack, args, signal)) ??
    (await failureOfDeriving(layer, { from, script, runtime }, (step) => report(`Your base image: ${step}`), signal));
  if (said) throw unfit(archive, said);
  return layer;
}
