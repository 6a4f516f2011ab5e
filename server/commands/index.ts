import type { z } from "zod";
import * as boxd from "../../boxd/protocol/commands.ts";
import { afterLoss, SandboxError } from "../../tools/errors.ts";
import type { InputOf, OutputOf } from "../../tools/index.ts";
import { newRetryKey } from "../../tools/retries.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Downloads } from "../downloads/index.ts";
import type { Box, BoxCall, Handlers, OpenBox } from "../platform/call.ts";
import { Extensions } from "../platform/extensions.ts";
import { iso } from "../platform/time.ts";
import { whileFollowing } from "./follow.ts";
import { showOutput } from "./output.ts";
import { plainText } from "./plain-text.ts";

/** Twice what boxd keeps of a log, which may grow while it is read. */
const MAX_LOG_BYTES = 32 * 2 ** 20;

const timeLeft = ({ deadline }: BoxCall) => Math.max(0, deadline - Date.now());

function hintFor(input: InputOf<"sandbox_exec">, result: OutputOf<"sandbox_exec">): string | undefined {
  if (result.timedOut) return `It was killed after ${input.timeoutSec} s. Raise timeoutSec, or use background.`;
  if (result.stillRunning) return 'It is still running. Wait for it with sandbox_procs {action: "wait", bgId: execId}.';
  if (result.ready !== false) return undefined;
  return result.exitCode === undefined
    ? "It is running, but is not ready yet. Read its log with sandbox_procs."
    : "It ended before it was ready.";
}

/** How another feature takes part in commands. */
interface CommandExtension {
  /** Variables that every command of the box gets. The caller's own win. */
  env?(box: OpenBox): Promise<Record<string, string>>;
  /** Changes a log on its way to a download. Only one feature may. `isCut` when the command did not get to finish. */
  log?(box: Box, bytes: AsyncIterable<Buffer>, isCut: boolean): Promise<AsyncIterable<Buffer>>;
  /** Masks output on its way to a caller who reads it as it comes. Only one feature may. */
  live?(box: Box, bytes: AsyncIterable<Buffer>): Promise<AsyncIterable<Buffer>>;
  /** What the agent should hear with the next result. */
  notices?(box: Box): Promise<string[]>;
  /** Adds to the result of a command. */
  answered?(
    reply: z.output<typeof boxd.exec.reply>,
    call: BoxCall,
  ): Promise<Partial<OutputOf<"sandbox_exec">>> | undefined;
}

export function createCommands({ boxes, downloads }: { boxes: Boxes; downloads: Downloads }) {
  const extensions = new Extensions<CommandExtension>();
  const envOf = (box: OpenBox) => extensions.gather((extension) => extension.env?.(box));

  async function saveLog(execId: string, isCut: boolean, call: BoxCall): Promise<string> {
    const { bytes } = await call.box.link.open(boxd.commandLog, { execId });
    const [content = bytes] = await extensions.ask((extension) => extension.log?.(call.box, bytes, isCut));
    return (await downloads.save(call, { name: `${execId}.log`, content, maxBytes: MAX_LOG_BYTES })).url;
  }

  async function mask(box: Box, bytes: AsyncIterable<Buffer>) {
    const [shown] = await extensions.ask((extension) => extension.live?.(box, bytes));
    if (!shown) throw new Error("No feature masks live output.");
    return shown;
  }

  const handlers: Handlers<"sandbox_exec" | "sandbox_procs"> = {
    async sandbox_exec(input, call) {
      const { id, execId = newRetryKey(), ...spec } = input;
      const background = spec.background || spec.readyPort !== undefined || spec.readyLog !== undefined;
      const request = {
        ...spec,
        execId,
        background,
        env: { ...(await envOf(call.box)), ...spec.env },
      };
      const send = ({ link }: OpenBox) =>
        link.call(boxd.exec, { ...request, waitMs: timeLeft(call) }, { signal: call.signal });
      const sendAgain = (error: SandboxError) => {
        if (error.code !== "box_unreachable" || call.signal.aborted) throw error;
        // Under the same id it cannot run twice, and a box that has restarted tells what became of it.
        return boxes.use(call.box, send).catch((later) => {
          throw afterLoss(error, later);
        });
      };
      const { box, output: sink } = call;
      // A caller who follows tries again by itself, since it alone knows how much it has read.
      const reply = await (sink
        ? whileFollowing({ link: box.link, execId, sink, mask: (bytes) => mask(box, bytes) }, () => send(box))
        : send(box).catch(sendAgain));
      const [stdout, stderr] = [showOutput(reply.stdout), showOutput(reply.stderr)];
      const result: OutputOf<"sandbox_exec"> = { ...reply.ending, stdout: stdout.text, stderr: stderr.text, execId };
      if (stdout.truncated || stderr.truncated) {
        result.truncated = true;
        // The result stands without it: the command may have deleted its own log, or filled the disk.
        const isCut = !reply.ending || !!reply.ending.signal;
        if (!sink) result.outputUrl = await saveLog(execId, isCut, call).catch(() => undefined);
      }
      if (!background && !reply.ending) result.stillRunning = true;
      if (background || reply.hasSurvivors) result.bgId = execId;
      if (result.bgId || result.stillRunning || result.truncated) result.logPath = reply.logPath;
      const notices = reply.notices.concat(...(await extensions.ask((extension) => extension.notices?.(call.box))));
      if (notices.length) result.notices = notices;
      result.ready = reply.ready;
      const more = await extensions.gather((extension) => extension.answered?.(reply, call));
      return { ...result, ...more, hint: hintFor(input, result) };
    },

    async sandbox_procs({ action, bgId, timeoutSec = Number.POSITIVE_INFINITY, tailBytes }, call) {
      if (action !== "list" && !bgId) throw new SandboxError("invalid_argument", `bgId: required for ${action}`);
      const waitMs = Math.min(timeLeft(call), timeoutSec * 1000);
      const request = { action, execId: bgId, waitMs, tailBytes: tailBytes ?? (bgId ? 8192 : 1024) };
      const found = await call.box.link.call(boxd.procs, request, { signal: call.signal });
      const procs = found.map(({ execId, startedAt, ending, logTail, ...rest }) => ({
        bgId: execId,
        ...rest,
        startedAt: iso(startedAt),
        ...ending,
        logTail: plainText(logTail),
      }));
      const isPending = action === "wait" && found.some(({ running, ending }) => running && !ending);
      return { procs, stillRunning: isPending || undefined };
    },
  };

  return { handlers, envOf, extend: extensions.add };
}

export type Commands = ReturnType<typeof createCommands>;
