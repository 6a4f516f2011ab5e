// One command through each door, against `docker exec`.
import { setTimeout as sleep } from "node:timers/promises";
import { ParallelSandbox } from "../../../sdk/index.ts";
import { startDocker } from "../../support/docker.ts";
import { connectHttp } from "../../support/mcp.ts";
import { cleanEnv, cliPath, run } from "../../support/service.ts";
import { race, type Suite, succeeded } from "../harness.ts";

/** Lets the last contender's clean-up end, and the processor go idle. */
const settle = () => sleep(100);

export const suite: Suite = async ({ service, agent, report }) => {
  const box = await new ParallelSandbox(service).start();
  const [http, { docker, close }] = [await connectHttp(service), await startDocker()];
  const args = { id: box.id, cmd: "true" };
  const doors = {
    stdio: () => agent.call("sandbox_exec", args).then(succeeded),
    "HTTP MCP": () => http.call("sandbox_exec", args).then(succeeded),
    REST: () => service.client.call("sandbox_exec", args).then(succeeded),
    "the SDK, streamed": () => box.exec(args.cmd).then(succeeded),
  };
  try {
    const container = await docker("run", "-d", "--network", "none", "tiny", "sleep", "9999");
    const contenders = { ...doors, docker: () => docker("exec", container, "true") };
    const ways = { "20 in a row": await race(6, contenders, settle, 20), alone: await race(20, contenders, settle) };
    for (const [way, times] of Object.entries(ways)) {
      const peer = { name: "docker exec", value: times.docker };
      for (const door of Object.keys(doors) as (keyof typeof doors)[])
        report({ work: `exec of \`true\` through ${door}, ${way}`, ours: times[door], peer, target: 10 });
    }
  } finally {
    await Promise.all([close(), http.close()]);
  }

  const env = { ...cleanEnv, PARALLELSANDBOX_HOME: service.data };
  const processes = await race(15, {
    cli: () => run(process.execPath, [cliPath, "exec", box.id, "true"], { env }),
    node: () => run(process.execPath, ["-e", "0"], { env }),
  });
  report({ work: "`parallelsandbox exec`, as a whole process", ours: processes.cli, target: 150 });
  report({ work: "Node's own start, which is a part of that", ours: processes.node });
};
