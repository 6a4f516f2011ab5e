import { dirname, join, relative } from "node:path";
import { DEFAULT_IGNORES, IgnoreRules, readIgnoreFile } from "../../sync/ignore-rules.ts";
import { ancestorsOf, type BytePath, isWithin, joinPath, toBytePath, toText } from "../../sync/paths.ts";
import { matches, statOf } from "../../sync/stamps.ts";
import { Tree } from "../../sync/tree.ts";
import type { Scope, TreeOptions } from "../../sync/tree-types.ts";
import { messageOf, SandboxError } from "../../tools/errors.ts";
import { reportsEveryChange } from "./local-path.ts";
import { Repo } from "./repo.ts";
import type { Snapshot, Source } from "./source.ts";
import { Watcher } from "./watcher.ts";

export type Selection = Pick<TreeOptions, "choose" | "takesIgnored"> & { withGit: boolean };

/** The nearest folder at or above `folder` that has a .git, and the way down from it. */
export function findRepoTop(folder: string): { top: string; prefix: BytePath } | undefined {
  for (let top = folder; ; top = dirname(top)) {
    const prefix = relative(top, folder).split(process.platform === "win32" ? "\\" : "/");
    if (statOf(join(top, ".git"))) return { top, prefix: toBytePath(prefix.join("/")) };
    if (top === dirname(top)) return undefined;
  }
}

/** A folder on the caller's machine, as it is now. */
export class WorkingTree implements Source {
  readonly #tree: Tree;
  readonly #options: TreeOptions;
  readonly #repos = new Map<BytePath, Repo>();
  readonly #unusable = new Map<BytePath, string>();
  readonly #isReliable: boolean;
  /** The repository that the folder is a part of, with the .gitignore of each folder on the way down. */
  #outer: { repo: Repo; prefix: BytePath; ignoreFiles: [BytePath, string][] } | undefined;
  #watcher: Watcher | undefined;
  #onRepo: ((path: BytePath, repo: Repo) => void) | undefined;
  #mustReadAll = true;

  constructor(
    private readonly root: string,
    private readonly selection: Selection,
  ) {
    this.#options = { ...selection, scope: () => this.#scope(), openRepo: (path) => this.#repoAt(path) };
    this.#tree = new Tree(toBytePath(root), this.#options);
    this.#isReliable = reportsEveryChange(root);
  }

  async scan(thorough: boolean, onRepo?: (path: BytePath, repo: Repo) => void): Promise<Snapshot> {
    this.#onRepo = this.selection.withGit ? onRepo : undefined;
    const tree = this.#tree;
    const reported = await this.#watcher?.take();
    const [top, stats] = [tree.folders.get(""), statOf(this.root)];
    if (!stats?.isDirectory()) throw new SandboxError("not_found", `localPath: ${this.root} is gone.`);
    const mustReadAll = this.#mustReadAll || !this.#isReliable;
    // If this scan fails, what the watcher reported is lost with it.
    this.#mustReadAll = true;
    const [stale, moved] = await Promise.all([
      mustReadAll ? undefined : (!thorough && reported) || tree.findStale(),
      this.#refreshRepos(),
    ]);
    if (top && !matches(top.own, stats)) stale?.add("");
    for (const path of moved ?? []) {
      stale?.add([...ancestorsOf(path)].find((folder) => tree.folders.has(folder)) ?? "");
    }
    await tree.scan(moved && stale);
    this.#mustReadAll = false;
    for (const path of this.#repos.keys()) if (!tree.folders.get(path)?.repo) this.#repos.delete(path);
    return {
      items: tree.items,
      changed: tree.changed,
      repos: this.selection.withGit ? this.#repos : new Map(),
      skipped: () => [...tree.folders.values()].flatMap((folder) => folder.skipped),
      notes: this.#notes(),
    };
  }

  watch(onChange?: () => void): void {
    if (!!onChange === !!this.#watcher) return;
    this.#watcher?.close();
    this.#options.watcher = this.#watcher = onChange && new Watcher(this.#tree.root, this.#isReliable, onChange);
    for (const path of this.#tree.folders.keys()) this.#watcher?.add(path);
  }

  close(): void {
    this.watch();
  }

  /** Gives the paths that git has begun or ceased to track, or `undefined` if any rule may have changed. */
  async #refreshRepos(): Promise<BytePath[] | undefined> {
    const moved: BytePath[][] = [];
    let haveRulesChanged = await this.#refreshOuter();
    for (const [path, repo] of this.#repos) {
      // The scan opens it again, and says what is wrong.
      const paths = await repo.refresh().catch(() => this.#repos.delete(path));
      if (Array.isArray(paths)) moved.push(paths.map((each) => joinPath(path, each)));
      else haveRulesChanged = true;
    }
    return haveRulesChanged ? undefined : moved.flat();
  }

  async #refreshOuter(): Promise<boolean> {
    const [before, found] = [this.#outer, findRepoTop(this.root)];
    const repo = found?.prefix && (before?.repo.top === found.top ? before.repo : await this.#open("..", found.top));
    this.#outer = undefined;
    if (!repo) return !!before;
    const { top, prefix } = found;
    const ignoreFiles = ["", ...[...ancestorsOf(prefix)].reverse()].map((folder): [BytePath, string] => [
      folder,
      readIgnoreFile(join(top, toText(folder), ".gitignore")),
    ]);
    const moved = await repo.refresh();
    this.#outer = { repo, prefix, ignoreFiles };
    const isSame = repo === before?.repo && ignoreFiles.join() === before.ignoreFiles.join();
    return !isSame || moved === "all" || moved.some((path) => isWithin(prefix, path));
  }

  #scope(): Scope {
    const outsideGit = { rules: new IgnoreRules().with(DEFAULT_IGNORES), path: "" };
    if (!this.#outer) return outsideGit;
    const { repo, prefix, ignoreFiles } = this.#outer;
    const atTop = new IgnoreRules(repo.ignoreCase).with(repo.excludes);
    const rules = ignoreFiles.reduce((above, [folder, text]) => above.with(text, folder), atTop);
    // Whoever names an ignored folder wants what is in it.
    return rules.ignores(prefix, true) ? outsideGit : { rules, repo, path: prefix };
  }

  async #repoAt(path: BytePath): Promise<Repo | undefined> {
    const repo = this.#repos.get(path) ?? (await this.#open(path, join(this.root, toText(path))));
    if (!repo) return undefined;
    this.#repos.set(path, repo);
    this.#onRepo?.(path, repo);
    return repo;
  }

  async #open(path: BytePath, top: string): Promise<Repo | undefined> {
    this.#unusable.delete(path);
    return Repo.open(top).catch((error) => {
      if (error instanceof SandboxError) throw error;
      this.#unusable.set(
        path,
        `${top} was taken as a plain folder, so git will not work in the box: ${messageOf(error)}`,
      );
      return undefined;
    });
  }

  #notes(): string[] {
    const [outer, failure] = [this.selection.withGit && this.#scope().repo && this.#outer, this.#watcher?.failure];
    return [
      ...this.#unusable.values(),
      ...(outer ? [`This is a part of a repository. For git to work in the box, sync ${outer.repo.top}.`] : []),
      ...(failure ? [`Edits reach the box with your next call to it, and not before: ${failure}.`] : []),
    ];
  }
}
