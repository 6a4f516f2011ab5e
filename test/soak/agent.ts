// One conversation: a real MCP client on a real adapter, which is started again when it has been killed.
import { setTimeout as sleep } from "node:timers/promises";
import { type ErrorCode, errorTable, isErrorCode, messageOf } from "../../tools/errors.ts";
import type { ArgumentsOf, OutputOf, ToolName } from "../../tools/index.ts";
import type { NoteView } from "../../tools/notes.ts";
import { connectAdapter, envFor } from "../support/mcp.ts";
import type { World } from "./world.ts";

/** Longer than any run of faults. */
const PATIENCE_MS = 90_000;

/** What killing, cutting and filling may cause. Any other failure is a fault of the product. */
const expected: ErrorCode[] = [
  "box_failed",
  "box_stopped",
  "box_unreachable",
  "connection_lost",
  "not_ready",
  "service_unreachable",
];

const forLackOfRoom: ErrorCode[] = ["disk_full", "machine_full"];

/** A call with no result, which the ledger has been told of. */
export class Failed extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }

  /** The id of the box that it says is stopped or has failed. */
  get boxEnded(): string | undefined {
    return ["box_stopped", "box_failed"].includes(this.code) ? /sbx-\w+/.exec(this.message)?.[0] : undefined;
  }

  get promisesNothingRan(): boolean {
    return errorTable[this.code].status === 503;
  }
}

/** Makes the call again until it is answered. */
export async function insist<T>(call: () => Promise<T>): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(500)) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof Failed) || error.boxEnded) throw error;
      if (Date.now() > deadline) throw new Error(`It never came back: ${error.message}`);
    }
  }
}

export class Agent {
  #adapter: Awaited<ReturnType<typeof connectAdapter>> | undefined;
  #answeredAt = 0;

  constructor(
    readonly name: string,
    private readonly world: World,
  ) {}

  async call<Name extends ToolName>(tool: Name, args: ArgumentsOf<Name>): Promise<OutputOf<Name>> {
    const { ledger, proxy, service, scratch } = this.world;
    const env = { ...envFor({ url: proxy.url, key: service.key }), CLAUDE_CODE_SESSION_ID: this.name };
    const adapter = this.#adapter ?? (await connectAdapter(env, { cwd: scratch }));
    this.#adapter = adapter;
    const from = Date.now();
    try {
      const result = await adapter.call(tool, args);
      const { fromHuman, stillRunning } = result as { fromHuman?: NoteView[]; stillRunning?: true };
      ledger.hear(fromHuman);
      this.#answeredAt = Date.now();
      if (stillRunning) throw Object.assign(new Error(JSON.stringify(args).slice(0, 200)), { code: "stillRunning" });
      ledger.count(`answered ${tool}`);
      return result;
    } catch (error) {
      if (this.#adapter === adapter) throw this.#judged(tool, error, from);
      throw new Failed("connection_lost", "Its adapter was killed.");
    }
  }

  kill(): void {
    if (!this.#adapter) return;
    process.kill(this.#adapter.pid, "SIGKILL");
    this.world.ledger.adapterDeaths.push({ agent: this.name, from: this.#answeredAt, to: Date.now() });
    this.#adapter = undefined;
  }

  async close(): Promise<void> {
    await this.#adapter?.close();
    this.#adapter = undefined;
  }

  #judged(tool: ToolName, error: unknown, from: number): Failed {
    const given = (error as { code?: unknown }).code;
    const code = isErrorCode(given) ? given : "internal";
    const { ledger, disk } = this.world;
    ledger.count(`failed with ${code}`);
    const isExplained = forLackOfRoom.includes(code) ? disk.wasFullSince(from) : expected.includes(code);
    if (!isExplained) ledger.violate("wrong error", `${tool} gave ${given}: ${messageOf(error)}`);
    // The adapter itself has died or hangs.
    if (code !== given && given !== "stillRunning") void this.close();
    return new Failed(code, messageOf(error));
  }
}
