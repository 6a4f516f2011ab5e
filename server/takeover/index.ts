// An agent hands a box's screen to a person, who hands it back.
import { Router } from "express";
import type { Card } from "../../tools/app.ts";
import { SandboxError } from "../../tools/errors.ts";
import { hasEnded } from "../boxes/index.ts";
import type { Box } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { Extensions } from "../platform/extensions.ts";
import { log } from "../platform/log.ts";
import { iso } from "../platform/time.ts";
import { askingHandler } from "./asking.ts";
import { coverUntil, holdingHandlers } from "./holding.ts";
import type { Dependencies } from "./parts.ts";
import { createTakeoverStore, isOpen, LINK_MS, pageOf, takeoverTopic } from "./store.ts";
import type { Takeover } from "./tables.ts";

export { pageOf as pageOfTakeover } from "./store.ts";
export { type Takeover, takeoverMigrations } from "./tables.ts";

const EXPIRY_CHECK_MS = 5000;

const cardOf = (takeover: Takeover): Card => ({
  id: takeover.id,
  kind: "takeover",
  isWaiting: isOpen(takeover),
  title: takeover.ask,
  href: pageOf(takeover),
  boxId: takeover.boxId,
  at: iso(takeover.createdAt),
});

export function createTakeovers(context: Context, dependencies: Dependencies) {
  const { topics, replicas, stopping } = context;
  const { app, boxes } = dependencies;
  const extensions = new Extensions<{ opened(takeover: Takeover): Promise<void> }>();
  const store = createTakeoverStore(context, (takeover) => extensions.ask(({ opened }) => opened(takeover)));
  const parts = { ...context, ...dependencies, store };

  /** The member who holds the box's screen. */
  async function holderOf(box: Box): Promise<string | undefined> {
    const takeover = await store.recentOn(box);
    return (takeover?.status === "held" && takeover.holderId) || undefined;
  }

  async function refuseIfHeld(box: Box): Promise<void> {
    if (!(await holderOf(box))) return;
    const hint = "Wait for it with sandbox_takeover, then call again.";
    throw new SandboxError("conflict", "A person holds the screen, and no picture is taken meanwhile.", hint);
  }

  async function waitIfHeld(box: Box): Promise<void> {
    const isFree = async () => !(await holderOf(box)) || undefined;
    await topics.until(takeoverTopic(box.id), isFree, { deadline: Date.now() + 2 * LINK_MS, signal: stopping });
    await refuseIfHeld(box);
  }

  replicas.repeat("Ending overdue takeovers", EXPIRY_CHECK_MS, store.expireOverdue);

  boxes.extend({
    async connected(box) {
      const takeover = await store.recentOn(box);
      if (!takeover?.holderId) return;
      if (takeover.status === "held") await coverUntil(box, takeover.expiresAt);
      else await coverUntil(box, 0).catch((err) => log.warn({ err, box: box.id }, "A screen was not uncovered"));
    },
    moved: async (box) => (hasEnded(box) ? store.expireOn(box.id) : undefined),
    // Not a stored status, so that a box for which nobody comes freezes like any other.
    async describe(_, { caller }) {
      const asked = new Set((await store.openIn(caller.accountId)).map(({ boxId }) => boxId));
      return ({ id, status }) => (status === "ready" && asked.has(id) ? { status: "takeover" } : {});
    },
    isAwaited: async ({ id, accountId }) => (await store.openIn(accountId)).some(({ boxId }) => boxId === id),
  });

  app.extend({
    cards: async ({ caller }) => (await store.forInbox(caller.accountId)).map(cardOf),
    timeline: async ({ id }, limit) =>
      (await store.ofBox(id, limit))
        .map(cardOf)
        .map(({ at, kind, title, href }) => ({ at, kind, summary: title, href })),
  });

  return {
    handlers: { sandbox_takeover: askingHandler(parts), ...holdingHandlers(parts) },
    router: Router().get("/takeover/:id", app.memberPage),
    holderOf,
    refuseIfHeld,
    waitIfHeld,
    openIn: store.openIn,
    extend: extensions.add,
  };
}

export type Takeovers = ReturnType<typeof createTakeovers>;
