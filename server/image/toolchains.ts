import { SandboxError } from "../../tools/errors.ts";
import { knownToolchains, type toolchainNames } from "../../tools/toolchains.ts";

export const toolchainsDir = "/opt/toolchains";

interface Toolchain {
  apt?: string[];
  /** From conda-forge, into the toolchain's own folder. */
  conda?: string[];
  /** Shell, run in that folder once the packages are in. `offer` puts programs on PATH. */
  finish?: string;
  /** Lines for every login shell. */
  profile?: string[];
  /** Needs a machine in which a container engine can run. */
  engine?: true;
}

const systemAuthorities = "/etc/ssl/certs/ca-certificates.crt";
const compiler = ["gcc", "libc6-dev", "pkg-config"];

// Only the programs asked for go on PATH: a conda folder also holds its own openssl, xz and more.
const node = (major: number): Toolchain => ({
  conda: [`nodejs=${major}`],
  finish: `for npmrc in /opt/node/lib/node_modules/npm/npmrc /etc/npmrc; do
  [ ! -f $npmrc ] || cp $npmrc lib/node_modules/npm/npmrc
done
offer bin/node bin/npm bin/npx bin/corepack`,
});

const java = (major: number) => ({
  profile: [`export JAVA_HOME=${toolchainsDir}/java-${major}/home`],
  finish: "offer home/bin/*",
});

/** Of two versions of a language, the later one here gets the plain names. */
const catalog: Record<(typeof toolchainNames)[number], Toolchain> = {
  "node-22": node(22),
  "node-24": node(24),
  "python-3.12": {
    conda: ["python=3.12", "pip"],
    finish: `ln -sf ${systemAuthorities} ssl/cacert.pem
offer bin/python bin/python3 bin/python3.12 bin/python3-config bin/pip bin/pip3`,
    // For the programs that pip installs.
    profile: [`PATH=$PATH:${toolchainsDir}/python-3.12/bin`],
  },
  "python-3.13": {
    apt: ["python3-dev", "python3-pip", "python3-venv"],
    finish: "offer /usr/bin/python /usr/bin/python3 /usr/bin/python3-config /usr/bin/pip /usr/bin/pip3",
    profile: ["export PIP_BREAK_SYSTEM_PACKAGES=1 PIP_ROOT_USER_ACTION=ignore"],
  },
  "java-17": {
    ...java(17),
    conda: ["openjdk=17"],
    finish: `ln -s lib/jvm home
for pem in /usr/local/share/ca-certificates/*.crt; do
  [ ! -f "$pem" ] || home/bin/keytool -importcert -noprompt -cacerts -storepass changeit -alias "$pem" -file "$pem"
done
${java(17).finish}`,
  },
  "java-21": {
    ...java(21),
    apt: ["openjdk-21-jdk-headless"],
    finish: `ln -s /usr/lib/jvm/java-21-openjdk-"$(dpkg --print-architecture)" home\n${java(21).finish}`,
  },
  go: { apt: ["golang-go", ...compiler], profile: ["PATH=$PATH:$HOME/go/bin"] },
  rust: {
    apt: compiler,
    conda: ["rust"],
    finish: "offer bin/cargo* bin/rust* bin/clippy-driver",
    profile: ["PATH=$PATH:$HOME/.cargo/bin"],
  },
  dotnet: {
    apt: ["libicu76"],
    conda: ["dotnet"],
    finish: "offer lib/dotnet/dotnet",
    profile: [
      `export DOTNET_ROOT=${toolchainsDir}/dotnet/lib/dotnet DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1`,
      "PATH=$PATH:$HOME/.dotnet/tools",
    ],
  },
  android: {
    apt: ["adb", "android-sdk", "sdkmanager", "openjdk-21-jdk-headless"],
    profile: ["export ANDROID_HOME=/usr/lib/android-sdk"],
  },
  docker: {
    apt: ["docker.io", "docker-cli", "docker-compose", "docker-buildx", "mount", "nftables"],
    finish: "offer /usr/bin/docker",
    engine: true,
  },
};

/** What a set of toolchains is made of, whichever driver installs it. */
export interface ToolchainSet {
  apt: string[];
  /** In the order that they are set up. */
  named: (Toolchain & { name: string })[];
  engine: boolean;
  /** The one account that may have this install. It comes among the names, as `for:ID`. */
  owner?: string | undefined;
}

export function toolchainSet(names: string[]): ToolchainSet {
  const named = Object.entries(catalog).flatMap(([name, one]) => (names.includes(name) ? { name, ...one } : []));
  const asked = names.filter((name) => name.startsWith("apt:")).map((name) => name.slice("apt:".length));
  return {
    apt: [...new Set([...named.flatMap((one) => one.apt ?? []), ...asked])].sort(),
    named,
    engine: named.some((one) => one.engine),
    owner: names.find((name) => name.startsWith("for:")),
  };
}

export const showNames = (names: string[]): string => names.filter((name) => !name.startsWith("for:")).join(", ");

/** For an install that failed, from what it printed. */
export function unobtainable(names: string[], output: string): SandboxError {
  const lines = output.replace(/\/\/[^/\s]*@/g, "//").split(/[\r\n]+/);
  const errors = lines.filter((line) => /^(E: |Error: |curl: |critical |error )/.test(line));
  const cause = (errors.length > 0 ? errors : lines).slice(-12).join("\n").trim().slice(-2000);
  return new SandboxError(
    "invalid_argument",
    `toolchains: ${showNames(names)} could not be installed:\n${cause}\nThere are ${knownToolchains} for a package of Debian 13.`,
    "If the names are right, check that the service reaches its package mirrors.",
  );
}
