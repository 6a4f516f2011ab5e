// The box image for container engines. It is bootstrapped from the same recipes as the local driver's layers, in a
// stage that is thrown away, so it holds nothing of the builder and no mirror's credentials.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { rootCertificates } from "node:tls";
import { baseRecipe, desktopRecipe, imagePath, type Recipe } from "../../image/index.ts";
import { type Architecture, boxdFiles, filesIn } from "./boxd-files.ts";
import { digestOf, type Files, modeOf, under } from "./files.ts";

/** A container of the driver's own sets up a box's network with these. */
export const networkPackages = ["iproute2", "nftables"];

/** On what the first stage leaves behind. */
export const builderLabel = "parallelsandbox.stage=builder";

const dockerfile = (baseImage: string) => `ARG BASE=${baseImage}
FROM $BASE AS builder
LABEL ${builderLabel}
COPY recipe /recipe
RUN cd /recipe && sh -e build

FROM scratch
COPY --from=builder /rootfs /
ENV PATH=${imagePath}
`;

const bootstrap = ({ suite, packages, dpkgOptions }: Recipe["contents"], variant: string, target: string) =>
  [
    `mmdebstrap --mode=root --variant=${variant} --aptopt=/recipe/apt.conf --include=${packages.join(",")}`,
    ...dpkgOptions.map((option) => `--dpkgopt='${option}'`),
    `${suite} ${target} $sources`,
  ].join(" ");

const script = (base: Recipe["contents"], desktop: Recipe["contents"]) => `cp apt.conf /etc/apt/apt.conf.d/99recipe
if [ -s sources.list ]; then sources=/etc/apt/sources.list; cp sources.list $sources; rm -f /etc/apt/sources.list.d/*; fi
apt-get update -q
DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends mmdebstrap
${bootstrap(base, "apt", "/rootfs")}
[ -z "$sources" ] || rm -f /rootfs/etc/apt/sources.list.d/*
cp -R base/files/. /rootfs
env -i PATH=/usr/sbin:/usr/bin /usr/sbin/chroot /rootfs sh -e <base/finish
rm /rootfs/etc/apt/apt.conf.d/99mmdebstrap
mkdir -p /rootfs/.sbx/boxd /rootfs/.sbx/desktop /rootfs/work
${bootstrap(desktop, "extract", "/desktop")}
cp -R desktop/files/. /desktop
for name in bin lib lib64; do [ -e /desktop/$name ] || ln -s usr/$name /desktop/$name; done
env -i PATH=/usr/bin /usr/sbin/chroot /desktop dash -e <desktop/finish
rm -rf /rootfs/dev/* /desktop/dev/*
mv /desktop /rootfs/.sbx/desktop/rootfs
`;

const filesOf = ({ files, finish }: Recipe["contents"]): Files =>
  under("files", new Map(Object.entries(files))).set("finish", finish);

/** The image without boxd. `digest` changes with what it would hold, and `context` gives its build context. */
export async function imageRecipe(baseImage: string): Promise<{ digest: string; context(): Files }> {
  const { contents, aptSources, aptOptions } = await baseRecipe({ hostNode: false });
  const base = { ...contents, packages: [...contents.packages, ...networkPackages] };
  const desktop = desktopRecipe();
  const build = script(base, desktop.contents);
  const authorities = Object.entries(base.files).flatMap(([path, text]) => (path.endsWith(".crt") ? text : []));
  const recipe = (): Files =>
    new Map([
      ["build", build],
      ["sources.list", aptSources.map((line) => `${line}\n`).join("")],
      // Debian's own image trusts no authority.
      ["apt.conf", ['Acquire::https::CaInfo "/recipe/authorities.pem";', ...aptOptions, ""].join("\n")],
      ["authorities.pem", [...rootCertificates, ...authorities].join("\n")],
      ...under("base", filesOf(base)),
      ...under("desktop", filesOf(desktop.contents)),
      ...under("desktop/files/opt/node_modules/playwright-core", filesIn(desktop.driverDir)),
    ]);
  return {
    digest: digestOf(JSON.stringify([base, desktop.contents, desktop.driverVersion, build, dockerfile("")])),
    context: () => under("recipe", recipe()).set("Dockerfile", dockerfile(baseImage)),
  };
}

/** Writes a context from which `docker build` makes the whole image, boxd included. */
export async function writeImageContext(dir: string, boxdDir: string, baseImage: string, arch: Architecture) {
  const context = (await imageRecipe(baseImage)).context();
  context.set("Dockerfile", `${context.get("Dockerfile")}COPY boxd /.sbx/boxd\n`);
  for (const [name, content] of [...context, ...under("boxd", await boxdFiles(boxdDir, arch))]) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content, { mode: modeOf(content) });
  }
}
