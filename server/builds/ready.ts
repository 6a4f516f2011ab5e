// Making a file costs the same whoever does it. So where the driver has a shelf, a hit makes none: it borrows the
// build's one shared copy or, where the box cannot, takes a spare one that was made ahead.
import pLimit from "p-limit";
import type { Boxes } from "../boxes/index.ts";
import type { Driver } from "../drivers/driver.ts";
import type { Context } from "../platform/context.ts";
import { log } from "../platform/log.ts";
import { DAY_MS } from "../platform/time.ts";
import type { BuildStore, Found } from "./store.ts";

/** A smaller pack is unpacked about as fast as a copy is handed over. */
const LEAST_BYTES = 2 ** 20;
/** Of --build-cache-gib, for the copies of all accounts together. */
const SHARE = 0.2;
/** The box that was just served has the next use for the processors. */
const QUIET_MS = 2000;

interface Entry {
  making: Promise<unknown>;
  /** Nothing until it is made, and for a pack that cannot be. */
  copy?: { name: string; bytes: number };
  expiry: NodeJS.Timeout;
}

const spareOf = (id: string) => `${id} spare`;

export function createReadyCopies({ settings }: Context, store: BuildStore, boxes: Boxes, driver: Driver) {
  const budget = settings.buildCacheGib * 2 ** 30 * SHARE;
  /** The least recently used first. */
  const entries = new Map<string, Entry>();
  const inTurn = pLimit(2);

  function forget(key: string, after?: Promise<unknown>): void {
    const entry = entries.get(key);
    entries.delete(key);
    clearTimeout(entry?.expiry);
    void Promise.allSettled([entry?.making, after]).then(() => entry?.copy && driver.shelf?.discard(entry.copy.name));
  }

  async function make(build: Found, entry: Entry): Promise<void> {
    const room = Math.min(budget, (await driver.room()).diskBytes / 4);
    if (build.bytes <= room) entry.copy = await driver.shelf?.make(await store.open(build.id), room);
    let total = 0;
    for (const [key, { copy }] of [...entries].reverse()) {
      total += copy?.bytes ?? 0;
      if (total > budget) forget(key);
    }
  }

  async function stock(key: string, build: Found): Promise<string | undefined> {
    const entry: Entry = entries.get(key) ?? {
      making: inTurn(() => make(build, entry)).catch((err) => log.warn({ err }, "A ready copy was not made")),
      expiry: setTimeout(forget, DAY_MS, key).unref(),
    };
    entry.expiry.refresh();
    entries.delete(key);
    entries.set(key, entry);
    await entry.making;
    return entry.copy?.name;
  }

  const wantSpare = (build: Found) => setTimeout(stock, QUIET_MS, spareOf(build.id), build).unref();

  store.onDrop((id) => {
    forget(id);
    forget(spareOf(id));
  });

  return {
    prepare(build: Found): void {
      if (!driver.shelf || build.bytes < LEAST_BYTES) return;
      if (driver.shelf.lends) void stock(build.id, build);
      else wantSpare(build);
    },

    /** The name of a copy that now lies in the box's /work. The build was found for this box, and so is its account's. */
    async bring(build: Found, boxId: string, signal: AbortSignal): Promise<string | undefined> {
      const { shelf } = driver;
      if (!shelf || build.bytes < LEAST_BYTES) return undefined;
      const hand = (way: "lend" | "give", name: string) =>
        boxes.steady(boxId, async () => (!signal.aborted && (await shelf[way](name, boxId)) ? name : undefined));
      const spare = shelf.gives(boxId) ? entries.get(spareOf(build.id))?.copy?.name : undefined;
      const shared = !spare && shelf.lends && (await stock(build.id, build));
      if (shared && (await hand("lend", shared))) return shared;
      if (shelf.gives(boxId)) wantSpare(build);
      if (!spare) return undefined;
      const giving = hand("give", spare);
      forget(spareOf(build.id), giving);
      return giving;
    },
  };
}

export type ReadyCopies = ReturnType<typeof createReadyCopies>;
