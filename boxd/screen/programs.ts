import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { SandboxError } from "../../tools/errors.ts";
import { bind, systemError } from "../processes/libc.ts";
import { readPipe, run } from "../processes/run.ts";
import { spawn } from "../processes/spawn.ts";
import { RUN } from "./places.ts";

const dup = bind("int dup(int fd)");
const socketpair = bind("int socketpair(int domain, int type, int protocol, _Out_ int *fds)");
export const AF_UNIX = 1;
export const STREAM_CLOEXEC = 0o2000001;

export function socketPair(): [ours: number, theirs: number] {
  const fds: [number, number] = [0, 0];
  if (socketpair(AF_UNIX, STREAM_CLOEXEC, 0, fds) !== 0) throw systemError("socketpair");
  return fds;
}

/** Starts a long-lived program with `fd` as its descriptor 3. `ended` gives its exit code and last words. */
export function launch(argv: string[], fd: number, env?: Record<string, string>) {
  // A duplicate stays open across exec.
  const inherited = dup(fd);
  try {
    const child = spawn(["bash", "-c", `exec "$@" 3<&${inherited}-`, "bash", ...argv], { env });
    let said = "";
    readPipe(child.stderr).on("data", (bytes) => {
      said = (said + bytes).slice(-1000);
    });
    const ended = child.exited.then(({ exitCode }) => ({ exitCode, said: said.trim() }));
    return { pid: child.pid, stdout: readPipe(child.stdout).resume(), ended };
  } finally {
    closeSync(inherited);
  }
}

/** Starts a program whose descriptor 3 is the other end of `link`. */
export function launchLinked(argv: string[], env?: Record<string, string>) {
  const fds = socketPair();
  try {
    // Its end is reported by `ended`.
    return { ...launch(argv, fds[1], env), link: new Socket({ fd: fds[0] }).on("error", () => {}) };
  } finally {
    closeSync(fds[1]);
  }
}

/** The output of a short program of the desktop. xdotool complains of an unknown key and still exits with 0. */
export async function ask(argv: string[], stdin?: string): Promise<string> {
  const { exitCode, stdout, stderr } = await run([RUN, ...argv], { stdin });
  if (exitCode === 0 && !stderr) return stdout.toString();
  throw new SandboxError("conflict", `${argv[0]} failed: ${stderr.trim().split("\n")[0]?.slice(0, 500)}`);
}
