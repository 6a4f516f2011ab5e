// What an agent and its person do in one box. Each kind of work tells the ledger what it asked for, and what came of it.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Agent, Failed, insist } from "./agent.ts";
import type { Dice } from "./dice.ts";
import { ABSENT, type BoxLedger, BUILT, digestOf } from "./ledger.ts";
import { tell } from "./person.ts";
import type { World } from "./world.ts";

export interface Turn extends World {
  agent: Agent;
  dice: Dice;
  box: BoxLedger;
  /** Unique in the run, and no part of another. */
  token: string;
}

const SYNCED_FILES = 12;
/** Few enough that most builds are found in the cache. */
const BUILDS = 16;

const digestsIn = (dir: string) =>
  new Map(readdirSync(dir).map((name) => [`synced/${name}`, digestOf(readFileSync(join(dir, name)))]));

async function write({ agent, box }: Turn, path: string, content: string): Promise<void> {
  const acknowledge = box.willWrite(new Map([[path, digestOf(content)]]));
  await agent.call("sandbox_files", { id: box.id, action: "write", path, content });
  acknowledge();
  box.steps.push(`Wrote ${path}`);
}

async function sync({ agent, box, dice, token, scratch }: Turn): Promise<void> {
  const localPath = join(scratch, agent.name, "synced");
  mkdirSync(localPath, { recursive: true });
  const anyFile = () => join(localPath, `file-${dice.below(SYNCED_FILES)}`);
  rmSync(anyFile(), { force: true });
  for (const repeats of [1, 100, dice.pick([1000, 1000, 100_000])]) writeFileSync(anyFile(), token.repeat(repeats));
  const gone = Array.from({ length: SYNCED_FILES }, (_, index) => [`synced/file-${index}`, ABSENT] as const);
  const acknowledge = box.willWrite(new Map([...gone, ...digestsIn(localPath)]));
  await agent.call("sandbox_sync", { id: box.id, localPath, dest: "synced" });
  acknowledge();
}

export const work = {
  sync,

  write: (turn: Turn) => write(turn, `written/${turn.token}`, turn.token.repeat(1 + turn.dice.below(2000))),

  async exec({ agent, box, dice, token }: Turn) {
    const cmd = `echo ${token} >> runs && sleep ${dice.pick([0, 0, 0.1, 0.5])}`;
    const send = () => agent.call("sandbox_exec", { id: box.id, cmd, execId: token });
    box.runs.set(token, [0, 1]);
    const { exitCode } = await send().catch((error) => {
      if (!(error instanceof Failed && error.promisesNothingRan)) return insist(send);
      box.runs.set(token, [0]);
      throw error;
    });
    if (exitCode === 0) box.runs.set(token, [1]);
    box.steps.push(cmd);
  },

  async pull(turn: Turn) {
    const { agent, box, scratch, ledger, token } = turn;
    const localPath = join(scratch, agent.name, token);
    await sync(turn);
    try {
      await agent.call("sandbox_pull", { id: box.id, path: "synced", localPath });
      ledger.compareFiles(box, digestsIn(localPath), "wrong pull", "synced/");
    } finally {
      rmSync(localPath, { recursive: true, force: true });
    }
  },

  async build(turn: Turn) {
    const { agent, box, dice, ledger } = turn;
    const input = `input-${dice.below(BUILDS)}`;
    // The folder is a part of the cache's key.
    const dir = `builds/${input}`;
    await write(turn, `${dir}/input`, input);
    // It is made anew, so an earlier build's promise ends here.
    box.files.delete(`${dir}/${BUILT}`);
    const acknowledge = box.willWrite(new Map([[`${dir}/${BUILT}`, digestOf(input)]]));
    const cmd = `mkdir -p out && cp input ${BUILT}`;
    const { exitCode, reused } = await agent.call("sandbox_build", { id: box.id, dir, cmd, out: ["out"] });
    if (exitCode === 0) acknowledge();
    if (reused) ledger.count("reused builds");
  },

  async note(turn: Turn) {
    const { agent, box, token } = turn;
    const body = JSON.stringify({ id: box.id, text: token });
    const sent = await tell(turn, token, "/v1/tools/note_send", { method: "POST", body });
    await agent.call("sandbox_say", { id: box.id, text: `Read ${token}`, replyTo: sent?.noteId });
    box.steps.push(`Read ${token}`);
  },

  /** Nothing listens on the port, so no browser is started for a picture. */
  async review(turn: Turn) {
    const { agent, box, token } = turn;
    const { shareUrl } = await agent.call("sandbox_review", { id: box.id, what: token, port: 3000, waitSec: 0 });
    const body = new FormData();
    body.set("report", JSON.stringify({ outcome: "report", text: token, marks: [], attachments: [], recordings: [] }));
    await tell(turn, token, `${new URL(shareUrl).pathname}/reports/rpt_${digestOf(token)}`, { method: "PUT", body });
  },

  async look({ agent, box, ledger }: Turn) {
    const { status } = await agent.call("sandbox_status", { id: box.id });
    ledger.count(`found ${status}`);
  },

  /** The next call on it restores it. */
  async stop({ agent, box }: Turn) {
    box.wasStopped = true;
    await agent.call("sandbox_stop", { id: box.id });
    box.steps.push("Stopped");
  },
};
