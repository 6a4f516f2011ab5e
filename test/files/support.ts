import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import type { ArgumentsOf } from "../../tools/index.ts";
import { connectAdapter, envFor } from "../support/mcp.ts";
import { scratchDir, type TestService, useService } from "../support/service.ts";

/** Git without the settings of whoever runs the tests. */
export const plainGit = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", XDG_CONFIG_HOME: "/nonexistent" };
export const IDENTITY = "-c user.name=Tester -c user.email=tester@example.com";

export const sh = (cwd: string, script: string): string =>
  execFileSync("bash", ["-ec", `git() { command git ${IDENTITY} -c protocol.file.allow=always "$@"; }; ${script}`], {
    cwd,
    env: { ...process.env, ...plainGit },
    encoding: "utf8",
    stdio: "pipe",
  });

export function write(folder: string, files: Record<string, string | Buffer>): string {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export const COMMIT_ALL = "git init -qb main; git add -A; git commit -qm first";

/** Prints every name below the current folder with its kind, mode, target and content. It runs here and in a box. */
export const DESCRIBE = `export LC_ALL=C; skip='( -name .git -o -name .sbx ) -prune -o'
  { find . -mindepth 1 $skip -type f -printf '%p %m\\n' -o -printf '%p %y %l\\n'; find . $skip -type f -exec md5sum {} +; } | sort | cat -v`;

export async function expectSame(project: { here(cmd: string): string; there(cmd: string): Promise<string> }) {
  expect(await project.there(DESCRIBE)).toBe(project.here(DESCRIBE));
}

/** A service with one box and one adapter, and scratch folders, for the tests of a file. */
export function useFiles(flags?: string[]) {
  const service = useService(flags);
  const scratch = scratchDir("files");
  let count = 0;
  const connect = (env: Record<string, string> = {}) =>
    connectAdapter({ ...envFor(service), ...plainGit, HOME: scratch, TMPDIR: scratch, ...env });
  const world = {
    service,
    scratch,
    connect,
    agent: undefined as unknown as Awaited<ReturnType<typeof connectAdapter>>,
    box: undefined as unknown as Awaited<ReturnType<TestService["box"]>>,

    /** A local folder of its own, and a dest of its own in the box. */
    project(files: Record<string, string | Buffer> = {}, script = "") {
      const dest = `p${++count}`;
      const local = join(scratch, dest);
      mkdirSync(local);
      write(local, files);
      if (script) sh(local, script);
      return {
        local,
        dest,
        here: (command: string) => sh(local, command),
        there: (command: string) => world.box.sh(`set -e; cd ${dest}; ${command}`),
        sync: (more: Partial<ArgumentsOf<"sandbox_sync">> = {}, agent = world.agent) =>
          agent.call("sandbox_sync", { id: world.box.id, localPath: local, dest, ...more }),
      };
    },
  };
  beforeAll(async () => {
    [world.box, world.agent] = await Promise.all([service.box(), connect()]);
  });
  afterAll(async () => {
    await world.agent.close();
    rmSync(scratch, { recursive: true, force: true });
  });
  return world;
}

export const peakMiB = (pid: number) =>
  Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
