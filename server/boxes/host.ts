import { availableParallelism } from "node:os";
import pLimit, { type LimitFunction } from "p-limit";
import { hello } from "../../boxd/protocol/commands.ts";
import { asSandboxError, SandboxError } from "../../tools/errors.ts";
import { within } from "../../tools/waits.ts";
import type { Driver, DriverEvents } from "../drivers/driver.ts";
import { BoxLink } from "../platform/box-link.ts";
import type { Box } from "../platform/call.ts";
import type { Settings } from "../settings.ts";
import { isPassing, limitsOf } from "./rules.ts";

const HELLO_TIMEOUT_MS = 30_000;

/** A spare has no account yet. */
type Installed = { toolchains: string; accountId?: string };

/** Brings machines up on the driver. */
export class Host {
  /** What `prepare` is doing, for callers that cannot wait for it. */
  progress: string | undefined = "Preparing";
  /** Why the last `prepare` failed. */
  failure: SandboxError | undefined;
  #prepared: Promise<void> | undefined;
  /** More boots at once than this only make each of them slower. The rest queue. */
  readonly #boots: LimitFunction;

  constructor(
    readonly driver: Driver,
    private readonly settings: Settings,
    private readonly operatorAccountId: string,
    private readonly events: DriverEvents & { progress(line: string): void },
  ) {
    this.#boots = pLimit(driver.bootsAtOnce ?? 2 * availableParallelism());
  }

  get bootsUnderWay(): number {
    return this.#boots.activeCount + this.#boots.pendingCount;
  }

  /** After a failure the next call tries again, so running `setup` needs no restart. */
  prepare(): Promise<void> {
    const report = (line: string) => {
      this.progress = line;
      this.events.progress(line);
    };
    this.#prepared ??= this.driver.prepare(report, this.events).then(
      () => {
        this.progress = this.failure = undefined;
      },
      (error) => {
        this.#prepared = undefined;
        this.failure = asSandboxError(error);
        throw error;
      },
    );
    return this.#prepared;
  }

  /** The set as a driver gets it. Any package may make a secret as it is installed, so accounts share no such install. */
  layerOf({ toolchains, accountId = this.operatorAccountId }: Installed): string {
    const isOwn = toolchains.includes("apt:") && accountId !== this.operatorAccountId;
    return isOwn ? `${toolchains} for:${accountId}` : toolchains;
  }

  async boot(box: Pick<Box, "id" | "size"> & Installed): Promise<BoxLink> {
    const { id, size } = box;
    await this.prepare();
    const wanted = this.layerOf(box).split(" ").filter(Boolean);
    await this.driver.prepareToolchains(wanted, this.events.progress);
    const startUp = () =>
      this.driver.start(id, limitsOf(size, this.settings.boxDiskGib), wanted).then(() => this.attach(id));
    return this.#boots(async () => {
      // A daemon that ends once, as when it is killed or the disk is full for a moment, is no reason to fail a box.
      const link = (await startUp()) ?? (await this.driver.stop(id).then(startUp));
      if (link) return link;
      // Connecting to a machine that is off fails with the driver's word on why.
      (await this.driver.connect(id)).destroy();
      throw new Error("Its daemon ended as it started.");
    });
  }

  /** Nothing when the machine is off. One that is only slow throws, so that nobody restarts it over running work. */
  async attach(id: string): Promise<BoxLink | undefined> {
    const transport = await this.driver
      .connect(id)
      .catch((error) => (isPassing(error) ? Promise.reject(error) : undefined));
    if (!transport) return undefined;
    const link = new BoxLink(transport);
    const greeting = link.call(hello, {}).catch(() => false);
    const answer = await within(HELLO_TIMEOUT_MS, greeting);
    if (answer) return link;
    link.close();
    if (answer === false) return undefined;
    throw new SandboxError("not_ready", `Box ${id} is too busy to answer.`, "Nothing ran. Call again, or stop it.");
  }
}
