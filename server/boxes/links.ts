import { type Activity, activity } from "../../boxd/protocol/commands.ts";
import { messageOf, SandboxError } from "../../tools/errors.ts";
import type { BoxLink } from "../platform/box-link.ts";
import type { OpenBox } from "../platform/call.ts";
import type { Extensions } from "../platform/extensions.ts";
import type { BoxExtension } from "./extension.ts";
import type { Host } from "./host.ts";
import { endedError, hasEnded, isPassing, KEEP_AFTER_NEGLECT_MS } from "./rules.ts";
import type { BoxStore } from "./store.ts";
import type { BoxRow } from "./tables.ts";

export const GLANCE_TIMEOUT_MS = 2000;

/** The links to boxes' daemons, and how a box that has none, or sleeps, gets a working one. */
export class Links {
  /** Kept through a freeze, so that waking is one write to a cgroup. */
  readonly #links = new Map<string, BoxLink>();
  readonly #introduced = new WeakSet<BoxLink>();
  readonly #awake = new Set<string>();

  constructor(
    protected readonly host: Host,
    protected readonly store: BoxStore,
    private readonly extensions: Extensions<BoxExtension>,
  ) {}

  isLinked(id: string): boolean {
    return !!this.#links.get(id)?.isOpen;
  }

  /** The link of a box that is awake. It wakes none. */
  linkIfAwake(id: string): BoxLink | undefined {
    const link = this.#links.get(id);
    return this.#awake.has(id) && link?.isOpen ? link : undefined;
  }

  /** What runs in a box, if it is awake and answers soon. */
  async glance(id: string): Promise<Activity | undefined> {
    const signal = AbortSignal.timeout(GLANCE_TIMEOUT_MS);
    return this.linkIfAwake(id)
      ?.call(activity, {}, { signal })
      .catch(() => undefined);
  }

  /** Gives a box a machine that is already up. */
  assign(id: string, link: BoxLink): void {
    this.#links.set(id, link);
  }

  close(): void {
    for (const id of [...this.#links.keys()]) this.forget(id);
  }

  /** Says whether it was awake. Its next use has to wake it. */
  protected lull(id: string): boolean {
    return this.#awake.delete(id);
  }

  protected forget(id: string): void {
    this.#awake.delete(id);
    this.#links.get(id)?.close();
    this.#links.delete(id);
  }

  /** Under the box's lock. */
  protected async wake(id: string, { mayBoot = true } = {}): Promise<OpenBox> {
    const box = await this.store.get(id);
    if (hasEnded(box)) throw endedError(box);
    let link = this.linkIfAwake(id);
    if (link) return { ...box, link };
    this.#awake.delete(id);
    await this.extensions.ask((extension) => extension.waking?.(box));
    // A machine that is off has nothing to thaw, and is booted below.
    if (box.status !== "starting") await this.host.driver.thaw(id).catch(() => {});
    link = this.#links.get(id);
    if (!link?.isOpen) link = await this.host.attach(id);
    if (!link && !mayBoot) throw new SandboxError("box_unreachable", "The box's machine is off.");
    link ??= await this.#boot(box);
    this.#links.set(id, link);
    const open = { ...box, link };
    if (!this.#introduced.has(link)) {
      await this.extensions.ask((extension) => extension.settingUp?.(open));
      await this.extensions.ask((extension) => extension.connected?.(open));
    }
    this.#introduced.add(link);
    const ready = (await this.store.move(id, "ready")) ?? box;
    this.#awake.add(id);
    return { ...ready, link };
  }

  async #boot(box: BoxRow): Promise<BoxLink> {
    const { id, status } = box;
    try {
      if (status !== "starting") await this.host.driver.stop(id);
      const link = await this.host.boot(box);
      const summary = "Its machine had ended, and was started again. Files are kept; processes are not.";
      if (status !== "starting") await this.store.addStep(id, "restart", { summary, ok: true });
      return link;
    } catch (error) {
      // The host's trouble is no fault of a box that has worked before.
      if (status !== "starting" && (this.host.failure || isPassing(error))) throw error;
      const changes = { statusReason: messageOf(error), keptUntil: Date.now() + KEEP_AFTER_NEGLECT_MS };
      const failed = (await this.store.move(id, "failed", changes)) ?? box;
      await this.host.driver.stop(id);
      throw this.host.failure ?? endedError(failed);
    }
  }
}
