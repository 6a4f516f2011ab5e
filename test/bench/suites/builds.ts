import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { run, scratchDir } from "../../support/service.ts";
import { race, type Suite, timed } from "../harness.ts";
import { boxWithProject, INSTALL, install, webProject } from "../web-project.ts";

const AT_ONCE = 20;

export const suite: Suite = async (bench) => {
  const { service, report } = bench;
  const project = await webProject();
  const first = await boxWithProject(bench, project);

  /** Each hit is in a box that has never seen the output. */
  async function newBox(): Promise<string> {
    const { id } = await service.box();
    for (const name of ["package.json", "package-lock.json"]) {
      const content = readFileSync(join(project, name), "utf8");
      await service.client.call("sandbox_files", { id, action: "write", path: `app/${name}`, content });
    }
    return id;
  }

  let id = await newBox();
  const miss = await timed(() => install(bench, first.id, false));
  const atOnce = await timed(() => install(bench, id, true));
  const files = Number(
    await first.sh("cd app; tar cf ../a.tar node_modules; gzip -1k ../a.tar; find node_modules -type f | wc -l"),
  );
  const work = `cache hit for a node_modules of ${files.toLocaleString("en-US")} files`;
  const times = await race(
    3,
    {
      ours: () => install(bench, id, true),
      npm: (round) => first.sh(`mkdir npm${round}; cp app/*.json npm${round}; cd npm${round}; ${INSTALL}`),
      gzip: (round) => first.sh(`tar xzf a.tar.gz --one-top-level=gzip${round}`),
      tar: (round) => first.sh(`tar xf a.tar --one-top-level=tar${round}`),
    },
    async (name) => {
      if (name === "ours") id = await newBox();
      await run("sync", ["-f", service.data]);
    },
  );
  const npm = { name: "npm ci, warm cache", value: times.npm };
  const tar = { name: "tar x, uncompressed", value: times.tar };
  report({ work, ours: times.ours, peer: npm, target: 5 });
  report({ work, ours: times.ours, peer: { name: "tar xz", value: times.gzip }, target: 2 });
  report({ work, ours: times.ours, peer: tar, target: 2 });
  report({ work: "the miss, kept", ours: miss, peer: npm });
  report({ work: "a hit in the instant after that, which waits for the shared copy", ours: atOnce, peer: tar });
  report({ work: "a hit again in the same box", ours: await timed(() => install(bench, id, true)), peer: tar });

  const ids = await Promise.all(Array.from({ length: AT_ONCE }, newBox));
  const all = await timed(() => Promise.all(ids.map((id) => install(bench, id, true))));
  // On the host, since one box's share of the processors would hold twenty of them back.
  const cwd = scratchDir("tars");
  await bench.agent.call("sandbox_pull", { id: first.id, path: "a.tar", localPath: join(cwd, "a.tar") });
  const tars = await timed(() =>
    Promise.all(ids.map((id) => run("tar", ["xf", "a.tar", `--one-top-level=${id}`], { cwd }))),
  );
  rmSync(cwd, { recursive: true });
  report({ work: `${AT_ONCE} hits at once`, ours: all, peer: { ...tar, value: tars }, target: 2 });
};
