// One command through each door, against `docker exec`.
import { setTimeout as sleep } from "node:timers/promises";
import { ParallelSandbox } from "../../../sdk/index.ts";
import { startDocker } from "../../support/docker.ts";
import { connectHttp } from "../../support/mcp.ts";
import { cleanEnv, cliPath, run } from "../../support/service.ts";
import { race, type Suite, succeeded } from "../harness.ts";

const ROUNDS = 100;
/** Lets the last contender's clean-up end. */
const settle = () => sleep(20);

export const suite: Suite = async ({ service, agent, report }) => {
  const box = await new ParallelSandbox(service).start();
  const [http, { docker, close }] = [await connectHttp(service), await startDocker()];
  const args = { id: box.id, cmd: "true" };
  const doors = {
    stdio: () => agent.call("sandbox_exec", args),
    "HTTP MCP": () => http.call("sandbox_exec", args),
    REST: () => service.client.call("sandbox_exec", args),
    "the SDK, streamed": () => box.exec(args.cmd),
  };
  try {
    const container = await docker("run", "-d", "--network", "none", "tiny", "sleep", "9999");
    for (const [door, exec] of Object.entries(doors)) {
      const contenders = { ours: () => exec().then(succeeded), docker: () => docker("exec", container, "true") };
      const times = await race(ROUNDS, contenders, settle);
      const peer = { name: "docker exec", value: times.docker };
      report({ work: `exec of \`true\` through ${door}`, ours: times.ours, peer, target: 10 });
    }
  } finally {
    await Promise.all([close(), http.close()]);
  }

  const env = { ...cleanEnv, PARALLELSANDBOX_HOME: service.data };
  const processes = await race(30, {
    cli: () => run(process.execPath, [cliPath, "exec", box.id, "true"], { env }),
    node: () => run(process.execPath, ["-e", "0"], { env }),
  });
  report({ work: "`parallelsandbox exec`, as a whole process", ours: processes.cli, target: 150 });
  report({ work: "Node's own start, which is a part of that", ours: processes.node });
};
