import { appendFileSync, cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Browser, chromium, type Page } from "playwright-core";
import { COMMIT_ALL, sh } from "../../files/support.ts";
import { startDocker, type TestDocker } from "../../support/docker.ts";
import { needProgram } from "../../support/programs.ts";
import { run, scratchDir } from "../../support/service.ts";
import { signedInPage } from "../../support/signin.ts";
import { dockerApp } from "../docker-app.ts";
import { type Bench, median, race, type Suite, timed } from "../harness.ts";
import { APPS, fetchApp, type RealApp } from "../real-apps.ts";
import { boxWithProject, install } from "../web-project.ts";

const PORT = 5173;
const VITE = `BROWSER=none exec node_modules/.bin/vite --host --port ${PORT}`;
const WEB = { name: "web", port: PORT, web: true, cwd: "app", cmd: VITE };
const NO_IPV6 = "cd /proc/sys/net/ipv6/conf/default || exit 0; echo 1 >disable_ipv6";
/** For the pool to refill, and for what the last run left to be cleared away. */
const SETTLING_MS = 500;

interface Stage {
  scratch: string;
  engine: TestDocker;
  /** One beside the service, and one beside Docker's published ports. */
  browsers: Record<"ours" | "docker", Browser>;
}

async function browserBeside(pid: number | undefined, scratch: string): Promise<Browser> {
  const [executablePath, program] = [join(scratch, `browser-${pid}`), await needProgram("chromium-headless-shell")];
  writeFileSync(executablePath, `#!/bin/sh\nexec nsenter --net=/proc/${pid}/ns/net ${program} "$@"`, { mode: 0o755 });
  const offline = "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.*";
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--no-proxy-server", offline] });
}

async function measure(bench: Bench, { scratch, engine, browsers }: Stage, app: RealApp): Promise<void> {
  const { service, agent, report } = bench;
  const [fetched, localPath] = [await fetchApp(app), join(scratch, app.name)];
  cpSync(join(fetched, "repo"), localPath, { recursive: true });
  const peer = dockerApp(engine, localPath, fetched);
  const files = Number(sh(localPath, `echo node_modules >.gitignore; ${COMMIT_ALL}; git ls-files | wc -l`));

  let [id, edits] = ["", 0];
  let page: Page;
  const launches = { ours: [] as number[], docker: [] as number[] };
  const sync = () => agent.call("sandbox_sync", { id, localPath, dest: "app" });
  const wire = async () => (await agent.call("sandbox_wire", { id, ...WEB })).services[0]?.url;

  async function beforeEach(name: string): Promise<void> {
    await page?.context().close();
    await (id ? agent.call("sandbox_stop", { id, purge: true }) : peer.remove());
    id = "";
    appendFileSync(join(localPath, app.module), `\nwindow.edits = ${++edits};\n`);
    page = await (name.startsWith("docker") ? browsers.docker.newPage() : signedInPage(browsers.ours, service));
    await sleep(SETTLING_MS).then(() => run("sync", ["-f", scratch]));
  }
  async function open(origin = ""): Promise<void> {
    await page.goto(origin + app.page, { waitUntil: "commit" });
    await page.waitForFunction(`window.edits === ${edits} && document.querySelector("${app.selector}")`);
  }
  async function inDocker(flags: string[]): Promise<void> {
    launches.docker.push(await timed(() => peer.launch(PORT, VITE, flags)));
    await peer.untilLogged("ready in");
    await open(`http://127.0.0.1:${PORT}`);
  }
  const dockerWarm = () => inDocker(peer.volumeAt("node_modules/.vite"));

  // The first box, and the first container.
  const first = await boxWithProject(bench, fetched);
  id = first.id;
  await Promise.all([peer.prepare(), sync().then(() => install(bench, id, false))]);
  id = "";
  await beforeEach("ours");
  id = first.id;
  await sync().then(wire).then(open);
  const { snapshotId: from } = await agent.call("sandbox_snapshot", { id });
  await beforeEach("docker").then(dockerWarm);

  const contenders = {
    async fresh() {
      const launch = await timed(async () => {
        ({ id } = await agent.call("sandbox_start", {}));
        await sync();
        await install(bench, id, true);
      });
      launches.ours.push(launch);
      await open(await wire());
    },
    docker: () => inDocker([]),
    async fork() {
      // Vite starts after the sync, or the edit would make it load the page twice.
      ({ id } = await agent.call("sandbox_start", { from, services: [] }));
      await sync().then(wire).then(open);
    },
    dockerWarm,
  };
  const times = await race(3, contenders, beforeEach);
  await peer.remove();
  await engine.docker("volume", "prune", "-f");

  const [repo, name] = [`${app.name}, ${files.toLocaleString("en-US")} files`, "docker build from cached layers, run"];
  report({
    work: `a second box of ${repo}, from start to its page at work with an edit`,
    ours: times.fresh,
    peer: { name, value: times.docker },
    target: 3,
  });
  report({
    work: "the same from a snapshot of the first box",
    ours: times.fork,
    peer: { name: `${name} with Vite's cache in a volume`, value: times.dockerWarm },
    target: 3,
  });
  report({
    work: "of the first, the part before Vite starts",
    ours: median(launches.ours),
    peer: { name, value: median(launches.docker) },
  });
}

export const suite: Suite = async (bench) => {
  const [scratch, engine] = [scratchDir("second"), await startDocker()];
  const [ours, docker] = await Promise.all([browserBeside(process.pid, scratch), browserBeside(engine.pid(), scratch)]);
  try {
    // Chromium drops its requests when an interface beside it gains an address, as a container's would with IPv6.
    await run("nsenter", [`--net=/proc/${engine.pid()}/ns/net`, "sh", "-c", NO_IPV6]);
    await engine.docker("network", "create", "web");
    for (const app of APPS) await measure(bench, { scratch, engine, browsers: { ours, docker } }, app);
  } finally {
    await Promise.all([ours.close(), docker.close()]);
    await engine.close();
    rmSync(scratch, { recursive: true, force: true });
  }
};
