import { expect, onTestFinished, test } from "vitest";
import { webhook } from "../notifications/support.ts";
import { newCluster, stores } from "../replicas/cluster.ts";
import { eventually } from "../support/service.ts";

test("with two replicas a tick runs once and is told once, also after the one that did both has died", async () => {
  const cluster = await newCluster(stores, ["--pool", "0"]);
  onTestFinished(cluster.close);
  // The first to start takes both jobs.
  const [first, { client }] = [await cluster.add(), await cluster.add()];
  const hook = await webhook(client);
  const { snapshotId = "" } = await client.call("sandbox_snapshot", {
    id: (await client.call("sandbox_start", {})).id,
  });
  const { id } = await client.call("schedule_create", { name: "Often", cron: "* * * * * *", snapshotId, cmd: "false" });
  const runs = async () => (await client.call("schedule_runs", { id, limit: 100 })).runs;
  const sent = () => hook.received.map(({ headers }) => headers["webhook-id"]);

  await eventually(() => expect(sent().length).toBeGreaterThan(1));
  expect(new Set(sent()).size).toBe(sent().length);
  await first.kill();
  const before = (await runs()).length;
  await eventually(async () => expect((await runs()).length).toBeGreaterThan(before));
  await client.call("schedule_update", { id, enabled: false });
  await eventually(async () => expect((await client.call("sandbox_list", {})).boxes).toHaveLength(1));
  await eventually(async () => {
    const ids = (await runs()).map(({ runId }) => runId);
    expect(new Set(hook.events().map(({ data }) => data.runId))).toEqual(new Set(ids));
    expect(new Set(sent()).size).toBe(ids.length);
    expect((await client.call("sandbox_list", { all: true })).boxes).toHaveLength(ids.length + 1);
  });
  const all = await runs();
  expect(new Set(all.map(({ dueAt }) => dueAt)).size).toBe(all.length);

  // As after a long time with no replica up. The wake comes from the other schedule.
  await cluster.query(`update schedules set cron = '0 0 29 2 *', "nextAt" = ${Date.parse("2024-02-29")}`);
  await client.call("schedule_create", { name: "Rare", cron: "0 0 29 2 *", snapshotId, cmd: "true" });
  await eventually(async () => expect((await runs()).slice(all.length)).toMatchObject([{ status: "missed" }]));
});
