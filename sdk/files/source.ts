import type { BytePath } from "../../sync/paths.ts";
import type { Item } from "../../sync/tree-types.ts";
import type { Repo } from "./repo.ts";

/** What a sync is to make the box hold. */
export interface Snapshot {
  items: ReadonlyMap<BytePath, Item>;
  /** Paths that may differ from what was last sent. The sync takes out those that it has dealt with. */
  changed: Set<BytePath>;
  repos: ReadonlyMap<BytePath, Repo>;
  skipped(): BytePath[];
  notes: string[];
}

export interface Source {
  /** `thorough` looks at every file, even where a watcher says that it need not. `onRepo` may hear of one early. */
  scan(thorough: boolean, onRepo?: (path: BytePath, repo: Repo) => void): Promise<Snapshot>;
  /** Calls `onChange` soon after each change. Without it, stops doing so. */
  watch?(onChange?: () => void): void;
  close(): void;
}
