// No image can be pulled in a test, and a build takes minutes. This one is made of the local driver's cached layers.
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type Architecture, boxdFiles, networkPackages, tarOf, under } from "../../server/drivers/container/index.ts";
import { Desktop } from "../../server/drivers/local/desktop.ts";
import { baseLayer } from "../../server/drivers/local/layer.ts";
import { boxIds } from "../../server/drivers/local/shell.ts";
import { imagePath } from "../../server/image/index.ts";
import { exclusively, testCache } from "./programs.ts";
import { root, scratchDir } from "./service.ts";

const cache = join(testCache, "box-image");

// The layer's owners are shifted back, which clears the set-id bits.
const packSystem = `work=$(mktemp -d); trap 'rm -rf "$work"' EXIT; cp -a "$2/rootfs" "$work/root"; cd "$work/root"
  find . -perm /6000 ! -type l -printf '%m %p\\n' >../modes
  for kind in U G; do find . -printf "%$kind\\n" | sort -u >../$kind; done
  while read -r id; do [ $id -lt $3 ] || chown -hR --from=$id $((id - $3)) .; done <../U
  while read -r id; do [ $id -lt $3 ] || chown -hR --from=:$id :$((id - $3)) .; done <../G
  xargs -L1 chmod <../modes
  cp -a etc/resolv.conf etc/hosts ..; cp /etc/resolv.conf /etc/hosts etc
  chroot . sh -ec "apt-get update; apt-get install -y --no-install-recommends $4; apt-get clean; rm -r /var/lib/apt/lists/*"
  cp -a ../resolv.conf ../hosts etc; mkdir -p work .sbx/desktop
  tar --numeric-owner -cf "$1.part" .`;

const packDesktop = `tar -C "$2" --owner=0 --group=0 --transform 's,^rootfs,.sbx/desktop/rootfs,S' -cf "$1.part" rootfs`;

/** A layer is packed once for each source, and takes the place of the one before. */
async function packed(kind: string, script: string, source: string, ...args: string[]) {
  const file = join(cache, `${kind}-${basename(source)}.tar`);
  const once = `[ -e "$1" ] && exit; mkdir -p ${cache}; rm -f ${cache}/${kind}-*
    ${script}
    sha256sum <"$1.part" | cut -c-64 >"$1.sum"; mv "$1.part" "$1"`;
  await exclusively("box-image", once, file, source, ...args);
  return { file, sum: readFileSync(`${file}.sum`, "utf8").trim() };
}

const sumOf = (content: Buffer | string) => createHash("sha256").update(content).digest("hex");

/**
 * `archive` is a new folder laid out as `docker save` does it, whose links `tar -h` follows. `name` changes with the
 * content. Without the desktop, `desktopFolder` can be mounted at /.sbx/desktop. It needs root.
 */
export async function boxImage({ desktop = true, boxd = true } = {}) {
  const { signal } = new AbortController();
  const [base, tree] = [await baseLayer(console.log, signal), new Desktop(signal)];
  await tree.build();
  const archive = scratchDir("image");
  const layers = [await packed("system", packSystem, base, String(boxIds.first), networkPackages.join(" "))];
  if (desktop) layers.push(await packed("desktop", packDesktop, tree.folder));
  if (boxd) {
    const tar = tarOf(under(".sbx/boxd", await boxdFiles(join(root, "dist/boxd"), process.arch as Architecture)));
    writeFileSync(join(archive, "boxd"), tar);
    layers.push({ file: join(archive, "boxd"), sum: sumOf(tar) });
  }
  for (const { file, sum } of layers) {
    mkdirSync(join(archive, sum));
    symlinkSync(file, join(archive, sum, "layer.tar"));
  }
  const config = JSON.stringify({
    architecture: process.arch === "x64" ? "amd64" : process.arch,
    os: "linux",
    config: { Env: [`PATH=${imagePath}`] },
    rootfs: { type: "layers", diff_ids: layers.map(({ sum }) => `sha256:${sum}`) },
    history: layers.map(() => ({})),
  });
  const name = `localhost/parallelsandbox-box:${sumOf(config).slice(0, 12)}`;
  const manifest = { Config: "config.json", RepoTags: [name], Layers: layers.map(({ sum }) => `${sum}/layer.tar`) };
  writeFileSync(join(archive, "config.json"), config);
  writeFileSync(join(archive, "manifest.json"), JSON.stringify([manifest]));
  return { name, archive, desktopFolder: tree.folder };
}
