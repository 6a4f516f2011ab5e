// Keeps a repository in the box at the caller's HEAD and index. Its objects arrive as packs, ahead of this.
import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import type { GitState, RepoOnBox } from "../../sync/messages.ts";
import { type BytePath, joinPath, toText } from "../../sync/paths.ts";
import { statOf } from "../../sync/stamps.ts";
import { run } from "../processes/run.ts";
import { LFS_FILTER } from "./lfs.ts";

/** Kept inside `.git`, so that it goes when that does. */
interface Marker {
  stateId: string;
  commits: string[];
  /** Where syncs left each branch, and a detached HEAD. */
  tips: Record<string, string>;
  headStamp: string;
}

/** Beyond this, hashing every file is left to the first `git status`. */
const REFRESH_UP_TO_FILES = 2000;

const markerFile = (folder: string) => `${folder}/.git/sbx-sync.json`;
const readIfThere = (file: string) => (statOf(file) ? readFileSync(file, "utf8") : "");
const linesOf = (text: string) => text.split("\n").filter(Boolean);

function readMarker(folder: string): Marker | undefined {
  try {
    return JSON.parse(readFileSync(markerFile(folder), "utf8"));
  } catch {
    return undefined;
  }
}

const headStampOf = (folder: string) =>
  `${readIfThere(`${folder}/.git/HEAD`)} ${statOf(`${folder}/.git/logs/HEAD`)?.size}`;

const gitIn =
  (folder: string) =>
  async (args: string[], stdin: BytePath = ""): Promise<string> => {
    const argv = ["git", "--git-dir=.git", "--work-tree=.", "--literal-pathspecs", "-c", "core.hooksPath=/dev/null"];
    const result = await run([...argv, ...args], { cwd: folder, stdin: Buffer.from(stdin, "latin1") });
    if (result.exitCode !== 0 && result.stderr) throw new Error(result.stderr.trim());
    return result.stdout.toString().trim();
  };

type Git = ReturnType<typeof gitIn>;

/** Whether `revisions` reach a commit that came neither from a sync nor from a remote. */
const reachOwnCommit = async (git: Git, revisions: string[], synced: string[]) =>
  !!(await git(["rev-list", "-1", "--ignore-missing", ...revisions, "--not", "--remotes", ...synced, "--"]));

export function repoOnBox(root: BytePath, path: BytePath): RepoOnBox | undefined {
  const folder = toText(joinPath(root, path));
  const marker = readMarker(folder);
  if (!marker) return undefined;
  return { path, stateId: marker.stateId, commits: marker.commits, hasMoved: marker.headStamp !== headStampOf(folder) };
}

export async function hasOwnCommits(folder: string): Promise<boolean> {
  const marker = readMarker(folder);
  return !!marker && reachOwnCommit(gitIn(folder), ["--branches", "HEAD"], Object.values(marker.tips));
}

/** History ends at each commit whose parent did not come along. */
async function markShallow(git: Git, folder: string, commits: string[][]): Promise<void> {
  const file = `${folder}/.git/shallow`;
  const parents = commits.flatMap((commit) => commit.slice(1).map((id) => `${id}\n`));
  const checked = await git(["cat-file", "--batch-check"], parents.join(""));
  const edges = new Set(linesOf(readIfThere(file)));
  for (const [id = "", ...own] of commits) {
    if (own.some((parent) => checked.includes(`${parent} missing`))) edges.add(id);
    else edges.delete(id);
  }
  if (edges.size) writeFileSync(file, `${[...edges].join("\n")}\n`);
  else rmSync(file, { force: true });
}

/** Puts commits that were made in the box on a branch of their own, before HEAD and `branch` move. */
async function keepOwnCommits(git: Git, folder: string, branch: string | undefined, synced: string[]) {
  const tips = await git(["rev-list", "--no-walk", "--ignore-missing", "HEAD", ...(branch ? [branch] : []), "--"]);
  const notes: string[] = [];
  for (const tip of linesOf(tips)) {
    if (!(await reachOwnCommit(git, [tip], synced))) continue;
    const name = `box-${tip.slice(0, 8)}`;
    await git(["update-ref", `refs/heads/${name}`, tip]);
    notes.push(`HEAD in ${folder} is yours again. The commits made in the box are on its branch ${name}.`);
  }
  return notes;
}

const list = (lines: BytePath[]) => `${lines.join("\0")}\0`;

async function setIndex(git: Git, folder: string, { commits, staged, skipWorktree }: GitState): Promise<void> {
  if (commits.length) await git(["read-tree", "--reset", "HEAD"]);
  else rmSync(`${folder}/.git/index`, { force: true });
  if (staged.length) await git(["update-index", "-z", "--index-info"], list(staged));
  if (skipWorktree.length) await git(["update-index", "--skip-worktree", "-z", "--stdin"], list(skipWorktree));
}

/** Needs no file of the work tree. Gives what the caller should be told, and the last steps, which do need them. */
export async function applyGitState(folder: string, given: { stateId: string; state: GitState }) {
  const { branch, commits, tags, config, excludes, objectFormat, intentToAdd } = given.state;
  const [git, head, tips] = [gitIn(folder), commits[0]?.[0], readMarker(folder)?.tips ?? {}];
  // A fixed work tree in the config would break every copy of the folder.
  await run(["git", "init", "-q", "--template=", `--object-format=${objectFormat}`], { cwd: folder });
  const settings = `${folder}/.git/config`;
  if (!readIfThere(settings).includes('[filter "lfs"]')) appendFileSync(settings, LFS_FILTER);
  for (const [name, value] of config) await git(["config", "--", name, value]);
  mkdirSync(`${folder}/.git/info`, { recursive: true });
  writeFileSync(`${folder}/.git/info/exclude`, excludes);
  await markShallow(git, folder, commits);
  const notes = await keepOwnCommits(git, folder, branch, [...Object.values(tips), ...(head ? [head] : [])]);
  if (branch) await git(["symbolic-ref", "HEAD", branch]);
  if (head) {
    await git(["update-ref", "-m", "sync", ...(branch ? [] : ["--no-deref"]), "HEAD", head]);
    // This ref keeps the commits that the next sync counts on from being collected.
    const refs = [["refs/sbx/synced", head], ...tags];
    await git(["update-ref", "--stdin"], refs.map(([ref, object]) => `update ${ref} ${object}\n`).join(""));
    tips[branch ?? "HEAD"] = head;
  } else if (branch) await git(["update-ref", "-d", branch]);
  await setIndex(git, folder, given.state);
  const ids = commits.map(([id = ""]) => id);
  const mark = (stateId: string) => {
    const marker: Marker = { stateId, commits: ids, tips, headStamp: headStampOf(folder) };
    writeFileSync(markerFile(folder), JSON.stringify(marker));
  };
  // If the sync is cut from here on, the next one knows whose commits these are, and gives the state again.
  mark("");
  async function finish(files: number): Promise<void> {
    if (intentToAdd.length)
      await git(["add", "-fN", "--pathspec-from-file=-", "--pathspec-file-nul"], list(intentToAdd));
    if (files <= REFRESH_UP_TO_FILES) await git(["update-index", "-q", "--unmerged", "--refresh"]);
    mark(given.stateId);
  }
  return { notes, finish };
}
