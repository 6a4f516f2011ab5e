// The engine, and what has to be on it before a box can start.
import { SandboxError } from "../../../tools/errors.ts";
import { log } from "../../platform/log.ts";
import type { Room } from "../driver.ts";
import type { Endpoint } from "./endpoint.ts";
import { Engine } from "./engine.ts";
import { type Gauge, Helpers } from "./helpers.ts";
import { type Image, Images, type Report } from "./images.ts";
import type { Records } from "./records.ts";
import { securityOptions } from "./seccomp.ts";

export interface DockerOptions {
  data: string;
  /** The built boxd. */
  boxdDir: string;
  baseImage: string;
  boxImage?: string;
  /** As the engine names it. */
  runtime?: string;
  privilegedBoxes?: boolean;
}

/** What boxes are made from, on an engine that is ready. */
export interface Parts {
  image: Image;
  helpers: Helpers;
  boxdVolume: string;
  gauge: Gauge;
  security?: string[];
}

const PATIENCE_MS = 20_000;
const limitNames = { MemoryLimit: "memory", CpuCfsQuota: "CPU", PidsLimit: "processes" };

type Info = Record<"ServerVersion" | "OSType" | "Architecture", string> & { SecurityOptions?: string[] };

/** Throws unless the engine can run boxes. One that lacks a cgroup takes that limit and drops it. */
export async function checkEngine(engine: Engine) {
  const info = await engine.call<Info>("GET", "/info", { signal: AbortSignal.timeout(PATIENCE_MS) });
  const name = `Docker ${info?.ServerVersion} at ${engine.endpoint().host}`;
  if (info?.OSType !== "linux" || !["x86_64", "aarch64"].includes(info.Architecture)) {
    const cause = `${name} runs containers for ${info?.OSType} on ${info?.Architecture}.`;
    throw new SandboxError("setup_needed", cause, "Switch it to Linux containers, on amd64 or arm64.");
  }
  const dropped = Object.entries(limitNames).flatMap(([field, limit]) => (Reflect.get(info, field) ? [] : limit));
  const lack = dropped.length ? `, which has no cgroup to limit a box's ${dropped.join(" or ")}` : "";
  return { words: name + lack, hasLimits: !lack, security: securityOptions(info.SecurityOptions ?? []) };
}

export const boxImageOf = (images: Images, { boxImage, baseImage }: DockerOptions, report: Report) =>
  boxImage ? images.given(boxImage) : images.box(baseImage, report);

export class Host {
  readonly #closing = new AbortController();
  readonly engine = new Engine(() => this.#endpoint ?? this.records.endpoint());
  readonly images = new Images(this.engine, this.#closing.signal);
  #endpoint?: Endpoint;
  #preparing?: Promise<Parts>;
  #gauge?: Gauge;

  constructor(
    private readonly options: DockerOptions,
    private readonly records: Records,
    private readonly onReady: (parts: Parts) => Promise<void>,
  ) {}

  /** It is done again once the engine has been away, since a reset of Docker Desktop leaves nothing. */
  ready(report: Report = () => {}): Promise<Parts> {
    const forget = () => {
      this.#gauge?.close();
      this.#preparing = this.#gauge = undefined;
    };
    if (!this.#preparing) {
      this.#preparing = this.#prepare(report);
      this.#preparing.then(({ gauge }) => gauge.ended).then(forget, forget);
    }
    return this.#preparing;
  }

  /** Until the engine is ready nothing is known, and a start waits for it or says what is wrong. */
  room(): Room {
    const reading = this.#gauge?.latest;
    return { memoryBytes: reading?.memoryRoom ?? Infinity, diskBytes: reading?.disk.room ?? Infinity };
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#preparing?.catch(() => {});
    this.#gauge?.close();
  }

  async #prepare(report: Report): Promise<Parts> {
    const { engine, options, records } = this;
    const { words, hasLimits, security } = await checkEngine(engine);
    if (!hasLimits) log.warn(`Boxes run on ${words}.`);
    this.#endpoint = engine.endpoint();
    records.settle(this.#endpoint);
    const image = await boxImageOf(this.images, options, report);
    const helpers = new Helpers(engine, records.owner, image.Id);
    const boxdVolume = await helpers.boxdVolume(options.boxdDir, image.Architecture === "arm64" ? "arm64" : "x64");
    await helpers.sweep(boxdVolume);
    this.#gauge = await helpers.gauge(boxdVolume);
    const parts = { image, helpers, boxdVolume, security, gauge: this.#gauge };
    await this.onReady(parts);
    return parts;
  }
}
