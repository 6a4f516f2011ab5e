import { mkdtempSync } from "node:fs";
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { BytePath } from "../../sync/paths.ts";
import { messageOf } from "../../tools/errors.ts";
import { git, split } from "./git.ts";
import type { NamedState } from "./git-state.ts";
import type { Repo } from "./repo.ts";

const GITLINK = "160000";

export interface RepoUpdate extends NamedState {
  path: BytePath;
  repo: Repo;
  /** The commits that the box has. */
  held: string[];
}

/** Its files, in the order in which they must arrive. */
export type Pack = { name: string; file: string }[];

export const notSent = ({ top }: Repo, error: unknown) => `Git's state in ${top} was not sent: ${messageOf(error)}`;

/**
 * Packs the objects of `state` that a box with the commits `held` lacks, and no others: other branches, stashes and
 * dropped commits stay here. The pack's index goes along, which spares the box from reading the pack.
 */
async function packFor({ repo, state, held }: RepoUpdate, scratch: string, gzip: boolean) {
  const commits = state.commits.map(([id = ""]) => id);
  const stdin = held.map((id) => `${id}\n`).join("");
  const known = stdin && (await git(repo.top, ["cat-file", "--batch-check"], { stdin }));
  const shared = split(known, "\n").flatMap((line) => /^(\w+) commit /.exec(line)?.[1] ?? []);
  const stagedBlobs = state.staged.map((line) => line.split(/\s/)).filter(([mode]) => Number(mode) && mode !== GITLINK);
  const wanted = [
    ...commits.filter((id) => !shared.includes(id)),
    ...state.tags.map(([, object]) => object).filter((object) => !commits.includes(object)),
    ...stagedBlobs.map(([, object]) => object),
  ];
  if (!wanted.length) return [];
  // With every commit marked as an edge, git walks no history beyond them.
  const edges = [...commits, ...shared].map((id) => `--shallow ${id}`);
  const unwanted = [...shared, ...shared.slice(0, 1).map((id) => `${id}^{tree}`)].map((name) => `^${name}`);
  // Git writes a pack into the object folder first, so it is given one of its own.
  await Promise.all(["info", "pack"].map((name) => mkdir(join(scratch, name), { recursive: true })));
  await writeFile(join(scratch, "info/alternates"), join(repo.commonDir, "objects"));
  const options = ["--revs", "--no-sparse", "--delta-base-offset", "--window=0", "--missing=allow-any"];
  const args = ["-c", "core.fsync=none", "pack-objects", "-q", ...options, `--compression=${gzip ? 1 : 0}`];
  await git(repo.top, [...args, join(scratch, "pack/pack")], {
    stdin: `${[...edges, ...wanted, ...unwanted].join("\n")}\n`,
    env: { GIT_OBJECT_DIRECTORY: scratch },
  });
  // Git takes a pack into use when its index appears.
  const names = await readdir(join(scratch, "pack"));
  return [".pack", ".idx"].flatMap((end) =>
    names.filter((name) => name.endsWith(end)).map((name) => ({ name, file: join(scratch, "pack", name) })),
  );
}

/** The packs of one sync. Git makes them while files are scanned and sent, one repository at a time. */
export class Packs {
  readonly notes: string[] = [];
  readonly #begun = new Map<BytePath, Promise<Pack | undefined>>();
  #last: Promise<unknown> = Promise.resolve();
  #scratch: string | undefined;
  #isClosed = false;

  /** `undefined` if it failed, and `notes` then say why. */
  of(update: RepoUpdate, gzip: boolean) {
    const begun = this.#begun.get(update.path);
    if (begun) return begun;
    const name = String(this.#begun.size);
    const make = () => {
      if (this.#isClosed) return undefined;
      this.#scratch ??= mkdtempSync(join(tmpdir(), "parallelsandbox-"));
      return packFor(update, join(this.#scratch, name), gzip);
    };
    const fail = (error: unknown) => void this.notes.push(notSent(update.repo, error));
    const pack = this.#last.then(make).catch(fail);
    this.#last = pack;
    this.#begun.set(update.path, pack);
    return pack;
  }

  close(): void {
    this.#isClosed = true;
    this.#last.then(async () => this.#scratch && rm(this.#scratch, { recursive: true, force: true })).catch(() => {});
  }
}
