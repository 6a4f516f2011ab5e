// Finding files by glob. All paths and globs here are absolute byte paths.
import { type Dirent, readdirSync, readFileSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import picomatch from "picomatch";
import { type BytePath, isWithin, onDisk, parentOf } from "../../../sync/paths.ts";
import { isGone, statOf } from "../../../sync/stamps.ts";
import { SandboxError } from "../../../tools/errors.ts";

const MAX_ENTRIES = 1_000_000;
const MAX_MANIFEST_BYTES = 64 * 2 ** 20;
/** A link to a folder elsewhere leads to the system, which is judged as a whole. */
const FOLLOWED = /^\/(work|root|home|tmp|srv|opt)\//;
/** Each one multiplies the time that a name can take to match. */
const TOO_MANY_STARS = /([*+][^*+/,]+[*+]*){5}[*+]/;

function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}

export const realPathOf = (path: BytePath) => unlessGone(() => realpathSync.native(onDisk(path), "latin1"));

export const entriesIn = (folder: BytePath): Dirent[] =>
  unlessGone(() => readdirSync(onDisk(folder), { encoding: "latin1", withFileTypes: true })) ?? [];

/** Empty for what is no file. Its names come out as byte paths. */
export function textOf(path: BytePath): string {
  const real = realPathOf(path);
  const stats = real ? statOf(onDisk(real)) : undefined;
  if (!stats?.isFile() || stats.size > MAX_MANIFEST_BYTES) return "";
  return readFileSync(onDisk(path), "latin1")
    .replace(/^\xef\xbb\xbf/, "")
    .replace(/\r\n?/g, "\n");
}

export interface Pattern {
  /** The folder or file that holds every match. */
  base: BytePath;
  /** How many levels below it a match can begin. */
  depth: number;
  matches(path: BytePath): boolean;
}

/** A folder that matches brings all that it holds. */
export function patternOf(dir: BytePath, glob: string): Pattern {
  const names = glob.split("/");
  const literal = resolve(dir, glob);
  const wild = names.findIndex((name) => /[*?[\]{}()]/.test(name));
  if (wild < 0) return { base: literal, depth: 0, matches: (path) => isWithin(literal, path) };
  const base = resolve(
    dir,
    `${names.slice(0, wild).join("/") || "."}/`.replace(/^\.\/$/, glob.startsWith("/") ? "/" : "."),
  );
  const rest = names.slice(wild).filter(Boolean).join("/");
  if (TOO_MANY_STARS.test(rest))
    throw new SandboxError("invalid_argument", `${glob} has over five * or + in one name.`);
  const isMatch = picomatch([rest, `${rest}/**`], { dot: true, flags: "s" });
  return {
    base,
    depth: rest.includes("**") ? Number.POSITIVE_INFINITY : names.length - wild,
    // Routes are often named `[id]` or `(shop)`, so the glob counts as a plain name too.
    matches: (path) =>
      isWithin(literal, path) ||
      (path !== base && isWithin(base, path) && isMatch(path.slice(base.length).replace(/^\//, ""))),
  };
}

/** Gathers files, links and folders, and what the links lead to. */
export class Gathering {
  readonly paths = new Set<BytePath>();
  #visits = 0;

  constructor(private readonly isLeftOut: (path: BytePath) => boolean) {}

  /** Says whether anything matched. `isShunned` names folders that are not searched. */
  add({ base, depth, matches }: Pattern, isShunned?: (name: string) => boolean): boolean {
    let hasMatched = false;
    const search = (path: BytePath, kind: Kind, levels: number) => {
      if (this.isLeftOut(path)) return;
      if (matches(path)) {
        hasMatched = true;
        this.#take(path, kind);
      } else if (levels > 0 && (kind.isDirectory() || (kind.isSymbolicLink() && this.#leadsOn(path)))) {
        for (const entry of this.#list(path)) {
          if (!isShunned?.(entry.name)) search(`${path}/${entry.name}`, entry, levels - 1);
        }
      }
    };
    const stats = statOf(onDisk(base));
    if (stats) search(base, stats, depth);
    return hasMatched;
  }

  /** Whether a link leads to a folder other than one above it. */
  #leadsOn(link: BytePath): boolean {
    const real = realPathOf(link);
    return !!real && FOLLOWED.test(real) && !isWithin(real, realPathOf(parentOf(link)) ?? "");
  }

  #list(folder: BytePath): Dirent[] {
    const entries = entriesIn(folder);
    this.#visits += entries.length;
    if (this.#visits > MAX_ENTRIES) throw new Error("it has more than 1,000,000 inputs. Name fewer in inputs");
    return entries;
  }

  #take(path: BytePath, kind: Kind): void {
    if (this.paths.has(path) || this.isLeftOut(path)) return;
    this.paths.add(path);
    if (kind.isDirectory()) for (const entry of this.#list(path)) this.#take(`${path}/${entry.name}`, entry);
    const real = kind.isSymbolicLink() ? realPathOf(path) : undefined;
    const stats = real ? statOf(onDisk(real)) : undefined;
    if (real && stats && (stats.isFile() ? !/^\/(proc|sys)\//.test(real) : FOLLOWED.test(real)))
      this.#take(real, stats);
  }
}

type Kind = Pick<Dirent, "isDirectory" | "isSymbolicLink">;
