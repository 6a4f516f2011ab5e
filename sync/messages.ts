// What the frames between adapter and boxd say.
import type { BytePath } from "./paths.ts";

/** The most files, folders and links in one sync or pull. */
export const MAX_ENTRIES = 1_000_000;

/** A sync holds its folder in the box, and must let go if its sender has vanished without a word. */
export const SILENCE_MS = 600_000;

/** What both ends remember of a synced file, folder or link. */
export interface Entry {
  mode: number;
  size: number;
  hash: string;
}

/** A part of a file, or all of a folder or link. A part at 0 starts its file afresh. */
export interface Piece {
  path: BytePath;
  mode: number;
  at: number;
  /** Set on the last part: of the whole content, or "" where nobody needs it. */
  hash?: string | undefined;
}

/** All that a box needs, besides objects, for git to say what it says on the caller's machine. */
export interface GitState {
  objectFormat: string;
  /** The full name of the current branch, unless HEAD is detached. */
  branch?: string | undefined;
  /** HEAD and the commits just before it, each with its parents. Empty before the first commit. */
  commits: string[][];
  tags: [ref: BytePath, object: string][];
  /** How the index differs from HEAD, as lines for `git update-index --index-info`. */
  staged: BytePath[];
  intentToAdd: BytePath[];
  skipWorktree: BytePath[];
  config: [name: string, value: string][];
  excludes: string;
}

/** What a box holds of a repository. */
export interface RepoOnBox {
  path: BytePath;
  /** Names the state that it was last given. */
  stateId: string;
  commits: string[];
  /** Whether the box has committed or switched branch since. */
  hasMoved: boolean;
}

/** The first frame of a look at a box. Lists of `LookRow` follow. */
export interface Look {
  generation: string;
  repos: RepoOnBox[];
}

/** A synced path that the box has changed or deleted, or a row of the manifest if the adapter lacks that generation. */
export type LookRow = BytePath | [path: BytePath, mode: number, size: number, hash: string];

/** A frame of a sync. Removals come first, children before their folder. */
export type Change =
  Piece | { remove: BytePath } | { pack: Piece } | { repo: BytePath; stateId: string; state: GitState };
