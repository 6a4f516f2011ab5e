import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { run } from "./service.ts";

/** For what tests fetch once and keep. */
export const testCache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "parallelsandbox-tests");
mkdirSync(testCache, { recursive: true });

const find = (program: string) =>
  [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", "/sbin"]
    .map((dir) => join(dir, program))
    .find(existsSync);

/** Runs a shell script while no other test worker runs one under the same name. */
export const exclusively = (name: string, script: string, ...args: string[]) =>
  run("flock", ["--close", join(testCache, `${name}.lock`), "sh", "-ec", script, "sh", ...args], {
    maxBuffer: 2 ** 26,
  });

/** Installs, in one run of apt, the Debian package of each of these programs that the machine lacks. */
export async function needPrograms(packageOf: Record<string, string>): Promise<void> {
  const lacking = Object.entries(packageOf).flatMap(([program, name]) => (find(program) ? [] : name));
  if (lacking.length === 0) return;
  console.log(`Installing for the tests: ${lacking.join(", ")}`);
  const apt = `${process.getuid?.() === 0 ? "" : "sudo "}env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300`;
  await exclusively("apt", `${apt} update || true; ${apt} install -y --no-install-recommends "$@"`, ...lacking);
}

/** The path of a program, after installing its Debian package if the machine lacks it. */
export async function needProgram(program: string, debianPackage = program): Promise<string> {
  await needPrograms({ [program]: debianPackage });
  const path = find(program);
  if (!path) throw new Error(`${program} is still missing after its package was installed.`);
  return path;
}

/** A folder outside the project that holds these npm packages, each given with its exact version. */
export async function needNpmPackages(...specs: string[]): Promise<string> {
  const name = specs.join("+").replace(/[^\w.+-]/g, "_");
  const dir = join(testCache, name);
  const script = `[ -e "$1/done" ] && exit; mkdir -p "$1"; cd "$1"; shift; echo '{}' > package.json
    npm install --ignore-scripts --no-audit --no-fund "$@"; touch done`;
  await exclusively(name, script, dir, ...specs);
  return dir;
}

/** An environment outside the project that holds these conda-forge packages. `npm test` must do without any. */
export async function needCondaPackages(...specs: string[]): Promise<string> {
  const dir = join(testCache, `conda-${specs.join("+").replace(/[^\w.+-]/g, "_")}`);
  if (existsSync(join(dir, "done"))) return dir;
  if (!find("micromamba")) throw new Error(`These tests need micromamba on the PATH, to get ${specs.join(", ")}.`);
  const script = `dir=$1; shift; [ -e "$dir/done" ] && exit; rm -rf "$dir"
    micromamba create -q -y -p "$dir" --override-channels -c conda-forge "$@"; touch "$dir/done"`;
  await exclusively("conda", script, dir, ...specs);
  return dir;
}
