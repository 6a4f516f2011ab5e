import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { sql } from "kysely";
import { afterAll, beforeAll } from "vitest";
import { Client } from "../../sdk/client.ts";
import { keyFileOf, readAddress } from "../../sdk/local-home.ts";
import { openSqlite } from "../../server/platform/database.ts";
import type { ArgumentsOf } from "../../tools/index.ts";
import { sharedEnv } from "../replicas/shared-env.ts";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const cliPath = join(root, "dist/cli/main.js");
export const run = promisify(execFile);

/** The machine's environment without its own ParallelSandbox settings. */
export const cleanEnv = Object.fromEntries([
  ...Object.entries(process.env).filter(([name]) => !/^(PARALLELSANDBOX_|PSBX_|CLAUDE_CODE_SESSION_ID)/.test(name)),
  ["PARALLELSANDBOX_NO_BROWSER", "1"],
]) as Record<string, string>;

export const scratchDir = (name: string) => mkdtempSync(join(tmpdir(), `psbx-${name}-`));

/** Waits until `check` stops throwing. */
export async function eventually<T>(check: () => T | Promise<T>, timeout = 30_000): Promise<T> {
  for (const deadline = Date.now() + timeout; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export async function takeDown(data: string): Promise<void> {
  await run(process.execPath, [cliPath, "down", "--data", data], { env: cleanEnv });
  // As an ordinary user, disks belong to other ids, and only a user namespace can delete them.
  await rm(data, { recursive: true, force: true }).catch(() =>
    run("unshare", ["--map-auto", "--map-root-user", "rm", "-rf", data]),
  );
}

/** Gives the output of a command that must succeed. */
export const shellOf =
  ({ client }: { client: Client }, id: string) =>
  async (cmd: string) => {
    let result = await client.call("sandbox_exec", { id, cmd });
    // On a loaded machine it may outlast one call.
    while (result.stillRunning) result = await client.call("sandbox_exec", { id, cmd, execId: result.execId });
    if (result.exitCode !== 0) throw new Error(`${cmd} gave ${JSON.stringify(result)}`);
    return result.stdout;
  };

/** A real service in a process and a data folder of its own. */
export class TestService {
  readonly data = scratchDir("data");
  readonly client = new Client(async () => ({ url: this.url, key: this.key }));
  url = "";
  key = "";
  output = "";
  process!: ChildProcess;
  #storage: Record<string, string> | undefined;

  constructor(
    private readonly flags: string[] = [],
    private readonly env: Record<string, string> = {},
  ) {}

  /** The command line program, as this service's user runs it. */
  protected async command(): Promise<[string, ...string[]]> {
    return [process.execPath, cliPath];
  }

  /** A later start keeps the port of the first. */
  async start(): Promise<this> {
    const port = this.url ? new URL(this.url).port : "0";
    const [program, ...first] = await this.command();
    const args = [...first, "serve", "--no-setup", "--data", this.data, "--port", port, "--pool", "1", ...this.flags];
    const { TEST_POSTGRES_URL, TEST_S3_URL } = process.env;
    if (TEST_POSTGRES_URL && TEST_S3_URL) this.#storage ??= await sharedEnv(TEST_POSTGRES_URL, TEST_S3_URL);
    this.output = "";
    this.process = spawn(program, args, {
      env: { ...cleanEnv, ...this.#storage, ...this.env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    await new Promise<void>((resolve, reject) => {
      const fail = () => reject(new Error(`The service did not start:\n${this.output}`));
      const onData = (text: string) => {
        this.output += text;
        if (this.output.includes("is ready at")) resolve();
        if (this.output.includes("No box can start")) fail();
      };
      for (const stream of [this.process.stdout, this.process.stderr]) stream?.setEncoding("utf8").on("data", onData);
      this.process.once("close", fail);
    });
    this.url = readAddress(this.data)?.url ?? "";
    this.key = readFileSync(keyFileOf(this.data), "utf8").trim();
    return this;
  }

  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    this.process.kill(signal);
    await once(this.process, "exit");
  }

  /** Runs a statement on its database, whichever kind that is. */
  async sql(statement: string): Promise<void> {
    const url = this.#storage?.PARALLELSANDBOX_DATABASE_URL;
    if (!url) {
      const db = openSqlite(join(this.data, "service.db"));
      return void (await sql
        .raw(statement)
        .execute(db)
        .finally(() => db.destroy()));
    }
    const client = new (await import("pg")).default.Client(url);
    await client.connect();
    await client.query(statement).finally(() => client.end());
  }

  /** Starts a box, and gives a short way to run commands in it. */
  async box(args: ArgumentsOf<"sandbox_start"> = {}) {
    const { id } = await this.client.call("sandbox_start", args);
    const exec = (cmd: string, more: Partial<ArgumentsOf<"sandbox_exec">> = {}) =>
      this.client.call("sandbox_exec", { id, cmd, ...more });
    return { id, exec, sh: shellOf(this, id) };
  }

  close = () => takeDown(this.data);
}

/** One service for the tests of a file. */
export function useService(flags?: string[], env?: Record<string, string>): TestService {
  const service = new TestService(flags, env);
  beforeAll(async () => void (await service.start()));
  afterAll(service.close);
  return service;
}
