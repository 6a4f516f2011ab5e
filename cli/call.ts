// Calls a tool to its end, and prints its result.
import { setTimeout as sleep } from "node:timers/promises";
import { startWithDefaults } from "../adapter/project-file.ts";
import { Client } from "../sdk/client.ts";
import { patientCaller } from "../sdk/patient-caller.ts";
import { stopMarkingAhead } from "../sync/heap.ts";
import type { Tool } from "../tools/define.ts";
import { SandboxError } from "../tools/errors.ts";
import { mistake, tell } from "./failure.ts";
import { withProgress } from "./progress.ts";
import { findService, headers } from "./service.ts";
import { fieldOf, viewOf } from "./views.ts";

type Fields = Record<string, unknown>;

export interface Format {
  json?: true;
  print?: string;
}

/** A slow start says what it waits for each time that its call comes back. */
const START_NEWS_SEC = "3";
const WATCH_CHECK_MS = 2000;

/** Before the call, so that a slip of the finger starts no box. */
function checkField({ output }: Tool, path: string): void {
  const fields = Object.keys((output as { shape?: object }).shape ?? {});
  if (!fields.length || fields.includes(path.split(".")[0] ?? "")) return;
  throw mistake(`--print: the result has no field ${path}.`, `Its fields are: ${fields.join(", ")}.`);
}

export async function callAndShow(tool: Tool, args: Fields, { json, print }: Format, signal?: AbortSignal) {
  if (print) checkField(tool, print);
  if (tool.runsIn === "adapter") stopMarkingAhead();
  const isStart = tool.name === "sandbox_start";
  const client = new Client(findService, isStart ? { ...headers, "x-psbx-tool-wait-sec": START_NEWS_SEC } : headers);
  const { call, settled } = patientCaller(client);
  const result = await withProgress(tool.name.replace(/^sandbox_/, ""), ({ show, say }) => {
    function onPending({ shareUrl, takeoverUrl, status, hint }: Fields) {
      if (tool.waitsForPerson) say(`Waiting for a person at ${shareUrl ?? takeoverUrl}`);
      else if (status === "starting") show(String(hint).replace(/ Go on:.*/s, ""));
    }
    const send = (given: unknown) => call(tool.name, given as Fields, { signal, onPending });
    return (isStart ? startWithDefaults(args, send) : send(args)) as Promise<Fields>;
  });
  process.stdout.write(
    json ? `${JSON.stringify(result)}\n` : print ? fieldOf(result, print) : viewOf(tool, args, result),
  );
  if (result.watching) await keepWatching(() => settled(String(args.id)));
  return result;
}

/** A watch keeps its failures for the next call, and here none comes. */
async function keepWatching(settled: () => Promise<boolean>): Promise<never> {
  tell("Edits flow to the box until you press Ctrl-C.");
  // While the service is away, the edits stay owed.
  const isAway = ({ status }: SandboxError) => status === 502 || status === 503;
  while (await settled().catch((error) => isAway(error) || Promise.reject(error))) await sleep(WATCH_CHECK_MS);
  throw new SandboxError("box_stopped", "The box has stopped, so edits no longer reach it.");
}
