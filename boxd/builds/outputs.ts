// Puts outputs in place, and what was there out of the way. Each move is one rename within one filesystem.
import { hash, randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type BytePath, isWithin, nameOf, onDisk, parentOf, toText } from "../../sync/paths.ts";
import { codeOf, statOf } from "../../sync/stamps.ts";
import { WORK } from "../../tools/box-path.ts";
import { SandboxError } from "../../tools/errors.ts";
import { run } from "../processes/run.ts";
import { LANDING_PREFIX } from "../protocol/build-variables.ts";
import { ROOTS } from "./places.ts";
import { inodesOf, type Laid } from "./untouched.ts";

const exists = (path: BytePath) => !!statOf(onDisk(path));
/** What an earlier life of the box left half made has another one in its name. */
const LIFE = randomUUID();

/** File times move in ticks of at most this. */
const TICK_MS = 10;
const laid = new Map<string, Laid & { by: string }>();

function ownPlace(out: BytePath, kind: "replaced" | "passing", name: string): BytePath {
  const own = `${ROOTS.find((root) => isWithin(root, out))}/.sbx/builds`;
  mkdirSync(`${own}/${kind}`, { recursive: true });
  writeFileSync(`${own}/.gitignore`, "*\n");
  return `${own}/${kind}/${name}`;
}

const passingPlace = (out: BytePath) => ownPlace(out, "passing", `${LIFE}-${randomUUID()}`);
/** The last one is kept, in case `out` named something that no step makes again. */
const formerOf = (out: BytePath) => ownPlace(out, "replaced", `${hash("sha1", out).slice(0, 8)}-${nameOf(out)}`);

async function move(from: BytePath, to: BytePath): Promise<void> {
  mkdirSync(onDisk(parentOf(to)), { recursive: true });
  try {
    renameSync(onDisk(from), onDisk(to));
  } catch (error) {
    // An overlay may refuse to rename a folder of a lower layer.
    if (codeOf(error) !== "EXDEV") throw error;
    const { exitCode, stderr } = await run(["mv", "-T", toText(from), toText(to)]);
    if (exitCode) throw new Error(stderr);
  }
}

/** A step's outputs, in the order of its pack. */
export class Outputs {
  /** Where each is unpacked, out of sight. */
  stages: BytePath[] = [];
  #aside: BytePath[] = [];
  readonly #waste: BytePath[] = [];

  constructor(public paths: BytePath[]) {}

  /** Sources would be lost with the folder that holds them. */
  async refuseSources(): Promise<void> {
    for (const path of this.paths.filter(exists).map(toText)) {
      const listing = ["git", "--literal-pathspecs", "-c", "safe.directory=*", "ls-files", "-z", "--", nameOf(path)];
      const tracked = (await run(listing, { cwd: parentOf(path) })).stdout.toString().split("\0");
      const source = tracked.find((name) => name && !/\/\.(gitkeep|keep|gitignore)$/.test(name));
      if (!source) continue;
      const hint = "Nothing ran. Name only what the step makes, or run it with sandbox_exec.";
      throw new SandboxError("invalid_argument", `out: ${path} would be replaced, but git tracks ${source}.`, hint);
    }
  }

  get areInWork(): boolean {
    return this.paths.every((path) => isWithin(WORK, path));
  }

  /** Says whether that ready copy has arrived. */
  stageCopy(name: string): boolean {
    if (!exists(`${WORK}/${LANDING_PREFIX}${name}`)) return false;
    const place = this.#takeIn(LANDING_PREFIX + name);
    this.stages = this.paths.map((_, index) => `${place}/${index}`);
    return true;
  }

  #takeIn(landing: string): BytePath {
    const place = passingPlace(WORK);
    renameSync(`${WORK}/${landing}`, place);
    this.#waste.push(place);
    return place;
  }

  newStages(): BytePath[] {
    this.#waste.push(...this.stages);
    this.stages = this.paths.map(passingPlace);
    return this.stages;
  }

  /** Says whether there was anything. Leftovers of another run must not pass for this one's work. */
  async setAside(): Promise<boolean> {
    for (const path of this.paths.filter(exists)) {
      const former = formerOf(path);
      if (exists(former)) {
        const waste = passingPlace(path);
        this.#waste.push(waste);
        await move(former, waste);
      }
      await move(path, former);
      this.#aside.push(path);
    }
    return this.#aside.length > 0;
  }

  async reveal(): Promise<void> {
    await this.setAside();
    for (const [index, path] of this.paths.entries()) {
      const stage = this.stages[index];
      if (stage && exists(stage)) await move(stage, path);
    }
    this.#aside = [];
  }

  /** Notes that the outputs have been this step's since `until`. */
  async noteLaid(by: string, until: number): Promise<void> {
    laid.set(this.paths.join("\0"), { by, until, inodes: inodesOf(this.paths) });
    // A write within the same tick would leave no trace, so the caller hears only once it has passed.
    const rest = until + TICK_MS - Date.now();
    if (rest > 0) await sleep(rest);
  }

  laidBy(by: string): Laid | undefined {
    const last = laid.get(this.paths.join("\0"));
    return last?.by === by ? last : undefined;
  }

  /** Only where the step has left nothing. */
  async putBack(): Promise<void> {
    for (const path of this.#aside.splice(0)) if (!exists(path)) await move(formerOf(path), path);
  }

  clearAway(): void {
    // A build that ended just as its copy arrived.
    for (const name of readdirSync(WORK)) if (name.startsWith(LANDING_PREFIX)) this.#takeIn(name);
    const script = `rm -rf "$@"; find ${ROOTS.map((root) => `${root}/.sbx/builds/passing`).join(" ")} -mindepth 1 -maxdepth 1 ! -name '${LIFE}-*' -exec rm -rf {} +`;
    run(["nice", "sh", "-c", script, "sh", ...this.#waste, ...this.stages.filter(exists)]).catch(console.error);
  }
}
