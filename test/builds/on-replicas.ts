import { expect, onTestFinished, test } from "vitest";
import { newCluster, stores } from "../replicas/cluster.ts";
import { eventually } from "../support/service.ts";

test("equal builds on two replicas run once, and the output travels through the shared store", async () => {
  const cluster = await newCluster(stores);
  onTestFinished(() => cluster.close());
  const [a, b] = await Promise.all([cluster.add(), cluster.add()]);
  const [runner, waiter] = await Promise.all([a.box(), b.box()]);
  const cmd =
    "touch /tmp/runs; until [ -e /tmp/go ]; do sleep 0.02; done; mkdir dist; head -c 6M /dev/urandom > dist/a";
  const step = { dir: ".", cmd, out: ["dist"], execId: "build" };
  const running = a.client.call("sandbox_build", { id: runner.id, ...step });
  await runner.sh("until [ -e /tmp/runs ]; do sleep 0.02; done");
  await waiter.sh("touch /tmp/go");
  const waiting = b.client.call("sandbox_build", { id: waiter.id, ...step });
  await eventually(() => b.client.call("sandbox_procs", { id: waiter.id, bgId: "build" }));
  await runner.sh("sleep 0.5; touch /tmp/go");
  expect(await running).toMatchObject({ reused: false, cached: true });
  expect(await waiting).toMatchObject({ reused: true });
  expect(await waiter.sh("md5sum dist/a")).toBe(await runner.sh("md5sum dist/a"));
});
