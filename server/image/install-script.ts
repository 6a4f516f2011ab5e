import { type ToolchainSet, toolchainsDir } from "./toolchains.ts";

const offered = `${toolchainsDir}/bin`;

/** Debian has no conda client. The channel and the makers' releases serve this same archive. */
const micromamba = {
  release: "2.9.0-0",
  releases: "https://github.com/mamba-org/micromamba-releases/releases/download",
  amd64: "8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd",
  arm64: "e705ffeed90ce0659eb546e4b1e1028c9eaf0bc9cc854867b19ac5ce0ba5852f",
};

const start = `set -eu
umask 022
export DEBIAN_FRONTEND=noninteractive HOME=/root LANG=C.UTF-8
channel=\${1:-}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p ${offered} /etc/profile.d
offer() { for program; do [ ! -x "$program" ] || ln -sf "$(realpath -s "$program")" ${offered}/; done; }`;

// No package starts its daemon here. Without Pattern-Only, apt takes an unknown name with a dot as a pattern.
const aptInstall = (packages: string[]) => `echo 'Step: installing Debian packages'
[ ! -e /usr/sbin/policy-rc.d ] || mv /usr/sbin/policy-rc.d "$scratch"
printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d; chmod 755 /usr/sbin/policy-rc.d
apt-get update -q --error-on=any
apt-get install -qy --no-install-recommends --no-remove -o APT::Cmd::Pattern-Only=true -o Dpkg::Use-Pty=0 \\
  -o Dpkg::Options::=--force-confold ${packages.join(" ")}
rm /usr/sbin/policy-rc.d
[ ! -e "$scratch/policy-rc.d" ] || mv "$scratch/policy-rc.d" /usr/sbin
apt-get clean; rm -f /var/lib/apt/lists/*_*`;

const getMicromamba = `case $(uname -m) in
  x86_64) platform=linux-64 sum=${micromamba.amd64} ;;
  *) platform=linux-aarch64 sum=${micromamba.arm64} ;;
esac
fetch() { curl -fsSL --retry 2 --connect-timeout 20 -o "$scratch/micromamba.tar.bz2" "$1"; }
{ [ -n "$channel" ] && fetch "$channel/$platform/micromamba-${micromamba.release}.tar.bz2"; } ||
  fetch "${micromamba.releases}/${micromamba.release}/micromamba-$platform.tar.bz2"
echo "$sum $scratch/micromamba.tar.bz2" | sha256sum --check --quiet
python3 -m tarfile --filter data --extract "$scratch/micromamba.tar.bz2" "$scratch"`;

const condaInstall = (name: string, packages: string[]) => `echo 'Step: installing ${name} from conda-forge'
HOME=$scratch "$scratch/bin/micromamba" create --yes --quiet --no-rc --root-prefix "$scratch/root" \\
  --ssl-verify /etc/ssl/certs/ca-certificates.crt --override-channels --channel "\${channel:-conda-forge}" \\
  --prefix ${toolchainsDir}/${name} ${packages.join(" ")}`;

// What the user installs in /usr/local wins. A login shell within another leaves the order alone, and so a virtualenv.
const profile = (lines: string[]) => `cat >/etc/profile.d/toolchains.sh <<'END'
case :$PATH: in *:${offered}:*) ;; *)
PATH=/usr/local/sbin:/usr/local/bin:${offered}:\${PATH#/usr/local/sbin:/usr/local/bin:}
${lines.join("\n")}
esac
END`;

/**
 * A script for `sh`, run as root in the box image with a way to the mirrors. Its text says all that decides the outcome,
 * so it serves as a cache's key. Its one optional argument is the address of conda-forge. Lines that start with
 * `Step: ` tell its progress.
 */
export function installScript({ apt, named, owner }: ToolchainSet): string {
  const steps = named.flatMap(({ name, conda, finish }) => [
    ...(conda ? [condaInstall(name, conda)] : []),
    ...(finish ? [`mkdir -p ${toolchainsDir}/${name}; cd ${toolchainsDir}/${name}`, finish] : []),
  ]);
  return [
    start,
    ...(owner ? [`# ${owner}`] : []),
    ...(apt.length > 0 ? [aptInstall(apt)] : []),
    ...(named.some((one) => one.conda) ? [getMicromamba] : []),
    ...steps,
    profile(named.flatMap((one) => one.profile ?? [])),
    "",
  ].join("\n");
}
