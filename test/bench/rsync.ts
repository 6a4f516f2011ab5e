// What the suites that race rsync share.
import { randomBytes } from "node:crypto";
import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { COMMIT_ALL, sh, write } from "../files/support.ts";
import { needProgram } from "../support/programs.ts";
import { run, scratchDir } from "../support/service.ts";
import { type Bench, race, type Suite } from "./harness.ts";

export const againstRsync =
  (work: (bench: Bench, scratch: string, rsync: string) => Promise<void>): Suite =>
  async (bench) => {
    const [scratch, rsync] = [scratchDir("sync"), await needProgram("rsync")];
    await work(bench, scratch, rsync).finally(() => rmSync(scratch, { recursive: true, force: true }));
  };

/**
 * Before each turn. A virtual machine gives free memory back to its host, and a contender that met such memory would
 * wait up to 1.5 s for each GB.
 */
export const flushAndTouchMemory = (cwd: string) =>
  run("sh", ["-ec", "sync -f .; dd if=/dev/zero of=touched bs=1M count=1500 status=none; rm touched"], { cwd });

const pathOf = (n: number) => `package${Math.floor(n / 1000)}/src/module${Math.floor(n / 20) % 50}/file${n}.ts`;

/** Text that compresses about as well as source code does, committed and packed as a clone is. */
export function makeRepo(scratch: string, rsync: string, files: number, fileBytes: number) {
  const localPath = join(scratch, "repo");
  const lineOf = () => `export const value${randomBytes(6).toString("hex")} = compute(input, options);\n`;
  for (let n = 0; n < files; n++) {
    const lines = Array.from({ length: Math.ceil(fileBytes / 50) }, lineOf);
    write(localPath, { [pathOf(n)]: lines.join("").slice(0, fileBytes) });
  }
  write(localPath, { ".gitignore": "node_modules\ndist\n*.log\n" });
  // Git puts what it takes for big straight into one pack.
  const settings = "git init -qb main; git config gc.auto 0; git config core.bigFileThreshold 1";
  sh(
    localPath,
    `${settings}; ${COMMIT_ALL}; git config --unset core.bigFileThreshold; git repack -adq --window=0; sync -f .`,
  );
  return {
    localPath,
    label: `${files.toLocaleString("en-US")} files`,
    edit: async () => appendFileSync(join(localPath, pathOf(7)), "// edit\n"),
    copy: (dest: string) => run(rsync, ["-a", "--delete", `${localPath}/`, join(scratch, dest)]),
  };
}

/** The box has the repo in `repo0`, and rsync in `copy0`. */
export async function raceEdits(
  { agent, report }: Bench,
  id: string,
  repo: ReturnType<typeof makeRepo>,
  rounds: number,
) {
  const { localPath, label, edit } = repo;
  const sync = (watch?: boolean) => agent.call("sandbox_sync", { id, localPath, dest: "repo0", watch });
  const rsync = () => repo.copy("copy0");
  async function ours() {
    const result = await sync();
    if (result.sentFiles !== 1) throw new Error(`Sent ${JSON.stringify(result)}`);
  }
  const asked = await race(rounds, { ours, rsync }, edit);
  report({ work: `one edit in ${label}`, ours: asked.ours, peer: { name: "rsync", value: asked.rsync }, target: 2 });

  await sync(true);
  async function read() {
    await edit();
    const { content } = await agent.call("sandbox_files", { id, action: "read", path: `repo0/${pathOf(7)}` });
    if (content !== readFileSync(join(localPath, pathOf(7)), "utf8")) throw new Error("The edit has not arrived.");
  }
  // The pause lets the watch deal with rsync's edit outside anyone's time.
  const watched = await race(rounds, { ours: read, rsync: () => edit().then(rsync) }, () => sleep(50));
  const work = `one edit in ${label} with watch, until read back in the box`;
  report({ work, ours: watched.ours, peer: { name: "rsync", value: watched.rsync }, target: 10 });
  await sync(false);
}
