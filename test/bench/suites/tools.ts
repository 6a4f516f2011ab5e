// Every tool of an agent through each door. Ten times the input must take no more than ten times as long.
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { ParallelSandbox } from "../../../sdk/index.ts";
import { catalog, findTool } from "../../../tools/index.ts";
import { launchBrowser } from "../../support/browser.ts";
import { connectHttp } from "../../support/mcp.ts";
import { cleanEnv, cliPath, run, scratchDir } from "../../support/service.ts";
import { median, type Suite, succeeded, timed } from "../harness.ts";
import { type Case, NOT_CALLED, SCALES, type ToolCall, toolCases } from "../tool-calls.ts";

type Door = (...call: ToolCall) => Promise<unknown>;

const ROUNDS = 3;
/** For the pool to fill again. */
const AFTER_START_MS = 150;

/** The CLI fails by itself with its command. */
const requireSuccess = (result: unknown) => Object.hasOwn(Object(result), "exitCode") && succeeded(Object(result));

const flagsOf = (args: object) =>
  Object.entries(args).map(([name, value]) => {
    const flag = name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    return `--${flag}=${typeof value === "string" ? value : JSON.stringify(value)}`;
  });

export const suite: Suite = async ({ service, agent, report }) => {
  const [http, sdk, browser] = [await connectHttp(service), new ParallelSandbox(service), await launchBrowser()];
  const [local, env] = [scratchDir("tools"), { ...cleanEnv, PARALLELSANDBOX_HOME: service.data }];
  const withFiles: Record<string, Door> = {
    stdio: (name, args) => agent.call(name, args as never),
    "the SDK": (name, args) => sdk.call(name, args as never),
    "the CLI": (name, args) => run(process.execPath, [cliPath, name, "--json", ...flagsOf(args)], { env }),
  };
  const doors: Record<string, Door> = {
    ...withFiles,
    "HTTP MCP": (name, args) => http.call(name, args as never),
    REST: (name, args) => service.client.callUnchecked(name, args),
  };
  const uncalled = new Set(catalog.flatMap(({ name, scope, restOnly }) => (scope || restOnly ? [] : name)));

  async function timeOf(make: Case, scale: number, send: Door): Promise<number> {
    const times: number[] = [];
    while (times.length < ROUNDS) {
      const call = await make(scale);
      times.push(await timed(() => send(...call).then(requireSuccess)));
      if (call[0] === "sandbox_start") await sleep(AFTER_START_MS);
    }
    return median(times);
  }

  try {
    const { sized, unsized } = await toolCases(service, browser, local);
    for (const [what, make] of Object.entries({ ...sized, ...unsized })) {
      const [name] = await make(1);
      uncalled.delete(name);
      for (const [door, send] of Object.entries(findTool(name).runsIn === "adapter" ? withFiles : doors)) {
        const times: number[] = [];
        for (const scale of what in sized ? SCALES : [1]) times.push(await timeOf(make, scale, send));
        const [work, [usual = 0, large]] = [`${what}, through ${door}`, times];
        if (large) report({ work, ours: large, peer: { name: "a tenth of the input", value: usual }, target: 0.1 });
        else report({ work, ours: usual });
      }
    }
    for (const name of NOT_CALLED) uncalled.delete(name);
    if (uncalled.size) throw new Error(`These tools have no case: ${[...uncalled].join(", ")}.`);
  } finally {
    await Promise.all([http.close(), browser.close()]);
    rmSync(local, { recursive: true });
  }
};
