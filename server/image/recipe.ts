import { NAME_SERVER } from "../../boxd/protocol/box-network.ts";
import { type HostNode, portableNode } from "./host-node.ts";
import { type HostSettings, hostSettings, seenFromBox } from "./host-settings.ts";
import { basePackages, nodePackages, suite } from "./packages.ts";

/** The host's Node comes last, so one that the user installs wins. The desktop's launchers come before apt's. */
export const imagePath = "/usr/local/sbin:/usr/local/bin:/.sbx/boxd/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/node/bin";

export interface Recipe {
  /** All that decides what the image holds, and so what a cache is keyed by. Free of credentials. */
  contents: {
    suite: string;
    packages: string[];
    dpkgOptions: string[];
    /** Written over the installed packages, by path from the root. One that starts with `#!` is a program. */
    files: Record<string, string>;
    /** Run in the image, last. */
    finish: string;
    nodeVersion?: string;
  };
  /** Goes to /opt/node. */
  node?: HostNode;
  /** For the build alone. With no sources, the builder's default mirror serves. */
  aptSources: string[];
  aptOptions: string[];
}

// Every command starts a login shell, so this forks nothing. Debian's own would also reset PATH.
const profile = `for script in /etc/profile.d/*.sh; do
  [ -r "$script" ] && . "$script"
done
unset script
`;

// Reserving space without writing is refused in a box, since it outruns any watch on the disk.
const fallocate = `#!/bin/sh
for option; do
  case $option in --punch-hole | --dig-holes | -[pd]*) exec /usr/bin/fallocate "$@" ;; esac
done
exec /usr/bin/fallocate --posix "$@"
`;

const lines = (...all: (string | undefined)[]) => all.flatMap((line) => (line ? `${line}\n` : [])).join("");

function sources({ mirror, securityMirror }: HostSettings, address: (url: string) => string): string[] {
  if (!mirror) return [];
  const security = securityMirror ? [`deb ${address(securityMirror)} ${suite}-security main`] : [];
  return [`deb ${address(mirror)} ${suite} main`, ...security];
}

function files(host: HostSettings, node?: HostNode): Record<string, string> {
  const npmrc = lines(
    "prefix=/usr/local",
    "update-notifier=false",
    host.npmRegistry && `registry=${seenFromBox(host.npmRegistry)}`,
    host.authorities[0] && "cafile=/etc/ssl/certs/ca-certificates.crt",
  );
  return {
    "etc/profile": profile,
    "root/.profile": "",
    "etc/hostname": "",
    "etc/hosts": lines("127.0.0.1 localhost", "::1 ip6-localhost ip6-loopback"),
    "etc/resolv.conf": lines(`nameserver ${NAME_SERVER}`),
    "etc/apt/apt.conf.d/90box": lines('Acquire::Languages "none";', ...host.aptChecks),
    // boxd runs on it, so a box that removed it could not boot again.
    ...(!node && { "etc/apt/apt.conf.d/90node": lines('pkgCacheGen::ForceEssential { "apt"; "nodejs"; };') }),
    "usr/local/bin/fallocate": fallocate,
    [node ? "opt/node/lib/node_modules/npm/npmrc" : "etc/npmrc"]: npmrc,
    ...(host.mirror && { "etc/apt/sources.list": lines(...sources(host, seenFromBox)) }),
    ...Object.fromEntries(
      host.authorities.map((pem, index) => [`usr/local/share/ca-certificates/host-${index}.crt`, lines(pem)]),
    ),
  };
}

/** Without `hostNode`, the image gets Debian's Node, and so may be for another machine. */
export async function baseRecipe({ hostNode = true } = {}): Promise<Recipe> {
  const [host, node] = await Promise.all([hostSettings(), hostNode ? portableNode() : undefined]);
  return {
    contents: {
      suite,
      packages: node ? basePackages : [...basePackages, ...nodePackages],
      dpkgOptions: [
        "force-unsafe-io",
        ...["doc/*", "info/*", "locale/*/*", "man/*/*"].map((path) => `path-exclude=/usr/share/${path}`),
        "path-include=/usr/share/doc/*/copyright",
      ],
      files: files(host, node),
      finish: lines(
        "echo 'debconf debconf/frontend select Noninteractive' | debconf-set-selections",
        host.authorities[0] && "update-ca-certificates",
        node && "for name in npm npx; do ln -s ../lib/node_modules/npm/bin/$name-cli.js /opt/node/bin/$name; done",
      ),
      nodeVersion: node?.version,
    },
    node,
    aptSources: sources(host, String),
    aptOptions: [...host.aptRoute, ...host.aptChecks],
  };
}
