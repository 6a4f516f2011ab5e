import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import * as boxd from "../../boxd/protocol/builds.ts";
import { newRetryKey } from "../../tools/retries.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Commands } from "../commands/index.ts";
import type { Driver } from "../drivers/driver.ts";
import type { Handlers, OpenBox } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { inBackground } from "../platform/time.ts";
import { lead } from "./leading.ts";
import { createReadyCopies } from "./ready.ts";
import { createBuildStore } from "./store.ts";

export { buildMigrations } from "./tables.ts";

/** What the box gets beyond a build's own timeout, before the equal builds of other boxes stop waiting for it. */
const GRACE_MS = 10_000;

interface Dependencies {
  boxes: Boxes;
  commands: Commands;
  driver: Driver;
}

export function createBuilds(context: Context, { boxes, commands, driver }: Dependencies) {
  const store = createBuildStore(context);
  const cache = { store, ready: createReadyCopies(context, store, boxes, driver) };

  /** The build goes on when its caller has gone. */
  async function begin(box: OpenBox, spec: boxd.BuildSpec): Promise<void> {
    const over = new AbortController();
    const { reply, bytes } = await box.link.open(boxd.beginBuild, spec, { signal: over.signal });
    const end = () => over.abort();
    const timer = setTimeout(end, spec.timeoutSec * 1000 + GRACE_MS).unref();
    void finished(Readable.from(bytes).resume())
      .then(end, end)
      .then(() => clearTimeout(timer));
    if (!reply.isNew) return;
    const leading = boxes.use(box, () => lead(context, cache, box, spec, over.signal));
    inBackground("Leading a build", leading.catch(end));
  }

  const handlers: Handlers<"sandbox_build"> = {
    async sandbox_build({ id, execId = newRetryKey(), ...step }, call) {
      const { box } = call;
      await begin(box, { ...step, execId, env: { ...(await commands.envOf(box)), ...step.env } });
      // The command is known by now, so this only waits for it.
      const { cmd, dir: cwd, env, timeoutSec } = step;
      const waiting = { id, execId, cmd, cwd, env, timeoutSec, background: false, strict: false };
      const { ready, ...result } = await commands.handlers.sandbox_exec(waiting, call);
      if (result.stillRunning) return { ...result, reused: false, cached: false };
      const { hints, ...outcome } = await boxes.use(box, ({ link }) => link.call(boxd.buildOutcome, { execId }));
      if (result.timedOut) return { ...result, ...outcome, hint: "It ran out of time. Raise timeoutSec." };
      return { ...result, ...outcome, hint: hints.join(" ") || result.hint };
    },
  };

  return { handlers };
}
