import type { BoxView } from "../../tools/boxes.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { InputOf } from "../../tools/index.ts";
import { impliedToolchains } from "../../tools/toolchains.ts";
import { within } from "../../tools/waits.ts";
import type { Call, Handlers } from "../platform/call.ts";
import type { Parts } from "./parts.ts";
import { newBoxId } from "./pool.ts";
import { giveUp } from "./reconcile.ts";
import { makeRoom } from "./room.ts";
import { endedError, hasEnded, requireSameMachine, toolchainSet } from "./rules.ts";
import type { BoxRow } from "./tables.ts";
import { viewsOf } from "./views.ts";

type Input = InputOf<"sandbox_start">;

/** What a box takes while it boots. */
const BOOT_BYTES = 32 * 2 ** 20;
/** Long enough for a host that lacks something to say so, before a box is put on record. */
const HOST_CHECK_MS = 1000;

const NOT_STOPPED =
  "It was not stopped, so this call changed none of its settings. Change its services and egress with sandbox_wire.";

export function startHandler(parts: Parts): Handlers["sandbox_start"] {
  const { settings, replicas, store, host, pool, lifecycle, extensions } = parts;

  async function admit(input: Input, call: Call): Promise<void> {
    await extensions.ask((extension) => extension.admit?.(input, call));
    const room = await host.driver.room();
    if (room.memoryBytes < BOOT_BYTES * (host.bootsUnderWay + 1)) {
      throw new SandboxError("machine_full", "The machine has no memory left for another box.");
    }
    if (room.diskBytes > 0) return;
    // No disk is deleted for a start that would be refused anyway.
    await requireSeat(call);
    await makeRoom(parts, [input.restore, input.from]);
  }

  async function requireSeat({ caller }: Call): Promise<void> {
    await extensions.ask((extension) => extension.seat?.(caller.accountId));
    if ((await store.countLive()) < settings.maxBoxes) return;
    throw new SandboxError("machine_full", `This service has its limit of ${settings.maxBoxes} boxes (--max-boxes).`);
  }

  /** Starts take turns for a count and a write alone, so that the limits are exact. All that is slow runs outside. */
  const seated = <T>(call: Call, add: () => Promise<T>): Promise<T> =>
    replicas.lock("seats", () => requireSeat(call).then(add));

  function newRow(id: string, input: Input, { caller, conversationId }: Call): BoxRow {
    const now = Date.now();
    return {
      id,
      accountId: caller.accountId,
      memberId: caller.memberId,
      name: input.name ?? null,
      goal: input.goal ?? null,
      size: input.size ?? 1,
      toolchains: toolchainSet([...(input.toolchains ?? settings.toolchains), ...impliedToolchains(input)]),
      status: "starting",
      statusReason: null,
      conversationId: conversationId ?? null,
      requestId: input.requestId ?? null,
      createdAt: now,
      lastUsedAt: now,
      changedAt: now,
      keptUntil: null,
      frozenActivity: null,
    };
  }

  const equip = (box: BoxRow, input: Input, call: Call) =>
    extensions.ask((extension) => extension.created?.(box, input, call));

  /** A box stays on record as a spare until all that its start asked for is stored. One that is both is half made. */
  async function complete(box: BoxRow, summary: string, input: Input, call: Call): Promise<BoxRow> {
    try {
      await store.addStep(box.id, "start", { summary, ok: true });
      await equip(box, input, call);
      await store.removeSpare(box.id);
      return box;
    } catch (error) {
      await giveUp(parts, box.id);
      throw error;
    }
  }

  async function create(input: Input, call: Call): Promise<BoxRow> {
    await admit(input, call);
    const box = newRow(newBoxId(), input, call);
    const spare = await seated(call, async () => {
      const taken = box.size === 1 && host.layerOf(box) === pool.toolchains ? pool.take() : undefined;
      box.id = taken?.id ?? box.id;
      await (taken ? replicas.claim(box.id) : pool.enlist(box.id));
      await store.insert(box).catch(async (error) => {
        await pool.discard(box.id);
        throw error;
      });
      return taken;
    });
    if (spare) lifecycle.assign(spare.id, spare.link);
    return complete(box, "Started", input, call);
  }

  /** The disk comes before the record, so that no crash leaves a fork that boots empty. */
  async function fork(from: string, given: Input, call: Call): Promise<BoxRow> {
    const [origin] = await extensions.ask((extension) => extension.origin?.(from, given, call));
    if (!origin) throw new SandboxError("invalid_argument", "from: this service has no forks.");
    await admit(origin.input, call);
    await requireSeat(call);
    const box = newRow(newBoxId(), origin.input, call);
    await pool.enlist(box.id);
    try {
      await origin.seed(box.id);
      // However long the copy took, the upkeep must not take this start for an abandoned one.
      await seated(call, () => store.insert(Object.assign(box, { changedAt: Date.now() })));
    } catch (error) {
      await pool.discard(box.id);
      throw error;
    }
    return complete(box, `Forked from ${from}`, origin.input, call);
  }

  /** Restores that found their box running. That is no error, since the call may be a retry. */
  const needless = new WeakSet<Call>();

  async function restore(id: string, input: Input, call: Call): Promise<BoxRow> {
    const found = await store.find(call.caller.accountId, id);
    requireSameMachine(found, input);
    if (!hasEnded(found)) {
      needless.add(call);
      return found;
    }
    if (!found.keptUntil) throw endedError(found);
    await admit(input, call);
    // Its stop may still be under way, and other starts are not to wait for that.
    await lifecycle.steady(id, async () => {});
    // Stored first, so that no crash lets it run under its old rules.
    const box = await seated(call, () => equip(found, input, call).then(() => lifecycle.revive(id)));
    const { name, goal } = input;
    const conversationId = call.caller.isPerson ? found.conversationId : (call.conversationId ?? null);
    await store.update(id, { name, goal, lastUsedAt: Date.now(), conversationId });
    await store.addStep(id, "start", { summary: "Restored", ok: true });
    return box;
  }

  function findOrMake(input: Input, call: Call): Promise<BoxRow> {
    const { from, restore: stopped, requestId } = input;
    const { accountId } = call.caller;
    if (stopped && from) throw new SandboxError("invalid_argument", "from: it cannot go with restore. Give one.");
    if (stopped) return replicas.lock(`restore ${stopped}`, () => restore(stopped, input, call));
    const make = () => (from ? fork(from, input, call) : create(input, call));
    if (!requestId) return make();
    return replicas.lock(`start ${accountId} ${requestId}`, async () => {
      const earlier = await store.byRequest(accountId, requestId);
      // The replica that was making it may have died just now.
      if (earlier?.status !== "starting" || !(await store.spares()).includes(earlier.id)) return earlier ?? make();
      await giveUp(parts, earlier.id);
      return make();
    });
  }

  return async (input, call) => {
    if (host.progress) await within(HOST_CHECK_MS, host.prepare());
    const found = await findOrMake(input, call);
    const started = lifecycle.use(found, (box) => extensions.ask((extension) => extension.started?.(box, input, call)));
    const isDone = await within(
      call.deadline - Date.now(),
      started.finally(() => pool.refillSoon()),
    );
    const [view] = await viewsOf(parts, [await store.get(found.id)], call);
    const { agent, goal, size, createdAt, lastUsedAt, ...shown } = view as BoxView;
    if (isDone) return needless.has(call) ? { ...shown, hint: NOT_STOPPED } : shown;
    const hint = `${host.progress ?? "It is still coming up"}. Go on: your next call on it waits for it.`;
    return { ...shown, status: "starting", hint };
  };
}
