import { endWriters } from "../../boxd/protocol/commands.ts";
import type { Conversations } from "../conversations/index.ts";
import type { Driver } from "../drivers/driver.ts";
import type { Box, Call, Handlers, OpenBox } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { Extensions } from "../platform/extensions.ts";
import { inBackground, iso } from "../platform/time.ts";
import { diskWork } from "./disks.ts";
import type { BoxExtension } from "./extension.ts";
import { Host } from "./host.ts";
import type { Parts } from "./parts.ts";
import { Pool } from "./pool.ts";
import { mourn, takeOver } from "./reconcile.ts";
import { hasEnded, KEEP_AFTER_STOP_MS, toolchainSet } from "./rules.ts";
import { SharedLifecycle } from "./shared-lifecycle.ts";
import { startHandler } from "./start.ts";
import { createBoxStore } from "./store.ts";
import { keepUp } from "./upkeep.ts";
import { viewHandlers, viewsOf } from "./views.ts";

export type { Inheritance } from "./extension.ts";
export { BOX_PREFIX } from "./pool.ts";
export { endedError, hasEnded, toolchainSet } from "./rules.ts";
export { boxMigrations } from "./tables.ts";
export { stopAllBoxes } from "./upkeep.ts";

interface Dependencies {
  driver: Driver;
  accounts: { operatorAccountId: string };
  conversations: Conversations;
  progress(line: string): void;
}

export function createBoxes(context: Context, { driver, accounts, conversations, progress }: Dependencies) {
  const extensions = new Extensions<BoxExtension>();
  const store = createBoxStore(context.db, (box) => extensions.ask((extension) => extension.moved?.(box)));
  const host: Host = new Host(driver, context.settings, accounts.operatorAccountId, {
    progress,
    ended: (id, reason) => mourn(parts, id, reason),
    async diskFull(id, reason) {
      await lifecycle.linkIfAwake(id)?.call(endWriters, { reason }, { signal: AbortSignal.timeout(5000) });
    },
  });
  const lifecycle = new SharedLifecycle(context, host, store, extensions);
  const pool = new Pool(
    host,
    store,
    context.replicas,
    context.settings.pool,
    toolchainSet(context.settings.toolchains),
  );
  const parts: Parts = { ...context, store, host, pool, lifecycle, conversations, extensions, heirs: [] };

  const handlers: Handlers<"sandbox_start" | "sandbox_list" | "sandbox_status" | "sandbox_stop"> = {
    ...viewHandlers(parts),
    sandbox_start: startHandler(parts),
    async sandbox_stop({ id, purge }, { box }) {
      const ask = (open: OpenBox) => extensions.gather((extension) => extension.stopping?.(open));
      const lastWords = hasEnded(box) ? {} : await lifecycle.lastLook(box, ask);
      const { status, keptUntil } = await lifecycle.stop(id, purge ? 0 : KEEP_AFTER_STOP_MS);
      const afterwords = await extensions.gather((extension) => extension.stopped?.(box));
      return { id, status, keptUntil: keptUntil ? iso(keptUntil) : null, ...lastWords, ...afterwords };
    },
  };

  return {
    handlers,
    find: store.find,
    async addStep(...step: Parameters<typeof store.addStep>): Promise<void> {
      await store.addStep(...step);
      await extensions.ask((extension) => extension.stepped?.(step[0]));
    },
    lastSteps: store.lastSteps,
    lastStepOfEach: store.lastStepOfEach,
    viewsOf: (boxes: Box[], call: Call) => viewsOf(parts, boxes, call),
    glance: (id: string) => lifecycle.glance(id),
    extend: extensions.add,
    onInherit: (heir: Parts["heirs"][number]): void => void parts.heirs.push(heir),
    /** By id alone, for traffic that has been authorized some other way. */
    get: store.get,
    byRequest: store.byRequest,
    withDisks: store.withDisks,
    withDisksIn: store.withDisksIn,
    countLive: store.countLive,
    ...diskWork(parts),
    diskBytes: (id: string) => driver.diskBytes(id),
    suspend: (id: string, reason: string) => lifecycle.suspend(id, reason),
    dropDisk: (id: string, reason: string) => lifecycle.dropDisk(id, reason),
    linkIfAwake: (id: string) => lifecycle.linkIfAwake(id),

    /** Runs `work` on the box, awake. It counts as use, and gives the box to `conversationId` if there is one. */
    use<T>(box: Box, work: (box: OpenBox) => Promise<T>, conversationId?: string | null): Promise<T> {
      return lifecycle.use(box, async (open) => {
        if (conversationId !== undefined && conversationId !== box.conversationId) {
          await store.update(box.id, { conversationId });
        }
        // Just after the answer has left, and before the next request is read.
        const markUsed = () => inBackground("Marking a box as used", store.markUsed(box.id));
        return work(open).finally(() => setImmediate(markUsed));
      });
    },

    /** Counts as use and gives the box to the conversation, without waking it. */
    touch: ({ id }: Box, conversationId: string | null) => store.update(id, { lastUsedAt: Date.now(), conversationId }),

    /** Why no box can start yet, if that is so. */
    obstacle: () => host.failure ?? host.progress,

    /** Takes over what an earlier run left. Call it once every extension is in place. */
    async open(): Promise<void> {
      await takeOver(parts);
      keepUp(parts);
    },

    async prepare(): Promise<void> {
      await host.prepare();
      await pool.fill();
    },

    /** Boxes keep running. */
    async close(): Promise<void> {
      lifecycle.close();
      await pool.close();
      await driver.close();
    },
  };
}

export type Boxes = ReturnType<typeof createBoxes>;
