import * as boxd from "../../boxd/protocol/builds.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { OpenBox } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { log } from "../platform/log.ts";
import { keyOf } from "./key.ts";
import type { ReadyCopies } from "./ready.ts";
import type { BuildStore, Found } from "./store.ts";

/** Inputs that never hold still, or a pack that is lost each time, must not keep a build from running. */
const MAX_ROUNDS = 3;

/** Leads one build from its survey to its end. `signal` is aborted once its command has ended, or its box. */
export async function lead(
  { topics, replicas }: Context,
  { store, ready }: { store: BuildStore; ready: ReadyCopies },
  box: OpenBox,
  spec: boxd.BuildSpec,
  signal: AbortSignal,
): Promise<void> {
  const { link, accountId } = box;
  const named = { execId: spec.execId };
  let takesCopy = false;

  async function restore(found: Found): Promise<boolean> {
    if ((await link.call(boxd.adoptOutputs, named, { signal })).isAdopted) return true;
    const copy = takesCopy && (await ready.bring(found, box.id, signal));
    return (copy && (await link.call(boxd.revealCopy, { ...named, copy }, { signal })).isWhole) || unpack(found);
  }

  async function unpack({ id }: Found): Promise<boolean> {
    async function* body() {
      try {
        yield* await store.open(id);
      } catch (err) {
        // The box then finds the pack short.
        if (!signal.aborted) log.warn({ err }, "A kept build could not be read");
      }
    }
    const { isWhole } = await link.call(boxd.restoreBuild, named, { body: body(), signal });
    if (!isWhole && !signal.aborted) await store.drop(id);
    return isWhole;
  }

  async function runAndKeep(key: string): Promise<boolean> {
    if (!(await link.call(boxd.runBuild, named, { signal })).isKeepable) return false;
    const kept = await store.keep(accountId, key, (await link.open(boxd.packBuild, named, { signal })).bytes);
    if (takesCopy) ready.prepare(kept);
    return true;
  }

  /** Waits for an equal build, or is the one that others wait for. Gives nothing if another has kept the output. */
  async function runOnce(key: string): Promise<boolean | undefined> {
    const name = `builds ${key}`;
    let isWaiting = true;
    let giveUp = () => {};
    const givenUp = new Promise<"alone">((resolve) => {
      giveUp = () => {
        if (isWaiting) resolve("alone");
        isWaiting = false;
      };
    });
    const unsubscribe = topics.subscribe(name, giveUp);
    signal.addEventListener("abort", giveUp);
    const inTurn = replicas.lock(name, async () => {
      if (!isWaiting) return undefined;
      isWaiting = false;
      if (await store.find(accountId, key)) return undefined;
      let isKept = false;
      try {
        isKept = await runAndKeep(key);
        return isKept;
      } finally {
        // The others would fare the same, so they need not take turns. After a box's death, the next one takes over.
        if (!isKept && !signal.aborted && link.isOpen) topics.notify(name);
      }
    });
    const result = await Promise.race([inTurn, givenUp]).finally(unsubscribe);
    return result === "alone" ? runAndKeep(key) : result;
  }

  async function obtain(): Promise<boolean> {
    for (let round = 1; ; round++) {
      const { digest, isInWork } = await link.call(boxd.surveyBuild, named, { signal });
      takesCopy = isInWork;
      const key = keyOf(box, spec, digest);
      const found = await store.find(accountId, key);
      if (found && (await restore(found))) return true;
      const isKept = await (round < MAX_ROUNDS ? runOnce(key) : runAndKeep(key));
      if (isKept !== undefined) return isKept;
    }
  }

  const ending = await obtain().then(
    (cached) => ({ cached }),
    (err) => {
      if (err instanceof SandboxError) return { cached: false, whyNot: err.message };
      if (!signal.aborted) log.warn({ err, box: box.id }, "A build was not kept");
      return { cached: false, whyNot: "it could not be stored. The service's log has the details" };
    },
  );
  // A build that has been stopped, or whose box has gone, has nothing left to end.
  await link.call(boxd.endBuild, { ...named, ...ending }, { signal }).catch(() => {});
}
