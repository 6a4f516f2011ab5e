// With several replicas, a call runs on the one that holds its box.
import type { Tool } from "../../tools/define.ts";
import { findTool } from "../../tools/index.ts";
import { isRepeatable, withRetryKey } from "../../tools/retries.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Call } from "../platform/call.ts";
import { callLogger } from "../platform/call-log.ts";
import type { Context } from "../platform/context.ts";

type Input = Record<string, unknown>;
type Run = (tool: Tool, input: Input, call: Call) => Promise<object>;
type Passed = { name: string; input: Input; call: Omit<Call, "signal"> };

const logged = callLogger("A call from another replica ended");

/** A wait for a person goes on where it was. */
const mayRepeat = (tool: Tool) => isRepeatable(tool) || !!tool.waitsForPerson;

/** Work that outlasts its caller is joined in memory, so the same call again must come to the same replica. */
const mayBeJoined = ({ effect, scope, restOnly, keepsDeadline }: Tool) =>
  effect !== "read" && !scope && !restOnly && !keepsDeadline;

export function atHolders({ replicas, underWay }: Context, boxes: Boxes, run: Run): Run {
  const pass = replicas.atHolder(
    "tool call",
    (_key, { name, input, call }: Passed, signal) => {
      const tool = findTool(name);
      const work = () => logged(tool, call, () => run(tool, input, { ...call, signal }));
      return mayRepeat(tool) ? work() : underWay.run(work);
    },
    ({ name }) => mayRepeat(findTool(name)),
  );

  async function passOn(key: string, tool: Tool, input: Input, { signal, ...call }: Call): Promise<object> {
    if (tool.box) await boxes.find(call.caller.accountId, key);
    return pass(key, { name: tool.name, input: withRetryKey(tool, input), call }, signal);
  }

  return (tool, input, call) => {
    const key = tool.box ? String(input.id) : mayBeJoined(tool) && call.caller.accountId;
    // A stream of output stays where it was asked for, and gets a link of its own to the box.
    return key && !replicas.holds(key) && !("output" in call && call.output)
      ? passOn(key, tool, input, call)
      : run(tool, input, call);
  };
}
