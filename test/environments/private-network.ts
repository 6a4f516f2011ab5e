// A network namespace with a PostgreSQL server in it. Its one way out is a socket file that leads to the service.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { splice } from "../../boxd/protocol/splice.ts";
import { needProgram } from "../support/programs.ts";
import { cleanEnv, eventually, scratchDir, type TestService } from "../support/service.ts";

export const DATABASE_HOST = "db.corp.internal";
export const DATABASE_IP = "10.20.30.40";

/** The way out, and a server that answers with all that it was sent once the sender has finished. */
const helpers = `const net = require("net");
  const [port, path] = process.argv.slice(1);
  net.createServer((near) => {
    const far = net.connect(path);
    for (const [from, to] of [[near, far], [far, near]]) from.on("error", () => {}).on("close", () => to.destroy()).pipe(to);
  }).listen(port, "127.0.0.1");
  net.createServer({ allowHalfOpen: true }, (socket) => {
    const all = [];
    socket.on("error", () => {}).on("data", (part) => all.push(part)).on("end", () => socket.end(Buffer.concat(all)));
  }).listen(7);`;

// PostgreSQL refuses to run as root, so it gets a user namespace in which it is somebody else, who has a name.
const script = `ip link set lo up; ip address add ${DATABASE_IP}/32 dev lo; mount --bind hosts /etc/hosts
  "$NODE" -e "$HELPERS" "$PORT" out.sock &
  exec unshare --map-user=nobody --map-group=nogroup sh -ec '
    "$BIN/initdb" --no-sync --no-locale --auth=trust --username=app data
    echo "host all all all trust" >> data/pg_hba.conf
    exec "$BIN/postgres" -D data -F -h ${DATABASE_IP} -k "" -c dynamic_shared_memory_type=mmap'`;

function started(program: string, args: string[], options: { cwd?: string; env: NodeJS.ProcessEnv }) {
  const child = Object.assign(spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] }), { output: "" });
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (child.output += text));
  return child;
}

export async function privateNetwork(service: TestService) {
  await needProgram("ip", "iproute2");
  await needProgram("pg_ctlcluster", "postgresql");
  const dir = scratchDir("private");
  const { port } = new URL(service.url);
  writeFileSync(join(dir, "hosts"), `127.0.0.1 localhost\n${DATABASE_IP} ${DATABASE_HOST}\n`);
  const wayOut = createServer((near) => splice(near, connect(Number(port), "127.0.0.1"))).listen(join(dir, "out.sock"));
  const bin = join("/usr/lib/postgresql", readdirSync("/usr/lib/postgresql").sort().at(-1) ?? "", "bin");
  const env = {
    PATH: `${process.env.PATH}:/usr/sbin:/sbin`,
    NODE: process.execPath,
    HELPERS: helpers,
    PORT: port,
    BIN: bin,
  };
  const namespaces = ["--map-root-user", "--net", "--mount", "--ipc", "--pid", "--fork", "--kill-child"];
  const holder = started("unshare", [...namespaces, "sh", "-ec", script], { cwd: dir, env });
  const children: ChildProcess[] = [holder];
  await eventually(() => {
    if (!holder.output.includes("ready to accept connections")) throw new Error(holder.output);
  }, 120_000);

  return {
    /** Starts a shell command inside. */
    start(command: string) {
      const enter = ["--target", String(holder.pid), "--user", "--net", "--mount", "--preserve-credentials"];
      const child = started("nsenter", [...enter, "sh", "-c", `exec env ${command}`], { env: cleanEnv });
      children.push(child);
      return child;
    },
    async close() {
      await Promise.all(children.map((child) => child.kill("SIGKILL") && once(child, "exit")));
      wayOut.close();
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
