import { EventEmitter } from "node:events";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { resolve } from "node:path";
import { SandboxError } from "../../tools/errors.ts";
import { oomKills } from "../processes/counters.ts";
import { type Exit, spawn } from "../processes/spawn.ts";
import { killTagged, processesTagged, signal } from "../processes/table.ts";
import type { CommandSpec, Ending } from "../protocol/commands.ts";
import { Capture } from "./capture.ts";
import { type Entry, remember } from "./journal.ts";
import { LogFile } from "./log-file.ts";

export const shorten = (cmd: string): string => cmd.slice(0, 500);

/** Tells apart long commands that start alike. Loading node:crypto would slow every box's start. */
export const digestOf = (cmd: string): string | undefined =>
  cmd === shorten(cmd) ? undefined : process.getBuiltinModule("node:crypto").hash("sha1", cmd);

/** High enough that no program takes it for a real limit. */
let nextTag = 1_000_000_000;

const KILLED = "Another process in the box killed it.";
const FILE_TOO_LARGE = "It tried to write a file larger than the box's disk. Use a larger size.";
const OUT_OF_MEMORY = "The box ran out of memory, and the kernel killed a process. Use less, or a larger size.";

function causeOf({ exitCode, signal }: Exit): string | undefined {
  // By the code, since the shell passes a child's signal on that way.
  if (exitCode === 128 + constants.signals.SIGXFSZ) return FILE_TOO_LARGE;
  return signal === "SIGKILL" ? KILLED : undefined;
}

function workingDirectory(cwd = "."): string {
  const path = resolve("/work", cwd);
  if (existsSync(`${path}/`)) return path;
  // A command may have deleted /work itself, and the next one must be able to mend that.
  if (path === "/work") return "/";
  throw new SandboxError("invalid_argument", `cwd: ${path} is not a folder in the box.`, "Sync it or make it first.");
}

/** One run of a command. Emits `change` on output, and `change` and `end` at its end. */
export class Command extends EventEmitter {
  readonly entry: Entry;
  readonly tag = nextTag++;
  readonly log: LogFile;
  readonly stdout: Capture;
  readonly stderr: Capture;
  /** Settles when no process holds its output any more. */
  readonly silent: Promise<unknown>;
  /** Whether processes outlived the shell. */
  hasSurvivors = false;
  /** Whether a caller has been told how it ended. */
  reported = false;
  readonly #pid: number;
  #verdict: Partial<Ending> = {};

  constructor({ execId, cmd, note, background, ...spec }: CommandSpec) {
    super();
    this.setMaxListeners(0);
    const oomKillsBefore = oomKills();
    const cwd = workingDirectory(spec.cwd);
    this.entry = { execId, cmd: shorten(cmd), digest: digestOf(cmd), note, startedAt: Date.now(), background };
    // First, so that no crash leaves a command that ran and is not known.
    remember(this.entry);
    const child = spawn(["bash", "-lc", "--", spec.strict ? `set -eo pipefail; ${cmd}` : cmd], {
      cwd,
      // Without it, bash looks its user up each time.
      env: { SHELL: "/bin/bash", ...spec.env },
      stdin: spec.stdin,
      tag: this.tag,
    });
    this.#pid = child.pid;
    this.log = new LogFile(execId);
    // A background command's log is there to be followed from the start.
    if (background) this.log.append(Buffer.alloc(0));
    const onBytes = (bytes: Buffer) => {
      this.log.append(bytes);
      this.emit("change");
    };
    this.stdout = new Capture(child.stdout, onBytes);
    this.stderr = new Capture(child.stderr, onBytes);
    const timeout = background ? undefined : setTimeout(() => this.kill({ timedOut: true }), spec.timeoutSec * 1000);
    const ended = child.exited.then((exit) => {
      clearTimeout(timeout);
      this.#end(exit, oomKills() > oomKillsBefore);
    });
    this.silent = Promise.all([ended, this.stdout.closed, this.stderr.closed]).then(() => this.log.close());
  }

  isAlive(): boolean {
    return !this.entry.ending || processesTagged(this.tag).length > 0;
  }

  /** Says why the command is about to end. */
  explain(verdict: Partial<Ending>): void {
    this.#verdict = verdict;
    if (this.entry.ending) Object.assign(this.entry.ending, verdict);
  }

  kill(verdict: Partial<Ending>): void {
    this.explain(verdict);
    // One signal halts the whole group, however fast it forks. Once the shell has ended, its id may be another's.
    if (!this.entry.ending) signal(-this.#pid, "SIGSTOP");
    killTagged(this.tag);
    if (!this.entry.ending) signal(-this.#pid, "SIGKILL");
  }

  #end(exit: Exit, outOfMemory: boolean): void {
    this.hasSurvivors = [this.stdout.drain(), this.stderr.drain()].includes(true) && !this.#verdict.timedOut;
    const cause = outOfMemory ? OUT_OF_MEMORY : this.#verdict.timedOut ? undefined : causeOf(exit);
    this.entry.ending = { ...exit, ...(outOfMemory && { outOfMemory }), cause, ...this.#verdict };
    remember({ execId: this.entry.execId, ending: this.entry.ending });
    this.emit("change");
    this.emit("end");
  }
}
