import type { RepoOnBox } from "../../sync/messages.ts";
import { type BytePath, listed } from "../../sync/paths.ts";
import { FOLDER } from "../../sync/stamps.ts";
import type { OutputOf } from "../../tools/index.ts";
import { type BoxEnd, type Held, persistently } from "./box-end.ts";
import { Delivery } from "./delivery.ts";
import { notSent, Packs, type RepoUpdate } from "./git-pack.ts";
import { type Plan, plan } from "./plan.ts";
import type { Repo } from "./repo.ts";
import type { Snapshot, Source } from "./source.ts";

export type Report = Omit<OutputOf<"sandbox_sync">, "dest" | "watching"> & { notes: string[] };

const NOTHING_SENT = { sentFiles: 0, uploadedBytes: 0, deleted: 0, changedOnBox: [], notes: [] };

const attempting = <T>(attempt: (packs: Packs) => Promise<T>): Promise<T> =>
  persistently(() => {
    const packs = new Packs();
    return attempt(packs).finally(() => packs.close());
  });

/** The adapter's end of one place in one box. It remembers what the box holds, and so sends only the difference. */
export class Mirror {
  #held: Held | undefined;
  /** The source whose `changed` counts from `#held`. */
  #comparedWith: Source | undefined;
  #repos: RepoOnBox[] = [];

  constructor(private readonly box: BoxEnd) {}

  /** Makes the box equal to the source, undoing the box's own changes to synced files. */
  sync(source: Source, prune: boolean, dryRun: boolean): Promise<Report> {
    return attempting(async (packs) => {
      const looking = this.#look();
      const packEarly = async (path: BytePath, repo: Repo) => {
        await looking;
        for (const update of await this.#repoUpdates(new Map([[path, repo]]), [], true))
          packs.of(update, this.box.gzip);
      };
      const onRepo = (path: BytePath, repo: Repo) => dryRun || packEarly(path, repo).catch(() => {});
      // Both must have ended before another attempt begins.
      const [scanned] = await Promise.allSettled([source.scan(true, onRepo), looking]);
      const drifted = await looking;
      if (scanned.status === "rejected") throw scanned.reason;
      const snapshot = scanned.value;
      const notes = [...snapshot.notes];
      const steps = await this.#plan(source, snapshot, drifted, prune);
      const updates = await this.#repoUpdates(snapshot.repos, notes, true);
      if (prune && steps.spared.length)
        notes.push("localPath has no files to send, so nothing was deleted from the box.");
      const done = dryRun ? this.#foresee(steps, drifted) : await this.#send(snapshot, steps, updates, packs);
      const { unreadable = [], ...result } = done;
      if (unreadable.length) notes.push(`These could not be read: ${listed(unreadable).join(", ")}`);
      const skipped = listed([...snapshot.skipped(), ...unreadable]);
      return {
        ok: !unreadable.length,
        files: countFiles(snapshot),
        ...result,
        skipped,
        notes: [...notes, ...done.notes],
      };
    });
  }

  /** Sends what changed here since the last time. If nothing did, the box is not disturbed. */
  flow(source: Source, prune: boolean): Promise<Sent> {
    return attempting(async (packs) => {
      const snapshot = await source.scan(false);
      // What the box has of a repository is asked afresh, before objects are left out for it.
      if (!this.#held || (await this.#repoUpdates(snapshot.repos, [], false)).length) await this.#look();
      const steps = await this.#plan(source, snapshot, new Set(), prune);
      return this.#send(snapshot, steps, await this.#repoUpdates(snapshot.repos, [], false), packs);
    });
  }

  async #look(): Promise<Set<BytePath>> {
    const { held, repos, drifted } = await this.box.look(this.#held);
    if (held !== this.#held) this.#comparedWith = undefined;
    [this.#held, this.#repos] = [held, repos];
    return drifted;
  }

  #plan(source: Source, snapshot: Snapshot, drifted: Set<BytePath>, prune: boolean): Promise<Plan> {
    const { entries } = this.#held as Held;
    if (this.#comparedWith !== source) {
      for (const paths of [snapshot.items.keys(), entries.keys()]) for (const path of paths) snapshot.changed.add(path);
    }
    this.#comparedWith = source;
    // An empty source is more likely a wrong path, or a disk that is not mounted, than a wish to delete everything.
    return plan(snapshot, entries, drifted, prune && hasFiles(snapshot));
  }

  async #repoUpdates(repos: Snapshot["repos"], notes: string[], undoesMoves: boolean): Promise<RepoUpdate[]> {
    const updates: RepoUpdate[] = [];
    for (const [path, repo] of repos) {
      const onBox = this.#repos.find((each) => each.path === path);
      const named = await repo.state.catch((error) => void notes.push(notSent(repo, error)));
      if (!named || (named.stateId === onBox?.stateId && !(undoesMoves && onBox.hasMoved))) continue;
      updates.push({ ...named, path, repo, held: onBox?.commits ?? [] });
    }
    return updates;
  }

  #foresee({ send, remove }: Plan, drifted: Set<BytePath>): Sent {
    const files = send.filter(({ isFolder }) => !isFolder);
    const paths = files.map(({ path }) => path);
    const gone = remove.filter((path) => this.#held?.entries.get(path)?.mode !== FOLDER);
    return {
      ...NOTHING_SENT,
      sentFiles: files.length,
      deleted: gone.length,
      changedOnBox: listed([...paths, ...gone].filter((path) => drifted.has(path))),
      wouldSend: listed(paths),
      wouldDelete: listed(gone),
    };
  }

  async #send({ changed }: Snapshot, steps: Plan, updates: RepoUpdate[], packs: Packs): Promise<Sent> {
    const held = this.#held as Held;
    const delivery = new Delivery(steps, updates, (update) => packs.of(update, this.box.gzip));
    let result: Sent = NOTHING_SENT;
    if (steps.send.length || steps.remove.length || updates.length) {
      // If this fails, only the box knows how far it got.
      this.#held = undefined;
      const { generation, ...reply } = await this.box.apply(held.generation, () => delivery.frames(), delivery.isLarge);
      for (const path of steps.remove) held.entries.delete(path);
      for (const [path, entry] of delivery.sent) held.entries.set(path, entry);
      const given = updates.map(({ path, stateId }) => ({ path, stateId, commits: [], hasMoved: false }));
      this.#repos = [...given, ...this.#repos.filter(({ path }) => !given.some((each) => each.path === path))];
      this.#held = { generation, entries: held.entries };
      result = { ...reply, notes: [...packs.notes, ...reply.notes], unreadable: delivery.unreadable };
    }
    changed.clear();
    for (const { path } of steps.send) if (!delivery.sent.has(path)) changed.add(path);
    for (const path of steps.spared) changed.add(path);
    return result;
  }
}

export type Sent = Omit<Report, "ok" | "files" | "skipped"> & { unreadable?: BytePath[] };

function hasFiles({ items }: Snapshot): boolean {
  for (const { isFolder } of items.values()) if (!isFolder) return true;
  return false;
}

function countFiles({ items }: Snapshot): number {
  let count = 0;
  for (const { isFolder } of items.values()) if (!isFolder) count++;
  return count;
}
