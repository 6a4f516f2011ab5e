import { statSync } from "node:fs";
import { resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { messageOf } from "../../tools/errors.ts";
import type { Command } from "../commands/command.ts";
import { readLogTail } from "../commands/log-file.ts";
import { stop } from "../commands/procs.ts";
import { startAnew } from "../commands/registry.ts";
import { until, untilReady } from "../commands/waiting.ts";
import { containerCommand, removeContainer } from "../engine/container.ts";
import { isListening } from "../processes/counters.ts";
import { reaper } from "../processes/spawn.ts";
import { killTagged } from "../processes/table.ts";
import type { Program, ProgramState } from "../protocol/services.ts";

/** After this, the programs behind it start, and its port is looked at less often. */
const START_MS = 60_000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 10_000;
/** A run this long was no part of a crash loop. */
const STEADY_MS = 10_000;
const SHORTEST_HURRIED_PAUSE_MS = 500;
const FOLDER_CHECK_MS = 200;
const KEPT_LOG_BYTES = 256 * 1024;
const LAST_WORDS_BYTES = 600;
const FOREVER_MS = 2 ** 31 - 1;

/** One program that is kept running. It calls `onChange` when it has moved on or is due, and is then started by that. */
export class Supervised {
  view: ProgramState;
  /** Whether it has been ready, has failed, or has had its time. */
  hasTried = false;
  wasReady = false;
  #command: Command | undefined;
  #pause: NodeJS.Timeout | undefined;
  #pauseMs = FIRST_PAUSE_MS;
  #endedAt = 0;

  constructor(
    readonly program: Program,
    private readonly onChange: () => void,
  ) {
    this.view = { name: program.name, state: "waiting", restarts: 0 };
  }

  get isDue(): boolean {
    return !this.#command && !this.#pause;
  }

  show(state: ProgramState["state"], detail?: string): void {
    this.view = { ...this.view, state, detail };
  }

  /** Somebody wants it now, so its pause is cut short. */
  hurry(): void {
    if (Date.now() - this.#endedAt < SHORTEST_HURRIED_PAUSE_MS) return;
    clearTimeout(this.#pause);
    this.#pause = undefined;
  }

  start(boxEnv: Record<string, string>): void {
    const { name, cwd, port, image } = this.program;
    const folder = resolve("/work", cwd ?? ".");
    // A `PORT` among an environment's settings is where the service listens when it is deployed, and not here.
    const { PORT, ...shared } = boxEnv;
    const { cmd = "", env } = image
      ? containerCommand(this.program, { ...shared, ...this.program.env })
      : { cmd: this.program.cmd, env: { ...shared, PORT: String(port), ...this.program.env } };
    try {
      if (!statSync(folder, { throwIfNoEntry: false })) {
        this.show("waiting", `It starts once ${folder} exists.`);
        this.#rest(FOLDER_CHECK_MS);
        return;
      }
      const earlier = readLogTail(name, KEPT_LOG_BYTES).bytes;
      const command = startAnew({ execId: name, cmd, cwd, env, background: true, strict: false, timeoutSec: 0 });
      if (earlier.length) command.log.append(Buffer.concat([earlier, Buffer.from(`\n[${name} starts again]\n`)]));
      if (this.#endedAt) this.view.restarts++;
      this.#command = command;
      this.show("starting", `Nothing listens on port ${port} yet.`);
      void this.#follow(command, command.log.size);
    } catch (error) {
      this.#crashed(messageOf(error));
    }
  }

  async end(): Promise<void> {
    clearTimeout(this.#pause);
    if (this.#command) await stop(this.#command.entry);
    if (this.program.image) await removeContainer(this.program);
  }

  async #follow(command: Command, logStart: number): Promise<void> {
    const { entry } = command;
    const { name, port } = this.program;
    // A command that exits cleanly may have left a daemon behind.
    const isOver = () => entry.ending !== undefined && (entry.ending.exitCode !== 0 || !command.isAlive());
    await untilReady(command, { readyPort: port }, { ms: START_MS });
    this.hasTried = true;
    const hasOutcome = () => isOver() || isListening(port);
    if (!hasOutcome()) this.onChange();
    await until(hasOutcome, { ms: FOREVER_MS, everyMs: 1000 });
    if (!isOver()) {
      this.wasReady = true;
      this.show("ready");
      this.onChange();
    }
    while (!entry.ending) await until(() => !!entry.ending, { ms: FOREVER_MS, on: [command, "change"] });
    while (!isOver()) await until(isOver, { ms: FOREVER_MS, on: [reaper, "reaped"] });
    // What it left behind would hold its port.
    killTagged(command.tag);
    if (Date.now() - entry.startedAt > STEADY_MS) this.#pauseMs = FIRST_PAUSE_MS;
    const written = command.log.size - logStart;
    const tail = readLogTail(name, Math.min(LAST_WORDS_BYTES, written)).bytes.toString();
    // Whole lines only: half a secret would not be masked.
    const lastWords = written > LAST_WORDS_BYTES ? tail.replace(/^.*/, "") : tail;
    const { exitCode, cause } = entry.ending;
    const words = [`It exited with ${exitCode}.`, cause, stripVTControlCharacters(lastWords).trim()];
    this.#crashed(words.filter(Boolean).join(" "));
    this.onChange();
  }

  #crashed(detail: string): void {
    this.show("crashed", detail);
    this.hasTried = true;
    this.#command = undefined;
    this.#endedAt = Date.now();
    this.#rest(this.#pauseMs);
    this.#pauseMs = Math.min(LONGEST_PAUSE_MS, this.#pauseMs * 2);
  }

  #rest(ms: number): void {
    this.#pause = setTimeout(() => {
      this.#pause = undefined;
      this.onChange();
    }, ms);
  }
}
