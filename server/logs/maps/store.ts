import { hash } from "node:crypto";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { Context } from "../../platform/context.ts";
import { thread } from "../../platform/thread.ts";
import { DAY_MS } from "../../platform/time.ts";
import { isProject, PROJECT_PREFIX } from "../projects.ts";
import { KEEP_ROWS_MS } from "../retention.ts";
import type { Frame } from "../stack.ts";
import type { LogTables } from "../tables.ts";
import type { MapJobs } from "../threads/map-thread.ts";

export const MAX_MAP_BYTES = 64 * 2 ** 20;
const maxBytesOf = (source: string) => (isProject(source) ? 1024 : 256) * 2 ** 20;
/** Counted for each at least, so that the size bounds their number too. */
const LEAST_BYTES = 16 * 1024;
/** Of all releases together. A map that does not change is kept once, so the size does not bound these. */
const MAX_SCRIPTS = 200_000;
const blobOf = (id: string) => `source-maps/${id}`;

export type ScriptKey = Pick<LogTables["mappedScripts"], "source" | "version" | "script">;

export function createMapStore({ blobs, ...context }: Context) {
  const db = context.db.withTables<LogTables>();
  const run = thread<MapJobs>(new URL("map-thread.js", import.meta.url), {
    resourceLimits: { maxOldGenerationSizeMb: 2048 },
  });
  const mapsOf = (source: string) => db.selectFrom("sourceMaps").select(["id", "bytes"]).where("source", "=", source);

  async function remove(maps: { id: string }[]): Promise<void> {
    for (const { id } of maps) {
      await db.deleteFrom("mappedScripts").where("mapId", "=", id).execute();
      await blobs.delete(blobOf(id));
      await db.deleteFrom("sourceMaps").where("id", "=", id).execute();
    }
  }

  /** Keeps a map, once however often it comes. Call `trim` when all are assigned, or given up. */
  async function add(source: string, path: string, bytes: Buffer): Promise<string> {
    const digest = Buffer.from(await crypto.subtle.digest("SHA-256", bytes as Buffer<ArrayBuffer>)).toString("hex");
    const id = hash("sha256", JSON.stringify([source, path, digest]));
    return context.replicas.lock(`maps ${source}`, async () => {
      // The row comes first, so that what a crash leaves behind is swept too. Its size says that the blob is whole.
      const known = await db
        .insertInto("sourceMaps")
        .values({ id, source, bytes: 0, keptAt: Date.now() })
        .onConflict((conflict) => conflict.column("id").doUpdateSet({ keptAt: Date.now() }))
        .returning("bytes")
        .executeTakeFirstOrThrow();
      if (Number(known.bytes)) return id;
      await blobs.put(blobOf(id), Readable.from([bytes]));
      const counted = Math.max(LEAST_BYTES, bytes.length);
      await db.updateTable("sourceMaps").set({ bytes: counted }).where("id", "=", id).execute();
      return id;
    });
  }

  /** Lets the oldest go. Maps that no script has get a room of their own, so a refused upload pushes out none in use. */
  const trim = (source: string) =>
    context.replicas.lock(`maps ${source}`, async () => {
      const newest = db
        .selectFrom("mappedScripts")
        .select("keptAt")
        .where("source", "=", source)
        .orderBy("keptAt", "desc");
      const scripts = db.deleteFrom("mappedScripts").where("source", "=", source);
      await scripts.where("keptAt", "<=", newest.offset(MAX_SCRIPTS).limit(1)).execute();
      const maps = mapsOf(source).select(({ exists, selectFrom }) =>
        exists(selectFrom("mappedScripts").select("mapId").whereRef("mapId", "=", "sourceMaps.id")).as("isInUse"),
      );
      const taken = { inUse: 0, idle: 0 };
      for (const map of await maps.orderBy("keptAt", "desc").execute()) {
        const room = map.isInUse ? "inUse" : "idle";
        taken[room] += Number(map.bytes);
        if (taken[room] > maxBytesOf(source)) await remove([map]);
      }
    });

  async function assign(key: ScriptKey, found: { mapId: string; mapPath: string } | { problem: string }) {
    const values = { mapId: null, mapPath: "", problem: null, ...found, keptAt: Date.now() };
    await db
      .insertInto("mappedScripts")
      .values({ ...key, ...values })
      .onConflict((conflict) => conflict.columns(["source", "version", "script"]).doUpdateSet(values))
      .execute();
  }

  return {
    add,
    trim,
    assign,
    /** Fails, with the reason, for bytes that are no source map. */
    check: (bytes: Buffer) => run("check", bytes),

    find: (key: ScriptKey) =>
      db
        .selectFrom("mappedScripts")
        .selectAll()
        .where((row) => row.and(key))
        .executeTakeFirst(),

    /** Each frame's original place, where the map knows one. */
    async trace(id: string, path: string, positions: Frame[]): Promise<(string | undefined)[]> {
      const job = { id, path, positions };
      const cached = await run("trace", job);
      return cached ?? (await run("trace", { ...job, bytes: await buffer(await blobs.open(blobOf(id))) })) ?? [];
    },

    forget: async (source: string) => remove(await mapsOf(source).execute()),

    /** A box's maps go with its rows. A project's stay, since a release may be live for long. */
    async expire(now: number): Promise<void> {
      const [before, project] = [now - KEEP_ROWS_MS - DAY_MS, `${PROJECT_PREFIX}%`];
      await db.deleteFrom("mappedScripts").where("keptAt", "<", before).where("source", "not like", project).execute();
      const old = db.selectFrom("sourceMaps").select("id").where("keptAt", "<", before);
      const inUse = db.selectFrom("mappedScripts").select("mapId").where("mapId", "is not", null);
      await remove(await old.where("id", "not in", inUse).execute());
    },
  };
}

export type MapStore = ReturnType<typeof createMapStore>;
