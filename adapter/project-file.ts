// parallelsandbox.json: a repo's own arguments for sandbox_start.
import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { sandboxStart } from "../tools/boxes.ts";
import { messageOf, SandboxError } from "../tools/errors.ts";
import { parseArguments } from "../tools/validate.ts";

const FILE_NAME = "parallelsandbox.json";
const MAX_BYTES = 2 ** 20;

/** All but the arguments that pick out one particular box. */
export const projectFileSchema = () =>
  sandboxStart.input.omit({ restore: true, requestId: true }).extend({ $schema: z.string().optional() });

/** The nearest one, looking no higher than the root of the repo. */
function findFile(dir: string, nearest?: string): string | undefined {
  const path = join(dir, FILE_NAME);
  const found = nearest ?? (existsSync(path) ? path : undefined);
  if (existsSync(join(dir, ".git"))) return found;
  return dirname(dir) === dir ? undefined : findFile(dirname(dir), found);
}

function readDefaults(path: string): Record<string, unknown> {
  try {
    if (statSync(path).size > MAX_BYTES) throw new Error("It is larger than 1 MiB.");
    const { $schema, ...defaults } = parseArguments(
      projectFileSchema(),
      JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path))),
    );
    return defaults;
  } catch (error) {
    const hint = "Correct the file: plain JSON in UTF-8, with no comments, holding arguments of sandbox_start.";
    throw new SandboxError("invalid_argument", `${path}: ${messageOf(error)}`, hint);
  }
}

/** Starts a box with the file's arguments under the caller's own. A fork, or a box that comes back, has its settings. */
export async function startWithDefaults(args: unknown, start: (args: unknown) => Promise<object>): Promise<object> {
  const given = Object.fromEntries(Object.entries(args ?? {}).filter(([, value]) => value !== null));
  const here = join(process.cwd(), FILE_NAME);
  // Outside a repo, a file higher up may be anybody's.
  const path = existsSync(here) ? here : findFile(process.cwd());
  if (!path || given.restore || given.from) return start(args);
  return { ...(await start({ ...readDefaults(path), ...given })), defaultsFrom: path };
}
