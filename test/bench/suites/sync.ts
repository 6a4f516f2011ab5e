import { connectPublishedAdapter } from "../../files/published.ts";
import { type Bench, race } from "../harness.ts";
import { againstRsync, flushAndTouchMemory, makeRepo, raceEdits } from "../rsync.ts";

const PUBLISHED = "published adapter 0.2.4";
const FILES = 20_000;
const ROUNDS = 5;

export const suite = againstRsync(async (bench, scratch, rsync) => {
  const { service, agent, report } = bench;
  const repo = makeRepo(scratch, rsync, FILES, 5800);
  const { localPath, label } = repo;
  const published = await connectPublishedAdapter(service, scratch);
  const boxes = { ours: await service.box(), published: await service.box() };
  // A first sync meets a box that has never had one.
  const fresh = [boxes.ours, ...(await Promise.all(Array.from({ length: ROUNDS - 1 }, () => service.box())))];
  const sync = async (by: Bench["agent"], id: string, dest: string, sentFiles: number) => {
    const result = await by.call("sandbox_sync", { id, localPath, dest });
    if (result.sentFiles !== sentFiles) throw new Error(`Sent ${JSON.stringify(result)}`);
  };
  try {
    const first = await race(
      ROUNDS,
      {
        ours: (round) => sync(agent, fresh[round]?.id ?? "", "repo0", FILES + 1),
        published: (round) => sync(published, boxes.published.id, `repo${round}`, FILES + 1),
        rsync: (round) => repo.copy(`copy${round}`),
      },
      () => flushAndTouchMemory(scratch),
    );
    const work = `first sync of ${label}, git included`;
    report({ work, ours: first.ours, peer: { name: `${PUBLISHED}, without git`, value: first.published }, target: 2 });
    report({ work, ours: first.ours, peer: { name: "rsync", value: first.rsync }, target: 1 });

    const later = await race(
      5,
      {
        ours: () => sync(agent, boxes.ours.id, "repo0", 1),
        published: () => sync(published, boxes.published.id, "repo0", 1),
      },
      repo.edit,
    );
    const peer = { name: PUBLISHED, value: later.published };
    report({ work: `one edit in ${label}`, ours: later.ours, peer, target: 5 });
    await raceEdits(bench, boxes.ours.id, repo, 11);
  } finally {
    await published.close();
  }
});
