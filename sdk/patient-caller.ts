// Calls any tool for a caller that has no deadline: it asks again for as long as the answer is "not yet".
import type { Tool } from "../tools/define.ts";
import { findTool } from "../tools/index.ts";
import { withRetryKey } from "../tools/retries.ts";
import { parseArguments } from "../tools/validate.ts";
import type { Client } from "./client.ts";
import { createFileTools } from "./files/index.ts";
import { stopCommand } from "./streamed-command.ts";

type Fields = Record<string, unknown>;

interface Waiting {
  signal?: AbortSignal | undefined;
  /** Gets each answer that is not the last: a start's progress, or the link that a person is to open. */
  onPending?(result: Fields): unknown;
}

function goesOn({ name, keepsDeadline, retryKey }: Tool, args: Fields, result: Fields): boolean {
  if (name === "sandbox_start") return result.status === "starting";
  if (name === "sandbox_procs") return !!result.stillRunning && args.timeoutSec === undefined;
  // The same call joins work that goes on, unless the tool has a wait of its own.
  return !!result.stillRunning && (!keepsDeadline || !!retryKey);
}

export function patientCaller(client: Client) {
  const files = createFileTools(client);
  const localHandlers = files.handlers as unknown as Record<string, (input: Fields) => Promise<Fields>>;

  async function askPerson({ name }: Tool, args: Fields, { signal, onPending }: Waiting): Promise<Fields> {
    const ask = (args: Fields) => client.callUnchecked(name, args, signal) as Promise<Fields>;
    let result = await ask({ ...args, waitSec: 0 });
    if (result.outcome === "timed_out") await onPending?.(result);
    const resume = result.reviewId ? { reviewId: result.reviewId } : { id: args.id };
    while (result.outcome === "timed_out") result = await ask(resume);
    return result;
  }

  async function call(name: string, given: Fields, waiting: Waiting = {}): Promise<Fields> {
    const { signal, onPending } = waiting;
    const tool = findTool(name);
    // First, so that a mistake starts no service and no sign-in.
    const input = parseArguments(tool.input, given);
    signal?.throwIfAborted();
    const local = localHandlers[name];
    if (local) return local(input);
    if (tool.box === "wake") await files.settled(String(given.id));
    if (tool.waitsForPerson && given.waitSec === undefined) return askPerson(tool, given, waiting);
    const args = withRetryKey(tool, given);
    for (;;) {
      const result = (await client.callUnchecked(name, args, signal).catch(async (error) => {
        if (signal?.aborted && tool.retryKey === "execId") await stopCommand(client, args.id, args.execId);
        throw error;
      })) as Fields;
      if (!goesOn(tool, args, result)) return result;
      await onPending?.(result);
    }
  }

  return {
    call: (...args: Parameters<typeof call>) =>
      call(...args).catch((error) => Promise.reject(args[2]?.signal?.aborted ? args[2].signal.reason : error)),
    settled: files.settled,
  };
}
