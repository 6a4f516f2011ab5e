import { setTimeout as sleep } from "node:timers/promises";
import { newCluster } from "../../replicas/cluster.ts";
import { startPostgres, startS3 } from "../../replicas/stores.ts";
import type { TestService } from "../../support/service.ts";
import { shellOf } from "../../support/service.ts";
import { median, race, type Suite, timed } from "../harness.ts";

const CALLERS = 32;
const CALLS_EACH = 5;

export const suite: Suite = async ({ service, report }) => {
  const [postgres, s3] = await Promise.all([startPostgres(), startS3()]);
  const cluster = await newCluster({ postgres, s3 });
  try {
    const [holder, other] = await Promise.all([cluster.add(), cluster.add()]);
    const [alone, held] = [await service.box(), await holder.box()];
    const execs = await race(200, {
      sqlite: () => alone.sh("true"),
      holder: () => held.sh("true"),
      other: () => shellOf(other, held.id)("true"),
    });
    const peer = { name: "one process on SQLite", value: execs.sqlite };
    report({ work: "exec of `true`, at the box's holder", ours: execs.holder, peer });
    report({ work: "exec of `true`, through another replica", ours: execs.other, peer });

    const start = (on: TestService) => async () => (await on.box()).sh("true");
    const starts = await race(15, { sqlite: start(service), replica: start(holder) }, () => sleep(400));
    report({ work: "start to first result", ours: starts.replica, peer: { ...peer, value: starts.sqlite } });

    const crowd = (on: TestService, id: string) => () =>
      Promise.all(
        Array.from({ length: CALLERS }, async () => {
          for (let call = 0; call < CALLS_EACH; call++) await on.client.call("sandbox_status", { id });
        }),
      );
    const crowds = await race(3, { sqlite: crowd(service, alone.id), replica: crowd(holder, held.id) });
    const work = `${CALLERS * CALLS_EACH} calls of status, ${CALLERS} at once`;
    report({ work, ours: crowds.replica, peer: { ...peer, value: crowds.sqlite } });

    const takeovers = [];
    for (let round = 0; round < 5; round++) {
      const doomed = await cluster.add();
      const sh = shellOf(other, (await doomed.box()).id);
      await sh("true");
      takeovers.push(await timed(() => doomed.kill().then(() => sh("true"))));
    }
    report({ work: "kill -9 of a holder to the next result", ours: median(takeovers) });
  } finally {
    await cluster.close();
    await Promise.all([postgres.close(), s3.close()]);
  }
};
