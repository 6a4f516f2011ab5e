// The service under soak, which is killed and started again on the same port.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "../../sdk/client.ts";
import { readAddress, readKey } from "../../sdk/local-home.ts";
import { messageOf } from "../../tools/errors.ts";
import { within } from "../../tools/waits.ts";
import { cleanEnv, cliPath, run } from "../support/service.ts";
import type { Disk } from "./disk.ts";
import type { Ledger } from "./ledger.ts";

const probe = new URL("probe.mjs", import.meta.url).href;
/** Short, so that boxes fall asleep between their calls. */
const IDLE_SEC = 6;
/** Its last words may be read after its end. */
const LAST_WORDS_MS = 1000;

export class Service {
  url = "";
  key = "";
  /** The judge's way in, which no proxy cuts. */
  readonly client = new Client(async () => ({ url: this.url, key: this.key }));
  #process: ChildProcess | undefined;
  #starting: Promise<void> | undefined;

  constructor(
    private readonly disk: Disk,
    private readonly logPath: string,
    private readonly ledger: Ledger,
  ) {}

  get data(): string {
    return join(this.disk.dir, "data");
  }

  get pid(): number | undefined {
    return this.#process?.pid;
  }

  /** As a supervisor would. Only a full disk excuses a start that fails. */
  start(): Promise<void> {
    this.#starting ??= this.#startWithRoom().finally(() => {
      this.#starting = undefined;
    });
    return this.#starting;
  }

  async #startWithRoom(): Promise<void> {
    const triedAt = Date.now();
    await this.#spawn().catch((error) => {
      if (!this.disk.wasFullSince(triedAt)) throw error;
      return this.#startWithRoom();
    });
  }

  async #spawn(): Promise<void> {
    const port = this.url ? new URL(this.url).port : "0";
    const flags = ["--no-setup", "--driver", "local", "--data", this.data, "--port", port, "--idle-sec", `${IDLE_SEC}`];
    const child = spawn(process.execPath, ["--expose-gc", "--import", probe, cliPath, "serve", ...flags], {
      env: cleanEnv,
      stdio: ["ignore", "pipe", "pipe", "ipc"],
    });
    let lastWords = "";
    const closed = once(child, "close");
    const ended = once(child, "exit").then(async ([code, signal]) => {
      appendFileSync(this.logPath, `${new Date().toISOString()} The service ended with ${signal ?? code}\n`);
      await within(LAST_WORDS_MS, closed);
      return `with ${signal ?? `exit code ${code}`}, after: ${lastWords}`;
    });
    await new Promise<void>((resolve, reject) => {
      const onLine = (line: string) => {
        this.#read(line);
        lastWords = `${lastWords}${line}\n`.slice(-2000);
        if (line.includes("is ready at")) resolve();
        if (line.includes("No box can start")) child.kill("SIGKILL");
      };
      for (const input of [child.stdout, child.stderr]) if (input) createInterface({ input }).on("line", onLine);
      void ended.then((how) => reject(new Error(`The service did not start. It ended ${how}`)));
    });
    this.#process = child.once("exit", async () => {
      if (this.#process !== child) return;
      this.#process = undefined;
      this.ledger.violate("service crashed", await ended);
      await this.start().catch((error) => this.ledger.violate("stuck", messageOf(error)));
    });
    this.url ||= readAddress(this.data)?.url ?? "";
    this.key = readKey(this.data);
  }

  #read(line: string): void {
    appendFileSync(this.logPath, `${line}\n`);
    if (/"Unhandled rejection"|^\(node:\d+\)/.test(line)) this.ledger.violate("service warned", line.slice(0, 1000));
    const message = /^\{"level":"error".*"msg":"(.*)"\}$/.exec(line)?.[1];
    if (message) this.ledger.count(`logged: ${message.replace(/sbx-\w+/, "a box")}`);
  }

  async kill(signal: NodeJS.Signals): Promise<void> {
    const child = this.#process;
    this.#process = undefined;
    if (!child?.kill(signal)) return;
    const [code, cause] = await once(child, "exit");
    if (signal === "SIGTERM" && code !== 0) this.ledger.violate("service crashed", `on SIGTERM, with ${cause ?? code}`);
  }

  /** Resolves to the bytes that the service holds. */
  async probe(request: "measure" | "leak"): Promise<number> {
    if (!this.#process) throw new Error("The service is not running.");
    this.#process.send(request);
    return (await once(this.#process, "message"))[0];
  }

  async down(): Promise<void> {
    await this.kill("SIGTERM");
    await run(process.execPath, [cliPath, "down", "--driver", "local", "--data", this.data], { env: cleanEnv });
  }
}
