// A tool of the catalog as a subcommand.
import { type Command, Option } from "commander";
import type { Tool } from "../tools/define.ts";
import { asSandboxError, type SandboxError } from "../tools/errors.ts";
import { parseArguments } from "../tools/validate.ts";
import type { Format } from "./call.ts";
import { exitCodeOf, NOT_RUN, runsCommand, streamToTerminal } from "./exec.ts";
import { mistake, reportFailure, tell } from "./failure.ts";
import { addFlags } from "./flags.ts";
import { untilInterrupted } from "./interruption.ts";

type Fields = Record<string, unknown>;

async function run(tool: Tool, args: Fields, format: Format): Promise<number> {
  const callAndShow = async (signal?: AbortSignal) =>
    (await import("./call.ts")).callAndShow(tool, args, format, signal);
  if (!runsCommand(tool)) {
    // A reader that has had enough, such as `head`, is no failure.
    process.stdout.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code === "EPIPE") process.exit();
      tell(`The result could not be written: ${error.message}`);
      process.exit(1);
    });
    return Number((await callAndShow()).ok === false);
  }
  // First, so that a mistake starts no service and no sign-in.
  parseArguments(tool.input, args);
  const work =
    format.json || format.print ? callAndShow : (signal: AbortSignal) => streamToTerminal(tool, args, signal);
  return exitCodeOf(await untilInterrupted<Fields>(work));
}

/** Where what an agent is told does not hold here. */
const descriptions: Record<string, string> = {
  sandbox_exec:
    "Run a command in a box, as root under `bash -l` in /work. Its output comes as it is written, its exit code is ours, and Ctrl-C stops it. Give one quoted shell line, or -- and then a program with its arguments.",
};

/** The usual hint lists the arguments as JSON spells them, which no flag does. */
const forFlags = (error: SandboxError, command: string) =>
  error.hint.includes("The arguments are:")
    ? mistake(error.message, `See \`parallelsandbox ${command} --help\`.`)
    : error;

function headingOf({ scope = "sandbox" }: Tool): string {
  return scope === "sandbox" ? "Boxes:" : scope === "operator" ? "For the operator:" : "Your account:";
}

export function addToolCommand(program: Command, tool: Tool, names: string[], withFlags: boolean): void {
  const [name = tool.name, ...aliases] = names;
  const command = program.command(name, { hidden: tool.restOnly }).aliases(aliases).helpGroup(headingOf(tool));
  command.summary(tool.summary.replace(/[.:] .*|\.$/s, "")).description(descriptions[tool.name] ?? tool.summary);
  if (!withFlags) return;
  const readArgs = addFlags(command, tool);
  command.option("--json", "print the result, or the failure, as JSON");
  command.addOption(new Option("--print <field>", "print only this field of the result, such as id").conflicts("json"));
  command.action(async (format: Format) => {
    try {
      process.exitCode = await run(tool, await readArgs(), format);
    } catch (error) {
      if (format.json) console.log(JSON.stringify(asSandboxError(error)));
      else reportFailure(forFlags(asSandboxError(error), name));
      process.exitCode = runsCommand(tool) ? NOT_RUN : 1;
    }
  });
  if (!runsCommand(tool)) return;
  command.showHelpAfterError("Put -- before a command that has flags of its own.");
  // A script must not take a mistake in the flags for the command's own failure.
  command.exitOverride(({ exitCode }) => process.exit(exitCode && NOT_RUN));
}
