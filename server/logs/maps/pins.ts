// A box's maps are copied when an error arrives: by the time that it is read, the file may have been rebuilt or the
// box stopped.

import { hash } from "node:crypto";
import { messageOf } from "../../../tools/errors.ts";
import { keyedLock } from "../../platform/keyed-lock.ts";
import { rateLimit } from "../../platform/rate-limit.ts";
import type { Replicas } from "../../platform/replicas.ts";
import { type LogEntry, storable } from "../entry.ts";
import { framesOf } from "../stack.ts";
import { type Ran, readServedMap, type Server } from "./served.ts";
import type { MapStore, ScriptKey } from "./store.ts";

/** The box's server for a script's URL, if it has one. */
export type ServerOf = (url: URL) => Server | undefined;

const MAX_URL = 1000;
const MAX_WAITING = 100;
/** A frame may also name a page, and asking for a page again can have effects. */
const SCRIPT = /\.([cm]?[jt]sx?|vue|svelte|astro)$/i;

export const pinKeyOf = (source: string, loadedAt: number | null | undefined, script: string): ScriptKey => ({
  source,
  version: String(Math.round(loadedAt ?? 0)),
  // A URL may hold a secret.
  script: hash("sha256", script, "base64url"),
});

export function createPins(store: MapStore, replicas: Replicas) {
  const lock = keyedLock();
  const scriptsRead = rateLimit(300, 60);
  /** By box, the scripts that wait their turn. */
  const waiting = new Map<string, Set<string>>();

  async function pin(key: ScriptKey, server: Server, script: URL, ran: Ran): Promise<void> {
    if ((await store.find(key)) || (await scriptsRead(key.source, 1))) return;
    try {
      const { path, bytes } = await readServedMap(server, script, ran);
      await store.assign(key, { mapId: await store.add(key.source, path, bytes), mapPath: path });
      await store.trim(key.source);
    } catch (error) {
      await store.assign(key, { problem: storable(messageOf(error).slice(0, 300)) });
    }
  }

  return {
    /** Resolves once the maps of these entries' stacks are kept. */
    async pinAll(boxId: string, entries: LogEntry[], serverOf: ServerOf): Promise<void> {
      const names = waiting.get(boxId) ?? new Set();
      const jobs: Promise<void>[] = [];
      for (const { stack, loadedAt, scripts } of entries) {
        if (!stack || !loadedAt) continue;
        for (const { url } of framesOf(stack)) {
          const [name, script] = [`${loadedAt} ${url}`, new URL(url)];
          if (names.has(name) || names.size >= MAX_WAITING || url.length > MAX_URL) continue;
          const server = (SCRIPT.test(script.pathname) || scripts?.[url]) && serverOf(script);
          if (!server) continue;
          waiting.set(boxId, names.add(name));
          const ran = scripts?.[url] ?? {};
          const done = () => names.delete(name) && !names.size && waiting.delete(boxId);
          jobs.push(lock(boxId, () => pin(pinKeyOf(boxId, loadedAt, url), server, script, ran)).finally(done));
        }
      }
      await Promise.all(jobs);
    },

    /** Resolves once what is under way for a box has ended. */
    settled: replicas.atEach("maps settled", (boxId: string) => lock(boxId, async () => {})),
  };
}

export type Pins = ReturnType<typeof createPins>;
