import { basename, dirname, join, relative } from "node:path";
import { text } from "node:stream/consumers";
import { WORK } from "../../tools/box-path.ts";
import { SandboxError } from "../../tools/errors.ts";
import { readPipe } from "../processes/run.ts";
import { spawn } from "../processes/spawn.ts";
import { existing } from "./places.ts";

const MAX_MATCHES = 200;
const MAX_LINE_CHARACTERS = 300;
const TIMEOUT_SEC = 30;
const TIMED_OUT = 124;

/** Searches text files, leaving out what a .gitignore at or below `path` ignores. */
export async function search(path: string, query: string, regex: boolean) {
  // Git would take each line for a query of its own, and an empty one matches everything.
  if (query.includes("\n"))
    throw new SandboxError("invalid_argument", "query: holds a line end.", "Search for one line.");
  const { real, stats } = existing(path);
  const cwd = stats.isDirectory() ? real : dirname(real);
  const where = stats.isDirectory()
    ? ["--exclude-standard", "--", ".", ":(exclude,glob)**/node_modules/**", ":(exclude).sbx"]
    : ["--", `:(literal)${basename(real)}`];
  const grep = ["git", "grep", "--no-index", "--no-color", "--no-column", "-nIz", regex ? "-P" : "-F", "-e", query];
  const child = spawn(["timeout", String(TIMEOUT_SEC), ...grep, ...where], {
    cwd,
    env: { LC_ALL: "C.UTF-8", GIT_DIR: "/dev/null" },
  });
  const complaint = text(readPipe(child.stderr));
  const matches: { path: string; line: number; text: string }[] = [];
  let unfinished = "";
  for await (const chunk of readPipe(child.stdout).setEncoding("utf8")) {
    const output = unfinished + chunk;
    let end = 0;
    for (const [whole, name = "", line, found = ""] of output.matchAll(/([^\0]*)\0(\d+)\0([^\n]*)\n/gy)) {
      if (matches.length === MAX_MATCHES) return { path, matches, truncated: true as const };
      const file = join(cwd, name);
      const from = found.length > MAX_LINE_CHARACTERS && !regex ? Math.max(0, found.indexOf(query) - 100) : 0;
      const shown = found.slice(from, from + MAX_LINE_CHARACTERS).trimEnd();
      matches.push({
        path: file.startsWith(`${WORK}/`) ? relative(WORK, file) : file,
        line: Number(line),
        text: shown,
      });
      end += whole.length;
    }
    // A minified file is one line without end.
    unfinished = output.slice(end, end + 2 ** 16);
  }
  const { exitCode } = await child.exited;
  if (exitCode === TIMED_OUT) return { path, matches, truncated: true as const };
  if (exitCode > 1) throw new SandboxError("invalid_argument", `query: ${(await complaint).trim()}`);
  return { path, matches };
}
