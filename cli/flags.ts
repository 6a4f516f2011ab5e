import { createReadStream } from "node:fs";
import { type Command, Option } from "commander";
import type { z } from "zod";
import type { Tool } from "../tools/define.ts";
import { messageOf } from "../tools/errors.ts";
import { toJsonSchema } from "../tools/json-schema.ts";
import { mistake } from "./failure.ts";
import { readValue, shellLine, valuesIn } from "./values.ts";

interface Property {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
}

/** Optional arguments that may be bare words too, after the required ones. */
const ALSO_BARE: Record<string, string[]> = {
  sandbox_files: ["path"],
  sandbox_procs: ["action", "bgId"],
  sandbox_review: ["id", "what"],
  sandbox_snapshot: ["action", "id"],
};

/** As much as the service takes in one call. */
const MAX_FILE_BYTES = 32 * 2 ** 20;

const kebab = (name: string) => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

function helpOf({ type, description, default: usual }: Property): string {
  const notes = [
    type === "array" && "repeat it, or give JSON",
    type === "object" && "NAME=VALUE, repeated, or JSON",
    usual !== undefined && usual !== false && `default: ${JSON.stringify(usual)}`,
  ].filter(Boolean);
  return [description, notes.length && `(${notes.join("; ")})`].filter(Boolean).join(" ");
}

/** A token that was echoed or saved in an editor has a line end, and maybe a BOM, that are no part of it. */
const asTyped = (text: string) => text.replace(/^\uFEFF/, "").replace(/^([^\r\n]*)\r?\n$/, "$1");

export async function readText(path: string): Promise<string> {
  try {
    const chunks: Buffer[] = [];
    let length = 0;
    for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
      chunks.push(chunk);
      length += chunk.length;
      if (length > MAX_FILE_BYTES) throw new Error("it is over 32 MiB");
    }
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(Buffer.concat(chunks));
  } catch (error) {
    throw mistake(`${path} cannot be read as UTF-8 text: ${messageOf(error)}`);
  }
}

/** Gives the command a flag for each argument of the tool. Returns the way to read them once it has been parsed. */
export function addFlags(command: Command, tool: Tool): () => Promise<Record<string, unknown>> {
  const schema = toJsonSchema(tool.input, "input") as { properties: Record<string, Property>; required?: string[] };
  const { properties, required = [] } = schema;
  const gather = (text: string, earlier: string[] = []) => [...earlier, text];

  const fields = Object.entries(properties).map(([name, property]) => {
    const isSwitch = property.type === "boolean";
    const flag = new Option(`--${kebab(name)}${isSwitch ? "" : " <value>"}`, helpOf(property));
    const file = new Option(`--${kebab(name)}-file <path>`).hideHelp().conflicts(flag.attributeName());
    // For help and completion. The schema does the checking.
    flag.argChoices = property.enum?.map(String);
    command.addOption(isSwitch ? flag : flag.argParser(gather));
    if (isSwitch) command.addOption(new Option(`--no-${kebab(name)}`).hideHelp(property.default !== true));
    else command.addOption(file);
    return { name, type: property.type, flag: flag.attributeName(), file: file.attributeName() };
  });
  const optional = ALSO_BARE[tool.name] ?? [];
  const bare = [...required, ...optional];
  const usage = bare.map((name) => (optional.includes(name) ? `[${kebab(name)}]` : `<${kebab(name)}>`));
  command.usage(["[options]", ...usage].join(" ")).allowExcessArguments();
  fields.sort((a, b) => bare.indexOf(a.name) - bare.indexOf(b.name));
  command.addHelpText("after", "\nAny value can come from a file: --NAME-file PATH, where - is standard input.");

  return async () => {
    const [options, words] = [command.opts(), [...command.args]];
    const args: Record<string, unknown> = {};
    for (const { name, type, flag, file } of fields) {
      let given: string[] | boolean | undefined = options[flag];
      if (options[file] !== undefined) {
        const text = await readText(options[file]);
        given = type === "string" ? [name === "value" ? asTyped(text) : text] : await valuesIn(text.trim(), type);
      } else if (given === undefined && bare.includes(name) && words.length) {
        const takesRest = name === bare.at(-1) && (type === "array" || name === "cmd");
        given = words.splice(0, takesRest ? words.length : 1);
        if (name === "cmd") given = [shellLine(given)];
      }
      if (given === undefined) continue;
      args[name] = Array.isArray(given) ? readValue(tool.input.shape[name] as z.ZodType, type, given) : given;
    }
    // Not shown, since it may be half of a secret.
    if (words.length) throw mistake(`Too many words (${words.length} left over). Quote a value that holds spaces.`);
    return args;
  };
}
