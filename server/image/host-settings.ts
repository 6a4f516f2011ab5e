import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

/** Where the host gets its packages and whom it trusts. The addresses may hold credentials. */
export interface HostSettings {
  mirror?: string;
  securityMirror?: string;
  /** Lines of apt.conf that say how to reach a mirror from the host. */
  aptRoute: string[];
  /** Lines of apt.conf that say how to judge a mirror. */
  aptChecks: string[];
  npmRegistry?: string;
  /** Certificate authorities beyond the public ones, as PEM. */
  authorities: string[];
}

/** A host need not have apt at all. */
const linesFrom = (program: string, ...args: string[]) =>
  promisify(execFile)(program, args).then(
    ({ stdout }) => stdout.split("\n"),
    (): string[] => [],
  );

/** A file that this user cannot read is no setting of theirs. */
function textOf(path = ""): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

const filesIn = (dir: string) => (existsSync(dir) ? readdirSync(dir).map((name) => join(dir, name)) : []);

function npmSetting(name: string): string | undefined {
  const files = [join(homedir(), ".npmrc"), join(dirname(process.execPath), "../etc/npmrc"), "/etc/npmrc"];
  const line = new RegExp(`^\\s*${name}\\s*=\\s*["']?([^"';#\\r\\n]*[^"';#\\s])`, "m");
  const fromEnv = process.env[`npm_config_${name}`] ?? process.env[`NPM_CONFIG_${name.toUpperCase()}`];
  return fromEnv ?? line.exec(files.map(textOf).join("\n"))?.[1];
}

/** Only the certificates: a PEM file can hold a private key too. */
const certificatesIn = (path?: string) =>
  textOf(path)
    .replaceAll("\r", "")
    .match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];

function ownAuthorities(): string[] {
  const known = new Set(filesIn("/usr/share/ca-certificates/mozilla").flatMap(certificatesIn));
  const { NODE_EXTRA_CA_CERTS, SSL_CERT_FILE } = process.env;
  const bundles = ["/etc/ssl/certs/ca-certificates.crt", NODE_EXTRA_CA_CERTS, SSL_CERT_FILE, npmSetting("cafile")];
  return [...new Set(bundles.flatMap(certificatesIn))].filter((pem) => !known.has(pem)).sort();
}

/** A mirror's address without its credentials, and with the host's loopback under the name that a box has for it. */
export function seenFromBox(address: string): string {
  const url = new URL(address);
  if (["localhost", "127.0.0.1", "[::1]"].includes(url.hostname)) url.hostname = "host.internal";
  return url.origin + url.pathname;
}

export async function hostSettings(): Promise<HostSettings> {
  const [sources, config] = await Promise.all([
    // This fetches nothing. `indextargets` would be plainer, but spends half a second on loading package lists.
    linesFrom("apt-get", "update", "--print-uris"),
    linesFrom("apt-config", "dump"),
  ]);
  const mirrors = sources.flatMap((line) => {
    const [, address, name] = /^'(http\S+\/)dists\/\S+\/InRelease' (\S+)/.exec(line) ?? [];
    return address ? { address, label: /^Label: (.*)/m.exec(textOf(`/var/lib/apt/lists/${name}`))?.[1] } : [];
  });
  const mirrorOf = (label: string) => mirrors.find((mirror) => mirror.label === label)?.address;
  const npmRegistry = npmSetting("registry");
  return {
    mirror: mirrorOf("Debian"),
    securityMirror: mirrorOf("Debian-Security"),
    aptRoute: config.filter((line) => /^Acquire::https?::/i.test(line)),
    aptChecks: config.filter((line) => /^Acquire::Check-(Valid-Until|Date) /i.test(line)),
    npmRegistry: npmRegistry && URL.canParse(npmRegistry) ? npmRegistry : undefined,
    authorities: ownAuthorities(),
  };
}

/** conda-forge as the host's own conda client reaches it, without credentials. Unknown where there is no client. */
export async function condaForge(): Promise<string | undefined> {
  const alias = process.env.CONDA_CHANNEL_ALIAS;
  let channel = alias && `${alias.replace(/\/+$/, "")}/conda-forge`;
  for (const client of ["micromamba", "mamba", "conda"]) {
    if (channel) break;
    const info = await linesFrom("env", "CONDA_CHANNELS=conda-forge", client, "info", "--json");
    channel = /"(http[^"]+\/conda-forge[^"/]*)\/noarch"/.exec(info.join(""))?.[1];
  }
  const url = URL.parse(channel ?? "");
  return url ? url.origin + url.pathname : undefined;
}

/** Where a box gets its packages. With no registry set, that is npm's own default, which may be mirrored under its name. */
export async function packageMirrors(): Promise<string[]> {
  const [host, [npmDefault]] = await Promise.all([
    hostSettings(),
    linesFrom("npm", "config", "--global", "get", "registry"),
  ]);
  const addresses = [host.mirror, host.securityMirror, host.npmRegistry ?? npmDefault];
  return addresses.flatMap((address) => (address && URL.canParse(address) ? address : []));
}
