import type { Tool } from "../../tools/define.ts";
import { asSandboxError, SandboxError } from "../../tools/errors.ts";
import type { Call } from "./call.ts";
import { log } from "./log.ts";

export type OnCallEnd = (tool: Tool, outcome: string, ms: number) => void;

/** How a stream fails when its caller has hung up, which is no fault of the service. */
const CUT: unknown[] = ["ERR_STREAM_PREMATURE_CLOSE", "ERR_STREAM_UNABLE_TO_PIPE", "ABORT_ERR", "ECONNRESET"];

/** Gives a function that runs a call and logs how it ended. Its arguments and result stay out: they may hold secrets. */
export const callLogger =
  (message: string, onEnd?: OnCallEnd) =>
  async <T>(tool: Tool, call: Omit<Call, "signal"> & Partial<Call>, work: () => Promise<T>): Promise<T> => {
    const { requestId, door, caller, signal } = call;
    const startedAt = performance.now();
    let outcome = "ok";
    try {
      return await work();
    } catch (err) {
      // Express marks a body that cannot be read with a status, and the door refuses it.
      const isUnreadable = !(err instanceof SandboxError) && Number((err as { status?: number }).status) < 500;
      outcome = isUnreadable ? "invalid_argument" : asSandboxError(err).code;
      if (signal?.aborted && CUT.includes((err as { code?: unknown }).code)) outcome = "connection_lost";
      if (outcome === "internal") log.error({ err, requestId, tool: tool.name }, "A call failed");
      throw err;
    } finally {
      const ms = performance.now() - startedAt;
      onEnd?.(tool, outcome, ms);
      const { accountId, memberId } = caller;
      log.debug({ requestId, tool: tool.name, door, accountId, memberId, outcome, ms: Math.round(ms) }, message);
    }
  };
