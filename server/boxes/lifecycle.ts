import type { Activity } from "../../boxd/protocol/commands.ts";
import { SandboxError } from "../../tools/errors.ts";
import { within } from "../../tools/waits.ts";
import type { Box, OpenBox } from "../platform/call.ts";
import { keyedLock } from "../platform/keyed-lock.ts";
import { inBackground } from "../platform/time.ts";
import { GLANCE_TIMEOUT_MS, Links } from "./links.ts";
import { endedError, hasEnded } from "./rules.ts";
import type { BoxRow } from "./tables.ts";

/** Wakes, freezes and stops boxes, one change at a time for each. */
export class Lifecycle extends Links {
  readonly #users = new Map<string, number>();
  readonly #lock = keyedLock();

  isInUse(id: string): boolean {
    return this.#users.has(id);
  }

  /** Runs `work` on the box, which is woken if need be and does not freeze meanwhile. */
  async use<T>(box: Box, work: (box: OpenBox) => Promise<T>): Promise<T> {
    const { id } = box;
    this.#users.set(id, (this.#users.get(id) ?? 0) + 1);
    try {
      const link = this.linkIfAwake(id);
      return await work(link ? { ...box, link } : await this.#lock(id, () => this.wake(id)));
    } catch (error) {
      throw await this.explained(id, error);
    } finally {
      const users = (this.#users.get(id) ?? 1) - 1;
      if (users) this.#users.set(id, users);
      else this.#users.delete(id);
    }
  }

  /** A stop cuts the calls that are under way, and they should say so. */
  protected async explained(id: string, error: unknown): Promise<unknown> {
    if (!(error instanceof SandboxError) || error.code !== "box_unreachable") return error;
    const now = await this.store.get(id);
    return hasEnded(now) ? endedError(now) : error;
  }

  /** Freezes the box, unless `isStillIdle` says otherwise once nothing else is changing it. */
  freeze(id: string, last: Activity, isStillIdle: (box: Box) => boolean): Promise<void> {
    return this.#lock(id, async () => {
      if (!isStillIdle(await this.store.get(id)) || this.isInUse(id) || !this.lull(id)) return;
      const frozen = await this.store.move(id, "frozen", { frozenActivity: JSON.stringify(last) });
      if (frozen) await this.host.driver.freeze(id);
    });
  }

  /** Freezes the box even while it is in use. Its link is closed, so that open calls end and do not hang. */
  suspend(id: string, statusReason: string): Promise<void> {
    return this.#lock(id, async () => {
      const frozenActivity = JSON.stringify((await this.glance(id)) ?? null);
      if (!(await this.store.move(id, "frozen", { statusReason, frozenActivity }))) return;
      this.forget(id);
      await this.host.driver.freeze(id);
    });
  }

  /** With `keepMs` of 0 the disk goes too. `unless` is asked once nothing else is changing the box. */
  stop(id: string, keepMs: number, reason?: string, unless?: (box: BoxRow) => boolean): Promise<BoxRow> {
    return this.#lock(id, async () => {
      const box = await this.store.get(id);
      if (unless?.(box) || (box.status === "stopped" && (keepMs > 0 || !box.keptUntil))) return box;
      // The record comes first: if the service dies here, the next start finishes the job.
      const changes = { statusReason: reason ?? null, keptUntil: Date.now() + keepMs };
      const stopped = (await this.store.move(id, "stopped", changes)) ?? box;
      this.forget(id);
      await this.host.driver.stop(id);
      if (keepMs > 0) return stopped;
      await this.host.driver.purge(id);
      await this.store.update(id, { keptUntil: null });
      return { ...stopped, keptUntil: null };
    });
  }

  /** Runs `work` while nothing else changes the box's machine. It wakes none. */
  steady<T>(id: string, work: (box: BoxRow) => Promise<T>): Promise<T> {
    return this.#lock(id, async () => work(await this.store.get(id)));
  }

  /** Ends the machine of a live box, and boots it again after `whileOff`. Calls that come meanwhile wait. */
  reboot(id: string, whileOff: () => Promise<void>): Promise<void> {
    return this.steady(id, async (box) => {
      if (hasEnded(box)) throw endedError(box);
      this.forget(id);
      await this.host.driver.stop(id);
      await whileOff();
      this.assign(id, await this.host.boot(box));
    });
  }

  /** Marks a stopped or failed box as starting again. */
  revive(id: string): Promise<BoxRow> {
    return this.#lock(id, async () => {
      const box = await this.store.get(id);
      // A purge that was cut short leaves a time that has passed, and perhaps no disk.
      if (hasEnded(box) && Number(box.keptUntil) <= Date.now()) throw endedError({ ...box, keptUntil: null });
      return (await this.store.move(id, "starting")) ?? box;
    });
  }

  /** Thaws a box for a last look, but never boots one. */
  async lastLook<T>({ id, status }: Box, look: (box: OpenBox) => Promise<T>): Promise<T | undefined> {
    if (!this.isLinked(id) && status !== "frozen") return undefined;
    const looking = this.#lock(id, () => this.wake(id, { mayBoot: false })).then(look);
    return within(GLANCE_TIMEOUT_MS, looking).catch(() => undefined);
  }

  /** Connects to a machine that an earlier run of the service left running. */
  adopt(box: Box): void {
    inBackground(
      `Adopting ${box.id}`,
      this.use(box, async () => {}),
    );
  }
}
