// Installing it would take minutes. The local driver's `docker` layer is put where a builder would leave it.
import { createReadStream } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { keptFolders } from "../../../boxd/protocol/pod.ts";
import { SavedDisks } from "../../../server/drivers/kubernetes/saved-disks.ts";
import { toolchainsDisk } from "../../../server/drivers/kubernetes/toolchains.ts";
import { baseLayer } from "../../../server/drivers/local/layer.ts";
import { ToolchainLayers } from "../../../server/drivers/local/toolchain-layers.ts";
import { openBlobs } from "../../../server/platform/storage.ts";
import { boxImage } from "../../support/box-image.ts";
import { exclusively, needProgram, testCache } from "../../support/programs.ts";

const cache = join(testCache, "toolchain-disk");

// Laid out as boxd/gate/disk.ts does it. What the layer left alone is a hard link to the base's file.
const pack = `disk=$1 base=$2/rootfs layer=$3/rootfs image=$4 folders=$5; export LC_ALL=C
  [ ! -e "$disk" ] || exit 0; rm -rf "\${disk%/*}"; mkdir "\${disk%/*}"; cd "\${disk%/*}"
  within() { (cd "$1"; shift; find $folders "$@"); }
  files() { within "$1" ! -type d -printf '%i %p\\0' | sort -z; }
  paths() { cut -z -d' ' -f2- | sort -z; }
  files "$base" >base; files "$layer" >layer
  tar --quoting-style=literal -tf "$image"/*/layer.tar | tr '\\n' '\\0' | sort -z >image
  comm -z -12 base layer | paths | comm -z -12 image - >untouched
  { within "$layer" -type d -print0; comm -z -13 base layer | paths; } >changed
  tar -xOf "$image"/*/layer.tar ./var/lib/dpkg/status | sha256sum >system
  mkdir work; tar -cf part -I 'gzip -1' --owner=0 --group=0 --no-recursion system untouched work -C "$layer" --null -T "$PWD/changed"
  mv part "$disk"`;

export async function placeDockerToolchain(s3Url: string): Promise<void> {
  const { signal } = new AbortController();
  const base = await baseLayer(console.log, signal);
  const layers = new ToolchainLayers(base, await needProgram("runc"), join(cache, "no-disks"), signal);
  await layers.prepare(["docker"], console.log);
  const { name: image, archive } = await boxImage({ desktop: false, boxd: false });
  const [layer, name] = [layers.layerFor(["docker"]), toolchainsDisk(image, ["docker"])];
  const file = join(cache, `${name}-${basename(layer)}.tar.gz`);
  const folders = keptFolders.filter((folder) => folder !== "work").map((folder) => `./${folder}`);
  const args = [file, base, layer, archive, folders.join(" ")];
  await exclusively("toolchain-disk", pack, ...args).finally(() => rm(archive, { recursive: true }));
  await new SavedDisks(() => openBlobs({ data: cache, s3Url })).put(name, createReadStream(file), image);
}
