import { availableParallelism } from "node:os";
import { relative } from "node:path";
import { type BytePath, onDisk, toText } from "../../sync/paths.ts";
import { statOf } from "../../sync/stamps.ts";
import { asSandboxError, messageOf, type SandboxError } from "../../tools/errors.ts";
import { failureOf } from "../failure.ts";
import { run } from "../processes/run.ts";
import { namesOwnVariable } from "../protocol/build-variables.ts";
import type { BuildSpec, Outcome, Step } from "../protocol/builds.ts";
import { whileFilesArrive } from "../services/index.ts";
import { Gate } from "./gate.ts";
import { Outputs } from "./outputs.ts";
import { receivePack } from "./pack/receive.ts";
import { Thread } from "./threads.ts";

const MAX_THREADS = 4;
const MAX_NAMED = 5;

/** One call of sandbox_build, as the box sees it. */
export class Build {
  readonly outcome: Outcome = { reused: false, cached: false, hints: [] };
  /** Why it neither ran nor was restored. */
  failure?: SandboxError;
  /** Its command has ended, and its outputs are at rest. */
  readonly over: Promise<void>;
  readonly #gate: Gate;
  readonly #thread = new Thread();
  readonly #helpers: Thread[] = [];
  readonly #outputs: Outputs;
  #last: Promise<unknown>;
  #exitCode?: number;
  #ranUntil = 0;
  /** Tells this step from any other in the box. */
  #identity = "";
  #whyNot?: string;
  #isEnding = false;

  constructor(
    private readonly spec: BuildSpec,
    readonly step: Step,
    turn: Promise<unknown>,
  ) {
    this.#outputs = new Outputs(step.out);
    this.#gate = new Gate(spec, toText(step.dir));
    this.#last = Promise.race([Promise.all([turn, this.#gate.waiting]), this.#gate.ended]);
    this.over = this.#gate.ended.then(async () => {
      const threadsEnded = Promise.all([this.#thread, ...this.#helpers].map((thread) => thread.end()));
      await this.#last;
      await this.#outputs.putBack().catch(console.error);
      void threadsEnded.then(() => this.#outputs.clearAway());
    });
  }

  survey(): Promise<{ digest: string; isInWork: boolean }> {
    return this.#inTurn(async () => {
      const { digest, out, unmatched } = await this.#thread.ask("survey", this.step, await this.#loginEnv());
      this.#outputs.paths = out;
      this.outcome.hints = unmatched.length ? [`In inputs, nothing matches ${this.#named(unmatched)}.`] : [];
      this.#identity = `${digest} ${this.step.cmd}`;
      return { digest, isInWork: this.#outputs.areInWork };
    });
  }

