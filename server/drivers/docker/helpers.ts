// Short-lived containers, made from the box image, that do what the service cannot do from outside the engine's machine.
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { type Architecture, boxdFiles, digestOf, tarOf } from "../container/index.ts";
import { reserves } from "../reserves.ts";
import type { Engine } from "./engine.ts";
import { helperSpec, labels, networkSpec, volumeMount } from "./specs.ts";

const gaugeScript = `until
  echo $(stat -f -c '%S %b %f %a' /) $(sed -nE 's/^Mem(Total|Available): *([0-9]+).*/\\2/p' /proc/meminfo)
  read -t 0.5 || (($? < 128))
do :; done`;

function readingOf(line: string) {
  const [block = 0, blocks = 0, free = 0, available = 0, memory = 0, spare = 0] = line.split(" ").map(Number);
  const reserve = reserves.disk(blocks * block);
  const disk = { used: (blocks - free) * block, room: available * block - reserve, reserve };
  return { disk, memoryRoom: spare * 1024 - reserves.memory(memory * 1024) };
}

export interface Gauge {
  latest: ReturnType<typeof readingOf>;
  /** Also when the engine goes away. */
  ended: Promise<unknown>;
  close(): void;
}

export class Helpers {
  constructor(
    private readonly engine: Engine,
    private readonly owner: string,
    private readonly image: string,
  ) {}

  /** A volume named by its content, so that an upgrade never changes a running box. */
  async boxdVolume(boxdDir: string, arch: Architecture): Promise<string> {
    const { engine, owner } = this;
    const body = tarOf((await boxdFiles(boxdDir, arch)).set(".whole", ""));
    const Name = `parallelsandbox-${owner}-boxd-${digestOf(body)}`;
    await engine.call("POST", "/volumes/create", { body: { Name, Labels: { [labels.owner]: owner } } });
    const filler = await this.#create(helperSpec(this.image, "", { Mounts: [volumeMount(Name, "/boxd", false)] }));
    const archive = `/containers/${filler}/archive`;
    const isWhole = await engine.call("HEAD", archive, { query: { path: "/boxd/.whole" }, harmless: [404] });
    if (!isWhole) await engine.call("PUT", archive, { query: { path: "/boxd" }, body });
    await engine.call("DELETE", `/containers/${filler}`);
    return Name;
  }

  /** Those that a killed service made and never ran, and the volumes of earlier releases that no box has. */
  async sweep(keptVolume: string): Promise<void> {
    const { engine } = this;
    const label = [`${labels.owner}=${this.owner}`];
    const query = { all: 1, filters: { label, status: ["created"] } };
    const containers = await engine.call<{ Id: string; Labels: object }[]>("GET", "/containers/json", { query });
    const found = await engine.call<{ Volumes?: { Name: string }[] }>("GET", "/volumes", {
      query: { filters: { label } },
    });
    const paths = [
      ...(containers ?? []).flatMap(({ Id, Labels }) => (labels.box in Labels ? [] : `/containers/${Id}`)),
      ...(found?.Volumes ?? []).flatMap(({ Name }) => (Name === keptVolume ? [] : `/volumes/${Name}`)),
    ];
    for (const path of paths) await engine.call("DELETE", path, { harmless: [404, 409] });
  }

  /** The helper is made while the box starts. */
  async giveNetwork(box: string, started: Promise<unknown>): Promise<void> {
    const making = this.#create(networkSpec(this.image, box));
    const [helper] = await Promise.all([making, started]).catch(async (error) => {
      await this.engine.call("DELETE", `/containers/${await making}`);
      throw error;
    });
    const { stream, lines } = await this.#run(helper);
    let said = "";
    for await (const line of lines) {
      if (line === "done") return void stream.destroy();
      said += ` ${line}`;
    }
    throw new Error(`Its network could not be set up:${said}`);
  }

  /**
   * Follows the free disk and memory of the engine's machine, which the Engine API does not tell. Its container also
   * keeps the image and boxd's volume from being pruned.
   */
  async gauge(boxdVolume: string): Promise<Gauge> {
    const spec = helperSpec(this.image, gaugeScript, { Mounts: [volumeMount(boxdVolume, "/boxd", true)] });
    const { stream, lines } = await this.#run(await this.#create(spec));
    const ended = new Promise((resolve) => stream.once("close", resolve));
    const { value: first = "" } = await lines.next();
    if (!/^[\d ]+$/.test(first)) throw new Error(`The box image does not run. ${first}`);
    const gauge = { latest: readingOf(first), ended, close: () => void stream.destroy() };
    void (async () => {
      for await (const line of lines) gauge.latest = readingOf(line);
    })();
    return gauge;
  }

  async #create(spec: object): Promise<string> {
    const body = { ...spec, Labels: { [labels.owner]: this.owner } };
    return (await this.engine.call<{ Id: string }>("POST", "/containers/create", { body }))?.Id ?? "";
  }

  async #run(helper: string) {
    const input = new PassThrough();
    const lines = createInterface({ input })[Symbol.asyncIterator]();
    const stream = await this.engine.attach(helper, (bytes) => input.write(bytes));
    stream.once("close", () => input.end());
    await this.engine.call("POST", `/containers/${helper}/start`).catch((error) => {
      stream.destroy();
      throw error;
    });
    return { stream, lines };
  }
}
