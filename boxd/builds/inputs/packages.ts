// What npm, pnpm and yarn read of a project.
import { resolve } from "node:path";
import { type BytePath, parentOf } from "../../../sync/paths.ts";
import { Gathering, patternOf, textOf } from "./files.ts";

interface Manifest {
  workspaces?: string[] | { packages?: string[] };
  scripts?: Record<string, string>;
  bin?: string | Record<string, string>;
  directories?: { bin?: string };
}

const HOOK = /^(pnpm:devPreinstall|(pre|post)?(install|prepare|dependencies)|prepublish)$/;
/** Sources that an install copies or runs. */
const READS_SOURCES =
  /["':\s](file|link|portal|exec):|\binjected\b|inject-?workspace-?packages|:\s*"(\.\.?|~)?\/[^"]*"\s*[,}]/i;
const DEPENDENCY_FIELD = /ependencies|overrides|resolutions|^pnpm$/;

function manifestIn(folder: BytePath): Manifest | undefined {
  try {
    return JSON.parse(textOf(`${folder}/package.json`)) ?? undefined;
  } catch {
    return undefined;
  }
}

function memberGlobs(dir: BytePath): string[] {
  const { workspaces } = manifestIn(dir) ?? {};
  const listed =
    /^["']?packages["']?:(.*(?:\n(?:[ \t#\]-].*)?)*)/m.exec(textOf(`${dir}/pnpm-workspace.yaml`))?.[1] ?? "";
  const ofPnpm = [...listed.replace(/(^|\s)#.*/g, "").matchAll(/"([^"]+)"|'([^']+)'|([^\s"',[\]-][^\s,\]]*)/g)];
  const globs = [
    Array.isArray(workspaces) ? workspaces : (workspaces?.packages ?? []),
    ofPnpm.map((found) => found[1] ?? found[2] ?? found[3]),
  ];
  return globs.flat().filter((glob): glob is string => typeof glob === "string" && !glob.includes("\0"));
}

export const isInstalled = (name: string): boolean => name === "node_modules" || name === ".git";

/** The folders of a workspace's packages. */
export function membersOf(dir: BytePath): BytePath[] {
  const globs = memberGlobs(dir);
  const unwanted = globs.flatMap((glob) => (glob.startsWith("!") ? patternOf(dir, glob.slice(1)) : []));
  const found = new Gathering((path) => unwanted.some(({ matches }) => matches(path)));
  for (const glob of globs) if (!glob.startsWith("!")) found.add(patternOf(dir, `${glob}/package.json`), isInstalled);
  return [...found.paths].map(parentOf).filter((folder) => folder !== dir);
}

/** An install links a package's own programs, but only those that exist. */
export function programsOf(dir: BytePath): BytePath[] {
  return membersOf(dir).flatMap((folder) => {
    const { bin = {}, directories } = manifestIn(folder) ?? {};
    const named = [directories?.bin, ...(typeof bin === "string" ? [bin] : Object.values(bin ?? {}))];
    return named.flatMap((path) => (typeof path === "string" ? resolve(folder, path) : []));
  });
}

export function packagesReadSources(dir: BytePath, cmd: string): boolean {
  const runsScripts = !/^[^&]* --ignore-scripts( [^&]*)?$/.test(cmd);
  const settings = [".npmrc", ".yarnrc.yml", "pnpm-workspace.yaml"].map((name) => textOf(`${dir}/${name}`)).join("\n");
  if (READS_SOURCES.test(settings) || /pnpmfile|install-links/i.test(settings)) return true;
  if ([".pnpmfile.cjs", ".pnpmfile.mjs"].some((name) => textOf(`${dir}/${name}`))) return true;
  return [dir, ...membersOf(dir)].some((folder) => {
    const manifest = manifestIn(folder);
    if (!manifest) return true;
    const hasHooks =
      Object.keys(manifest.scripts ?? {}).some((name) => HOOK.test(name)) || !!textOf(`${folder}/binding.gyp`);
    const dependencies = Object.entries(manifest).filter(([field]) => DEPENDENCY_FIELD.test(field));
    return (
      (hasHooks && runsScripts) || READS_SOURCES.test(JSON.stringify(dependencies).replace(/"[^"]*\.patch"/g, '""'))
    );
  });
}
