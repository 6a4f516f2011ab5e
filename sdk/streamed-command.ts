// Runs a command and reads its output as it comes, through lost connections and restarts of the service.
import type { IncomingMessage } from "node:http";
import { SandboxError } from "../tools/errors.ts";
import type { OutputOf } from "../tools/index.ts";
import { newRetryKey } from "../tools/retries.ts";
import { STREAM_TYPE, type StreamEvent, type StreamName } from "../tools/streamed.ts";
import type { Transport } from "./transport.ts";

const MAX_FRUITLESS_ATTEMPTS = 4;
/** An attempt that lasted this long was a success, even of a silent command. */
const LASTED_MS = 10_000;

type Result = OutputOf<"sandbox_exec">;

interface Reader {
  /** The command waits for it. If it throws, the command is stopped. */
  write(stream: StreamName, bytes: Buffer): unknown;
  /** Stops the command. */
  signal?: AbortSignal | undefined;
}

async function* eventsOf(response: IncomingMessage): AsyncGenerator<StreamEvent> {
  let rest = "";
  try {
    for await (const text of response.setEncoding("utf8") as AsyncIterable<string>) {
      const [first, ...lines] = text.split("\n");
      rest += first;
      for (const line of lines) {
        if (rest) yield JSON.parse(rest);
        rest = line;
      }
    }
  } catch {
    // A stream that was cut has no result.
  }
}

/** `isWhole` is false if some of the output could not be read again after a lost connection. */
export async function streamCommand(
  transport: Transport,
  tool: { name: string; retryKey?: string },
  given: Record<string, unknown>,
  { write, signal }: Reader,
): Promise<{ result: Result; isWhole: boolean }> {
  const execId = given.execId ?? newRetryKey();
  const mayJoin = tool.retryKey === "execId";
  const body = JSON.stringify(mayJoin ? { ...given, execId } : given);
  const delivered = { stdout: 0, stderr: 0 };
  let isWhole = true;
  let isReaderBroken = false;

  async function attempt(): Promise<Result> {
    const options = { body, headers: { accept: STREAM_TYPE }, signal, repeatable: mayJoin };
    const response = await transport.request("POST", `/v1/tools/${tool.name}`, options);
    // Each attempt hears the output from its start.
    const known = { ...delivered };
    let result: Result | undefined;
    // Read to its end, so that the connection serves the next call.
    for await (const event of eventsOf(response)) {
      if ("failure" in event) throw new SandboxError(event.failure.code, event.failure.error, event.failure.hint);
      if ("result" in event) result = event.result as Result;
      else if ("cut" in event) [isWhole, known[event.cut]] = [false, 0];
      else {
        const bytes = Buffer.from(event.data, "base64");
        const fresh = bytes.subarray(known[event.stream]);
        known[event.stream] -= bytes.length - fresh.length;
        delivered[event.stream] += fresh.length;
        isReaderBroken = true;
        if (fresh.length) await write(event.stream, fresh);
        isReaderBroken = false;
      }
    }
    if (result) return result;
    throw new SandboxError("connection_lost", "The connection was lost while the command ran.");
  }

  signal?.throwIfAborted();
  for (let fruitless = 1; ; fruitless++) {
    const startedAt = Date.now();
    try {
      return { result: await attempt(), isWhole };
    } catch (error) {
      if (signal?.aborted || isReaderBroken) {
        if (mayJoin) await stopCommand(transport, given.id, execId);
        throw signal?.aborted ? signal.reason : error;
      }
      if (Date.now() - startedAt > LASTED_MS) fruitless = 0;
      const isLost = ["connection_lost", "box_unreachable"].includes((error as SandboxError).code);
      if (!isLost || !mayJoin || fruitless === MAX_FRUITLESS_ATTEMPTS) throw error;
    }
  }
}

/** The command may have ended, or its box. */
export const stopCommand = (transport: Transport, id: unknown, bgId: unknown): Promise<unknown> =>
  transport.post("sandbox_procs", { id, action: "stop", bgId, tailBytes: 0 }).catch(() => {});
