import { closeSync, mkdtempSync, openSync, rmSync, writeSync } from "node:fs";
import type { Socket } from "node:net";
import { type Command, digestOf, shorten } from "../commands/command.ts";
import { remember } from "../commands/journal.ts";
import { commands, startOnce } from "../commands/registry.ts";
import { until } from "../commands/waiting.ts";
import { bind, systemError } from "../processes/libc.ts";
import { readPipe } from "../processes/run.ts";
import { reaper } from "../processes/spawn.ts";
import { processesTagged } from "../processes/table.ts";
import type { BuildSpec } from "../protocol/builds.ts";

const mkfifo = bind("int mkfifo(const char *path, unsigned int mode)");
/** A compiler's helper may end a moment after the compiler. */
const STRAGGLER_MS = 1000;

/** Open at both ends, so that neither side ever waits to open it. */
function openFifo(path: string): number {
  if (mkfifo(path, 0o600) !== 0) throw systemError("mkfifo");
  return openSync(path, "r+");
}

/** It waits outside /work, which may be mounted anew meanwhile. */
const scriptFor = (dir: string) =>
  `sbx_cmd=$SBX_BUILD sbx_dir=$PWD; unset SBX_BUILD; builtin cd /; echo >${dir}/out; read -r sbx_word <${dir}/in; ` +
  `if [ "$sbx_word" = run ]; then (builtin cd "$sbx_dir" && eval "$sbx_cmd"); ` +
  `echo $? >${dir}/out; read -r sbx_word <${dir}/in; fi; exit "$sbx_word"`;

/** A build's command: a shell that runs the step if it is told to, and ends when it is told to. */
export class Gate {
  /** Also when it is stopped or runs out of time. */
  readonly ended: Promise<void>;
  /** The shell is past its profile. */
  readonly waiting: Promise<unknown>;
  readonly #command: Command;
  readonly #in: number;
  readonly #out: Socket;

  constructor(spec: BuildSpec, cwd: string) {
    const dir = mkdtempSync("/dev/shm/sbx-build-");
    this.#in = openFifo(`${dir}/in`);
    this.#out = readPipe(openFifo(`${dir}/out`));
    const clearAway = () => {
      closeSync(this.#in);
      this.#out.destroy();
      rmSync(dir, { recursive: true, force: true });
    };
    try {
      const env = { ...spec.env, SBX_BUILD: spec.cmd };
      startOnce({ ...spec, cmd: scriptFor(dir), cwd, env, background: false, strict: false });
    } catch (error) {
      clearAway();
      throw error;
    }
    const command = commands.get(spec.execId) as Command;
    remember(Object.assign(command.entry, { cmd: shorten(spec.cmd), digest: digestOf(spec.cmd) }));
    this.#command = command;
    const ending = new Promise<void>((resolve) => command.on("change", () => command.entry.ending && resolve()));
    this.ended = ending.then(clearAway);
    this.waiting = this.#hear();
  }

  get hasEnded(): boolean {
    return !!this.#command.entry.ending;
  }

  /** Gives nothing if the shell was ended meanwhile. */
  run(): Promise<number | undefined> {
    this.#say("run");
    return this.#hear();
  }

  /** Whether all that the step started has ended. */
  isQuiet(): Promise<boolean> {
    return until(() => processesTagged(this.#command.tag).length <= 1, { ms: STRAGGLER_MS, on: [reaper, "reaped"] });
  }

  /** The last words are for whoever follows the log in place of the result. */
  exit(code: number, lastWords: string[]): void {
    if (!this.hasEnded) this.#command.log.append(Buffer.from(lastWords.map((line) => `[${line}]\n`).join("")));
    this.#say(String(code));
  }

  #hear(): Promise<number | undefined> {
    return new Promise((resolve) => {
      this.#out.once("data", (line) => resolve(Number(line)));
      void this.ended.then(() => resolve(undefined));
    });
  }

  #say(word: string): void {
    if (!this.hasEnded) writeSync(this.#in, `${word}\n`);
  }
}
