import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../platform/data-folder.ts";
import type { Limits } from "../driver.ts";
import { currentEndpoint, type Endpoint } from "./endpoint.ts";

export interface BoxRecord {
  /** The container's start that was given a network. One that the engine or a person started has none. */
  startedAt?: string;
  limits?: Limits;
  /** Its container has not run since an image was made of it. */
  isCopied?: true;
  /** The engine was away, or failed at it. */
  owed?: "stop" | "purge";
}

/** What the engine cannot tell: which containers are this data folder's, and that one which is gone ever existed. */
export class Records {
  readonly #dir: string;
  readonly #home: { owner: string; endpoint?: Endpoint };

  constructor(dataDir: string) {
    this.#dir = join(dataDir, "docker");
    this.#home = this.#read("engine.json") ?? { owner: randomBytes(4).toString("hex") };
  }

  get owner(): string {
    return this.#home.owner;
  }

  /** Boxes stay with their engine, whichever context is current by now. */
  endpoint(): Endpoint {
    return (this.ids().length > 0 && this.#home.endpoint) || currentEndpoint();
  }

  settle(endpoint: Endpoint): void {
    this.#home.endpoint = endpoint;
    mkdirSync(join(this.#dir, "boxes"), { recursive: true, mode: 0o700 });
    writePrivateFile(join(this.#dir, "engine.json"), JSON.stringify(this.#home));
  }

  ids(): string[] {
    const dir = join(this.#dir, "boxes");
    return existsSync(dir) ? readdirSync(dir).filter((name) => !name.includes(".")) : [];
  }

  get(id: string): BoxRecord | undefined {
    return this.#read(`boxes/${id}`);
  }

  set(id: string, record: BoxRecord): void {
    writePrivateFile(join(this.#dir, "boxes", id), JSON.stringify(record));
  }

  delete(id: string): void {
    rmSync(join(this.#dir, "boxes", id), { force: true });
  }

  #read<Shape>(name: string): Shape | undefined {
    const path = join(this.#dir, name);
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
  }
}
