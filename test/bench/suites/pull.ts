import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { connectAdapter, envFor } from "../../support/mcp.ts";
import { run } from "../../support/service.ts";
import { type Bench, race } from "../harness.ts";
import { againstRsync, flushAndTouchMemory } from "../rsync.ts";

/** Each makes 1 GB under its name. The folder is as a build's output: a few large files, and many small ones. */
const PULLED = {
  file: "head -c 1000000000 /dev/urandom > file",
  folder: `mkdir -p folder/{large,middling,small}; cd folder; split -b 50000000 <(head -c 500000000 ../file) large/
    split -b 500000 <(head -c 450000000 ../file) middling/; split -b 10000 <(head -c 50000000 ../file) small/`,
};

async function pulls({ service, report }: Bench, scratch: string, rsync: string): Promise<void> {
  const [box, agent] = [await service.box(), await connectAdapter(envFor(service))];
  const target = join(scratch, "pulled");
  for (const [path, make] of Object.entries(PULLED)) {
    await Promise.all([box.sh(make), run("bash", ["-ec", make], { cwd: scratch })]);
    const times = await race(
      5,
      {
        ours: () => agent.call("sandbox_pull", { id: box.id, path, localPath: target }),
        rsync: () => run(rsync, ["-a", join(scratch, path), target]),
      },
      async () => {
        rmSync(target, { force: true, recursive: true });
        mkdirSync(target);
        await flushAndTouchMemory(scratch);
      },
    );
    report({
      work: `pull of a 1 GB ${path}`,
      ours: times.ours,
      peer: { name: "rsync", value: times.rsync },
      target: 1,
    });
  }
  const peakKiB = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${agent.pid}/status`, "utf8"))?.[1]);
  await agent.close();
  report({ work: "the adapter's peak memory in those pulls", ours: peakKiB / 1024, unit: "MiB", target: 256 });
}

export const suite = againstRsync(pulls);
