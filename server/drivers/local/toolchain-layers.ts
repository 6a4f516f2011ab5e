import { existsSync, readlinkSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import pLimit from "p-limit";
import { SandboxError } from "../../../tools/errors.ts";
import { installScript, showNames, toolchainSet, unobtainable } from "../../image/index.ts";
import { diskSpace } from "./capacity.ts";
import { failureOfDeriving } from "./derived-layer.ts";
import { ENGINE_MARK, requireEngineHost } from "./engine.ts";
import { namesIn, readText, shortHash, unlessGone } from "./files.ts";
import type { Report } from "./layer.ts";
import { outputOf, ownerShell } from "./shell.ts";

const BUILD_MS = 30 * 60_000;
const BUILD_BYTES = 3 * 2 ** 30;
const UNUSED_LAYERS_KEPT = 16;
/** A layer that was just asked for may be about to get its first box. */
const FRESH_MS = 60 * 60_000;

/** The cache serves all data folders of a user. Each that has used a layer leaves its path there. */
function isInUse(layer: string): boolean {
  const below = (dir: string) => (existsSync(`${dir}/.`) ? namesIn(dir).map((name) => join(dir, name)) : []);
  const users = namesIn(layer).flatMap((name) => (name.startsWith("user-") ? readText(join(layer, name)) : []));
  const disks = users.flatMap(below).flatMap(below);
  return disks.some((disk) => existsSync(join(disk, "layer")) && readlinkSync(join(disk, "layer")) === layer);
}

/** Deletes layers that no disk lies on, least recently used first, while there are too many or the disk is short. */
export async function makeRoom(layers: string): Promise<void> {
  const unused = namesIn(layers)
    .filter((name) => /^toolchains-\w+$/.test(name))
    .map((name) => join(layers, name))
    .map((layer) => ({ layer, usedAt: unlessGone(() => statSync(layer).mtimeMs) ?? Date.now() }))
    .filter(({ layer, usedAt }) => Date.now() - usedAt > FRESH_MS && !isInUse(layer))
    .sort((a, b) => a.usedAt - b.usedAt);
  const isShort = () => diskSpace(layers).room < BUILD_BYTES;
  for (const [index, { layer, usedAt }] of unused.entries()) {
    if (unused.length - index <= UNUSED_LAYERS_KEPT && !isShort()) return;
    if (unlessGone(() => statSync(layer).mtimeMs) !== usedAt) continue;
    await outputOf(ownerShell('rm -rf "$1.old"; mv "$1" "$1.old" || :; rm -rf "$1.old"', [layer]));
  }
  if (isShort())
    throw new SandboxError("machine_full", "Installing toolchains needs 3 GiB of free disk.", "Free some space.");
}

/** One cached layer for each set of toolchains, since separate layers would hide each other's package database. */
export class ToolchainLayers {
  readonly #building = new Map<string, Promise<void>>();
  readonly #turns = pLimit(2);

  constructor(
    private readonly base: string,
    private readonly runtime: string,
    /** Where this driver keeps its disks, each two folders down. */
    private readonly disksDir: string,
    private readonly closing: AbortSignal,
  ) {}

  layerFor(names: string[]): string {
    if (names.length === 0) return this.base;
    const hash = shortHash(basename(this.base), installScript(toolchainSet(names)));
    return join(dirname(this.base), `toolchains-${hash}`);
  }

  /** After a failure, the next call tries again. */
  async prepare(names: string[], report: Report): Promise<void> {
    if (names.length === 0) return;
    if (toolchainSet(names).engine) requireEngineHost();
    const layer = this.layerFor(names);
    if (!existsSync(layer)) {
      const build = () => this.#turns(() => this.#build(layer, names, report));
      const building = this.#building.get(layer) ?? build().finally(() => this.#building.delete(layer));
      this.#building.set(layer, building);
      await building;
    }
    const user = join(layer, `user-${shortHash(this.disksDir)}`);
    if (!existsSync(user)) writeFileSync(user, this.disksDir);
    utimesSync(layer, new Date(), new Date());
  }

  async #build(layer: string, names: string[], report: Report): Promise<void> {
    await makeRoom(dirname(layer));
    const set = toolchainSet(names);
    const marks = set.engine ? [ENGINE_MARK] : [];
    const derivation = { from: this.base, script: installScript(set), runtime: this.runtime, marks };
    const onStep = (step: string) => report(`Preparing the toolchains ${showNames(names)}, once: ${step}`);
    const late = AbortSignal.timeout(BUILD_MS);
    const said = await failureOfDeriving(layer, derivation, onStep, AbortSignal.any([this.closing, late])).catch(
      (error) => (late.aborted ? ["It took more than 30 minutes."] : Promise.reject(error)),
    );
    if (said) throw unobtainable(names, said.join("\n"));
  }
}
