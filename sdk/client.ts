import { type ArgumentsOf, findTool, type OutputOf, type ToolsIn } from "../tools/index.ts";
import { isRepeatable, withRetryKey } from "../tools/retries.ts";
import { Transport } from "./transport.ts";

export { readBody } from "./http.ts";

/** Calls the catalog's tools, and repeats a call after a lost connection where that is harmless. */
export class Client extends Transport {
  call<Name extends ToolsIn<"service">>(name: Name, args: ArgumentsOf<Name>, signal?: AbortSignal) {
    return this.callUnchecked(name, args, signal) as Promise<OutputOf<Name>>;
  }

  /** For names and arguments that come from outside. The service checks them. */
  async callUnchecked(name: string, args: unknown, signal?: AbortSignal): Promise<object> {
    const tool = findTool(name);
    const body = withRetryKey(tool, (args ?? {}) as Record<string, unknown>);
    return this.post(name, body, { signal, repeatable: isRepeatable(tool) });
  }
}
