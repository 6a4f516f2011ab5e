import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";

export const isRoot = process.getuid?.() === 0;

/**
 * The ids of a box, as an owner's shell sees them. Root takes a range far above those that useradd and systemd hand
 * out. An ordinary user is 0 in that shell, with their subordinate ids from 1, so a box's root is never the user.
 */
export const boxIds = isRoot ? { first: 2_000_000_000, count: 65_536 } : { first: 1, count: 65_535 };

/** An ordinary user's PATH lacks the sbin folders, where runc lives. */
export const hostPath = `${process.env.PATH}:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin`;

/** Where AppArmor restricts user namespaces, set-up allows them to this copy of unshare alone. */
export const ownUnshare = `/usr/local/libexec/parallelsandbox/unshare-${process.getuid?.()}`;

const ownerEnv = { ...process.env, PATH: hostPath, LC_ALL: "C" };

interface ShellOptions extends SpawnOptions {
  /** Flags of unshare(1), for namespaces of the script's own. */
  unshare?: string[];
  /** A command that the whole is run through. */
  through?: string[];
}

/** Starts a script with power over the boxes' files. Values go in `args`, never into the script's text. */
export function ownerShell(script: string, args: string[], options: ShellOptions = {}): ChildProcess {
  const flags = [...(isRoot ? [] : ["--map-auto", "--map-root-user"]), ...(options.unshare ?? [])];
  const unshare = flags.length > 0 ? [existsSync(ownUnshare) ? ownUnshare : "unshare", ...flags] : [];
  const [program = "", ...rest] = [...(options.through ?? []), ...unshare, "sh", "-ec", script, "sh", ...args];
  return spawn(program, rest, { cwd: "/", ...options, env: ownerEnv });
}

/**
 * Starts a script that may look into a box's processes, which an ordinary user's owner shell may not. It joins only the
 * box's user namespace: it runs the host's programs, and the box cannot see it.
 */
export const boxRootShell = (init: number, script: string, args: string[]): ChildProcess =>
  spawn("nsenter", ["--user", `--target=${init}`, "sh", "-ec", script, "sh", ...args], {
    cwd: "/",
    env: { PATH: "/usr/bin:/bin", LC_ALL: "C" },
  });

export async function succeeds(child: ChildProcess): Promise<boolean> {
  const [code] = await once(child, "close");
  return code === 0;
}

/** What the child printed. Rejects with its complaint when it fails. */
export async function outputOf(child: ChildProcess): Promise<string> {
  const [ok, output, complaint] = await Promise.all([
    succeeds(child),
    child.stdout ? text(child.stdout) : "",
    child.stderr ? text(child.stderr) : "",
  ]);
  if (ok) return output;
  const code = complaint.includes("No space left on device") ? "ENOSPC" : undefined;
  throw Object.assign(new Error(complaint.trim().slice(-2000) || `${child.spawnfile} failed.`), { code });
}
