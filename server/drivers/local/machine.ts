import {
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import type { Limits, MachineState } from "../driver.ts";
import { type Cgroup, freezeCgroup, isFrozen, membersOf, removeCgroup, thawCgroup } from "./cgroup.ts";
import { readText, unlessGone } from "./files.ts";
import { nestingDirs, removeNestedCgroups } from "./nested-cgroups.ts";
import { continueFamily, family, parseStat, signal, statOf, stopFamily } from "./processes.ts";
import { until } from "./wait.ts";

interface Launch {
  limits: Limits;
  cgroup?: Cgroup;
}

const bootId = readText("/proc/sys/kernel/random/boot_id").trim();

/** An id names a folder, a cgroup and a host. */
export const isBoxId = (id: string) => /^[a-z0-9][\w-]{0,62}$/i.test(id);

const logBytes = 64 * 1024;

/** One box's folder and the processes that it names. Nothing is kept in memory, so any service can take over. */
export class Machine {
  readonly id: string;
  readonly dir: string;

  constructor(boxesDir: string, id: string) {
    if (!isBoxId(id)) throw new Error(`${JSON.stringify(id)} is no box id.`);
    this.id = id;
    this.dir = join(boxesDir, id);
  }

  path(name: string): string {
    return join(this.dir, name);
  }

  hasBooted(): boolean {
    return existsSync(this.path("work"));
  }

  /** Written before anything is made, so whatever an interrupted launch left can be found. */
  recordLaunch(launch: Launch): void {
    writeFileSync(this.path("launch.new"), `${bootId}\n${JSON.stringify(launch)}`);
    renameSync(this.path("launch.new"), this.path("launch"));
  }

  /** What the machine was started with, unless it was stopped or the host has rebooted since. */
  launch(): Launch | undefined {
    const [boot, json] = readText(this.path("launch")).split("\n");
    return boot === bootId && json ? JSON.parse(json) : undefined;
  }

  /** The pid in a saved line of /proc/PID/stat, if it still is that process: pids are reused, birth times are not. */
  #living(file: "init" | "launcher"): number | undefined {
    const saved = parseStat(readText(this.path(file)));
    if (!saved.born || !this.launch()) return undefined;
    const now = statOf(saved.pid);
    return now.alive && now.born === saved.born ? saved.pid : undefined;
  }

  /** A launch goes on when its service is killed. */
  async settled(): Promise<void> {
    await until("an earlier launch to end", () => !this.#living("launcher"));
  }

  init(): number | undefined {
    return this.#living("init");
  }

  processes(): number[] {
    const [init, cgroup] = [this.init(), this.launch()?.cgroup];
    if (cgroup && nestingDirs(cgroup).length === 0) return membersOf(cgroup);
    return init ? family(init) : [];
  }

  state(): MachineState {
    const [init, cgroup] = [this.init(), this.launch()?.cgroup];
    if (!init) return "off";
    return (cgroup ? isFrozen(cgroup) : statOf(init).stopped) ? "frozen" : "running";
  }

  async freeze(): Promise<void> {
    const [init, cgroup] = [this.init(), this.launch()?.cgroup];
    if (init) await (cgroup ? freezeCgroup(cgroup) : stopFamily(init));
  }

  thaw(): void {
    const [init, cgroup] = [this.init(), this.launch()?.cgroup];
    if (cgroup) thawCgroup(cgroup);
    else if (init) continueFamily(init);
  }

  /** Ends every process and removes the cgroup. The kernel kills a pid namespace along with its first process. */
  async halt(): Promise<void> {
    const [init, cgroup] = [this.init(), this.launch()?.cgroup];
    if (init) signal(init, "SIGKILL");
    if (cgroup) await removeNestedCgroups(cgroup);
    await until("the box's processes to end", () => {
      if (!cgroup) return !this.init();
      for (const pid of membersOf(cgroup)) signal(pid, "SIGKILL");
      // Version 1 holds a frozen process even against SIGKILL.
      thawCgroup(cgroup);
      return !this.init() && removeCgroup(cgroup);
    });
    for (const name of ["init", "launcher", "launch"]) rmSync(this.path(name), { force: true });
  }

  /** The last words of the runtime and boxd. */
  logTail(): string {
    const fd = unlessGone(() => openSync(this.path("log"), "r"));
    if (fd === undefined) return "";
    const tail = Buffer.alloc(2000);
    const length = readSync(fd, tail, { position: Math.max(0, fstatSync(fd).size - tail.length) });
    closeSync(fd);
    return tail.toString("utf8", 0, length).trim();
  }

  trimLog(): void {
    if ((statSync(this.path("log"), { throwIfNoEntry: false })?.size ?? 0) <= logBytes) return;
    const tail = this.logTail();
    writeFileSync(this.path("log"), `${tail}\n`);
  }
}
