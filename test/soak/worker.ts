// Keeps one agent busy on its share of the boxes.
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, Failed, insist } from "./agent.ts";
import { Dice } from "./dice.ts";
import { BoxLedger } from "./ledger.ts";
import { work } from "./work.ts";
import type { World } from "./world.ts";

const weights = { exec: 12, write: 4, sync: 4, pull: 2, build: 2, note: 4, review: 1, look: 2, stop: 1, fork: 1 };
type Kind = keyof typeof weights;

/** More in a row than a full disk explains. */
const MAX_FAILED_BOOTS = 15;
const LIST = "touch runs && { cat runs && find . -type f ! -name listing -exec sha1sum {} +; } > listing";

export class Worker {
  readonly agent: Agent;
  readonly boxes = new Set<BoxLedger>();
  readonly #dice: Dice;
  #tokens = 0;

  constructor(
    name: string,
    private readonly world: World,
  ) {
    this.agent = new Agent(name, world);
    this.#dice = new Dice(`${world.seed} ${name}`);
  }

  async startBox(parent?: BoxLedger): Promise<void> {
    const name = this.#token();
    const start = () => this.agent.call("sandbox_start", { name, requestId: name, from: parent?.id });
    const { id } = await insist(start).catch(async (error) => {
      if (!(error instanceof Failed && error.boxEnded) || error.boxEnded === parent?.id) throw error;
      // It did not boot, so it was never acknowledged.
      this.#judgeEnd(error, false);
      const purge = { id: error.boxEnded, purge: true };
      await insist(() => this.agent.call("sandbox_stop", purge));
      return { id: undefined };
    });
    if (!id) return this.startBox(parent);
    const box = new BoxLedger(id, parent);
    box.steps.push(parent ? `Forked from ${parent.id}` : "Started");
    this.boxes.add(box);
    this.world.ledger.boxes.push(box);
  }

  /** Each kind of work once, so that the service has loaded all that it will. */
  async warmUp(): Promise<void> {
    await this.startBox();
    for (const kind of [...Object.keys(weights), "exec"] as Kind[]) await this.#turn(kind);
  }

  async run(share: number, ending: AbortSignal): Promise<void> {
    while (!ending.aborted) {
      await (this.boxes.size < share ? this.startBox() : this.#turn(this.#dice.weighted(weights)));
      await sleep(this.#dice.below(100));
    }
  }

  /** Holds a box against the ledger, and purges it. */
  async retire(box: BoxLedger): Promise<void> {
    const { id } = box;
    const { ledger } = this.world;
    const lines = await insist(() => this.#inBox(box, () => this.#listing(id)));
    if (lines) {
      const files = lines.map((line) => line.split("  ./")).map(([digest = "", path = ""]) => [path, digest] as const);
      ledger.compareFiles(box, new Map(files), "file lost");
      ledger.compareRuns(box, lines);
    }
    this.boxes.delete(box);
    await insist(() => this.agent.call("sandbox_stop", { id, purge: true }));
  }

  async #listing(id: string): Promise<string[]> {
    const { exitCode, stderr } = await this.agent.call("sandbox_exec", { id, cmd: LIST });
    if (exitCode !== 0) throw new Failed("disk_full", stderr);
    let text = "";
    for (let line: number | undefined = 1; line; ) {
      const page: { content?: string; nextLine?: number } = await this.agent.call("sandbox_files", {
        id,
        action: "read",
        path: "listing",
        line,
      });
      text += `${page.content}\n`;
      line = page.nextLine;
    }
    return text.split("\n");
  }

  #token(): string {
    return `${this.agent.name}-${this.#tokens++}x`;
  }

  async #turn(kind: Kind): Promise<void> {
    // The earlier of two, so that some boxes are busy and others fall asleep.
    const index = Math.min(this.#dice.below(this.boxes.size), this.#dice.below(this.boxes.size));
    const box = [...this.boxes][index] as BoxLedger;
    const act = async () => {
      if (kind !== "fork")
        return work[kind]({ ...this.world, agent: this.agent, dice: this.#dice, box, token: this.#token() });
      await this.startBox(box);
      await this.retire(this.#dice.pick([...this.boxes]));
    };
    await this.#inBox(box, act).catch((error) => {
      if (!(error instanceof Failed)) throw error;
    });
  }

  /** Restores the box if `act` finds that it has ended. Resolves to nothing for a box that is gone. */
  async #inBox<T>(box: BoxLedger, act: () => Promise<T>, failedBoots = 0): Promise<T | undefined> {
    const { ledger } = this.world;
    try {
      return await act();
    } catch (error) {
      if (!(error instanceof Failed) || error.boxEnded !== box.id) throw error;
      this.#judgeEnd(error, box.wasStopped);
    }
    try {
      await insist(() => this.agent.call("sandbox_start", { restore: box.id }));
      ledger.count("restores");
    } catch (error) {
      if (!(error instanceof Failed)) throw error;
      if (error.code === "box_failed" && failedBoots < MAX_FAILED_BOOTS) {
        await sleep(1000);
        return this.#inBox(box, act, failedBoots + 1);
      }
      ledger.violate("box lost", error.message);
      this.boxes.delete(box);
      return undefined;
    }
    return this.#inBox(box, act);
  }

  /** A boot may fail on a full disk, or when its boxd is killed in the middle of it. */
  #judgeEnd({ code, message, boxEnded = "" }: Failed, wasStopped: boolean): void {
    const { ledger } = this.world;
    const isExcused =
      code === "box_stopped" ? wasStopped : message.includes("disk is full") || ledger.killedBoxes.has(boxEnded);
    if (!isExcused) ledger.violate("box ended unasked", message);
  }
}
