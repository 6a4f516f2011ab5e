// A web app in Docker, as its guides say: the install is a layer of its own, and the server has a published port.
import { spawn } from "node:child_process";
import { on } from "node:events";
import { join } from "node:path";
import { sh, write } from "../files/support.ts";
import type { TestDocker } from "../support/docker.ts";
import { run, scratchDir } from "../support/service.ts";
import { INSTALL } from "./web-project.ts";

/** The Node that boxes have, with npm and its downloads. With less in it than `node:slim`, it starts no slower. */
const NODE_IMAGE = `trap 'rm -r "$1"' EXIT; cd "$1"; mkdir -p root/bin root/root root/tmp root/usr/bin
  libraries=$(ldd "$3" | grep -oP '\\s\\K/\\S+'); libc=$(dirname "$(echo "$libraries" | grep /libc.so)")
  cp -L --parents $libraries $libc/librt.so.1 $libc/libutil.so.1 /usr/bin/ldd root; cp "$3" root/bin/node
  cp -r "$(dirname "$(readlink -f "$(command -v npm)")")/.." root/npm; ln -s /npm/bin/npm-cli.js root/bin/npm
  ln -s /bin/busybox root/usr/bin/env; cp -r "$2/npm-cache" root/root/.npm
  printf 'FROM tiny\\nENV HOME=/root npm_config_registry=%s\\nCOPY root /\\n' "$(npm config get registry)" > Dockerfile
  docker build -q -t node .`;

/** Adds Docker's files to a repo. `downloads` is the folder that holds its `npm-cache`. */
export function dockerApp({ docker, env: plain }: TestDocker, repo: string, downloads: string) {
  const env = { ...plain, DOCKER_BUILDKIT: "1" };
  const manifests = sh(repo, "find . -name package.json -o -name package-lock.json").trim().split("\n");
  const copies = manifests.map((path) => `COPY ${path} ${path}\n`).join("");
  write(repo, {
    ".dockerignore": ".git\n",
    Dockerfile: `FROM node\nWORKDIR /app\n${copies}RUN ${INSTALL}\nCOPY . .\n`,
  });
  const build = async () => (await run("docker", ["build", "-q", "--network", "host", repo], { env })).stdout.trim();

  return {
    async prepare(): Promise<void> {
      await run("sh", ["-ec", NODE_IMAGE, "sh", scratchDir("node"), downloads, process.execPath], { env });
      await build();
    },

    async launch(port: number, cmd: string, flags: string[]): Promise<void> {
      const network = ["--network", "web", "--publish", `127.0.0.1:${port}:${port}`];
      await docker("run", "-d", "--name", "web", ...network, ...flags, await build(), "sh", "-c", cmd);
    },

    async untilLogged(words: string): Promise<void> {
      const logs = spawn("docker", ["logs", "-f", "web"], { env, stdio: ["ignore", "pipe", "ignore"] });
      for await (const [text] of on(logs.stdout, "data", { close: ["end"] })) if (String(text).includes(words)) break;
      logs.kill();
    },

    /** A volume that the next container can have too. */
    volumeAt: (path: string) => ["--volume", `cache:${join("/app", path)}`],
    remove: () => docker("rm", "-f", "web"),
  };
}