  adopt(): Promise<boolean> {
    return this.#inTurn(async () => {
      const laid = this.#outputs.laidBy(this.#identity);
      this.outcome.reused = !!laid && (await this.#thread.ask("isUntouched", this.#outputs.paths, laid));
      if (this.outcome.reused) this.#exitCode = 0;
      else await this.#outputs.refuseSources();
      return this.outcome.reused;
    });
  }

  revealCopy(name: string): Promise<boolean> {
    return this.#inTurn(async () => this.#outputs.stageCopy(name) && this.#reveal());
  }

  restore(pack: AsyncIterable<Buffer>): Promise<boolean> {
    return this.#inTurn(async () => {
      while (this.#helpers.length < Math.min(MAX_THREADS, availableParallelism()) - 1) this.#helpers.push(new Thread());
      return (await receivePack(pack, this.#outputs.newStages(), [this.#thread, ...this.#helpers])) && this.#reveal();
    });
  }

  /** Says whether the output may be kept. */
  run(): Promise<boolean> {
    return this.#inTurn(async () => {
      await this.#execute();
      if (this.#exitCode !== 0) return false;
      try {
        this.#whyNot = await this.#doubt();
      } finally {
        if (this.#whyNot) await this.#outputs.putBack();
      }
      return !this.#whyNot;
    });
  }

  async *pack(): AsyncGenerator<Uint8Array> {
    const { SBX_BOX_ID } = process.env;
    const isKeyedOnBox = namesOwnVariable(this.spec.cmd);
    try {
      const packing = { out: this.#outputs.paths, until: this.#ranUntil, taboo: isKeyedOnBox ? undefined : SBX_BOX_ID };
      await this.#thread.ask("startPack", packing);
      for (let batch = await this.#thread.ask("nextBatch"); batch; batch = await this.#thread.ask("nextBatch")) {
        yield batch;
      }
    } catch (error) {
      this.#whyNot ??= messageOf(error);
      throw error;
    }
  }

  async end(cached: boolean, whyNot?: string): Promise<void> {
    if (this.#isEnding) return;
    this.#isEnding = true;
    await this.#inTurn(async () => {
      if (this.#exitCode === undefined && !this.failure) await this.#execute();
      if (!cached) await this.#outputs.putBack();
      else if (!this.outcome.reused) await this.#outputs.noteLaid(this.#identity, this.#ranUntil);
    }).catch((error) => {
      if (!this.#gate.hasEnded && this.#exitCode === undefined) this.failure ??= failureOf(error);
    });
    const { outcome } = this;
    outcome.cached = cached || outcome.reused;
    const reason = this.#whyNot ?? whyNot;
    if (!outcome.cached && this.#exitCode === 0 && reason) outcome.hints.push(`Not kept: ${reason.slice(0, 1500)}.`);
    const verdict = this.failure?.message ?? (outcome.reused ? "Restored from the cache." : cached ? "Kept." : []);
    this.#gate.exit(this.#exitCode ?? 1, outcome.hints.concat(verdict));
  }

  /** A mistake of the caller's or a full disk ends the build. After any other failure it can still run. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#last.then(() => {
      if (this.#gate.hasEnded) throw new Error("The build has ended.");
      return work();
    });
    this.#last = result.catch((cause) => {
      const error = asSandboxError(cause);
      if (this.#exitCode === undefined && ["invalid_argument", "disk_full"].includes(error.code)) this.failure = error;
      else this.#whyNot ??= error.message;
    });
    return result;
  }

  async #reveal(): Promise<true> {
    await whileFilesArrive(this.#outputs.reveal());
    await this.#outputs.noteLaid(this.#identity, Date.now() + 1);
    this.#exitCode = 0;
    this.outcome.reused = true;
    return true;
  }

  async #execute(): Promise<void> {
    await this.#outputs.refuseSources();
    const wasThere = await this.#outputs.setAside();
    this.#exitCode = await this.#gate.run();
    this.#ranUntil = Date.now() + 1;
    if (this.#exitCode && wasThere) this.outcome.hints.push("A step starts without its out, and must make all of it.");
  }

  async #doubt(): Promise<string | undefined> {
    const unmade = this.step.out.filter((path) => statOf(onDisk(path))?.isSymbolicLink() ?? true);
    if (unmade.length) return `it made no folder or file ${this.#named(unmade)}`;
    if (!(await this.#gate.isQuiet())) return "it left a process running, which may still write";
    const changes = await this.#thread.ask("changes", await this.#loginEnv());
    if (!changes.length) return undefined;
    return `${this.#named(changes)} changed while it ran. What the step itself writes belongs in out or exclude`;
  }

  /** A profile can choose other tools, and set them up. */
  async #loginEnv(): Promise<string> {
    const { stdout } = await run(["bash", "-lc", "exec 3>&1 >&2; env -0 >&3"], { env: this.spec.env });
    return stdout.toString("latin1");
  }

  #named(paths: BytePath[]): string {
    const { dir } = this.step;
    const names = paths.slice(0, MAX_NAMED).map((path) => (path.startsWith(`${dir}/`) ? relative(dir, path) : path));
    const more = paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : "";
    return toText(names.map((name) => name.slice(0, 200)).join(", ")) + more;
  }
}
