import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { DesignKind } from "../../tools/design-views.ts";
import type { Context } from "../platform/context.ts";
import type { Migrations } from "../platform/database.ts";
import { newId } from "../platform/ids.ts";

interface Design {
  id: string;
  accountId: string;
  kind: DesignKind;
  topic: string;
  /** The highest number given out. */
  versions: number;
}

interface Version {
  designId: string;
  version: number;
  note: string | null;
  /** JSON: the agent's arguments. */
  input: string;
  /** JSON: a `VersionContent`. */
  content: string;
  /** Null until its round has opened. */
  reviewId: string | null;
  createdAt: number;
}

export const designMigrations: Migrations = {
  async "designs-1"({ schema }) {
    await schema
      .createTable("designs")
      .addColumn("id", "text", (column) => column.primaryKey())
      .addColumn("accountId", "text", (column) => column.notNull())
      .addColumn("kind", "text", (column) => column.notNull())
      .addColumn("topic", "text", (column) => column.notNull())
      .addColumn("versions", "integer", (column) => column.notNull())
      .addUniqueConstraint("designsByTopic", ["accountId", "kind", "topic"])
      .execute();
    await schema
      .createTable("designVersions")
      .addColumn("designId", "text", (column) => column.notNull())
      .addColumn("version", "integer", (column) => column.notNull())
      .addColumn("note", "text")
      .addColumn("input", "text", (column) => column.notNull())
      .addColumn("content", "text", (column) => column.notNull())
      .addColumn("reviewId", "text")
      .addColumn("createdAt", "bigint", (column) => column.notNull())
      .addPrimaryKeyConstraint("designVersionsKey", ["designId", "version"])
      .execute();
  },
};

type Key = Pick<Version, "designId" | "version">;

export const boardBlobOf = ({ designId, version }: Key, board: number) => `designs/${designId}/${version}-${board}.svg`;

export function createDesignStore({ blobs, ...context }: Context) {
  const db = context.db.withTables<{ designs: Design; designVersions: Version }>();

  return {
    get: (id: string) => db.selectFrom("designs").selectAll().where("id", "=", id).executeTakeFirst(),

    remove: (id: string) => db.deleteFrom("designs").where("id", "=", id).execute(),

    async countVersions(accountId: string): Promise<number> {
      const own = db.selectFrom("designs").select("id").where("accountId", "=", accountId);
      const all = db.selectFrom("designVersions").select(db.fn.countAll().as("count")).where("designId", "in", own);
      return Number((await all.executeTakeFirstOrThrow()).count);
    },

    /** One statement, so that no two calls get the same number. */
    nextVersion: (design: Pick<Design, "accountId" | "kind" | "topic">): Promise<Key> =>
      db
        .insertInto("designs")
        .values({ ...design, id: newId("design_"), versions: 1 })
        .onConflict((conflict) =>
          conflict
            .columns(["accountId", "kind", "topic"])
            .doUpdateSet((eb) => ({ versions: eb("designs.versions", "+", 1) })),
        )
        .returning(["id as designId", "versions as version"])
        .executeTakeFirstOrThrow(),

    async save(version: Omit<Version, "reviewId" | "createdAt">, svgs: Uint8Array[]): Promise<void> {
      await Promise.all(svgs.map((svg, board) => blobs.put(boardBlobOf(version, board), Readable.from([svg]))));
      await db
        .insertInto("designVersions")
        .values({ ...version, reviewId: null, createdAt: Date.now() })
        .execute();
    },

    setRound: (key: Key, reviewId: string) =>
      db
        .updateTable("designVersions")
        .set({ reviewId })
        .where((eb) => eb.and(key))
        .execute(),

    versionsOf: (designId: string) =>
      db
        .selectFrom("designVersions")
        .select(["version", "note", "reviewId", "createdAt"])
        .where("designId", "=", designId)
        .orderBy("version")
        .execute(),

    contentOf: async (key: Key) =>
      (
        await db
          .selectFrom("designVersions")
          .select("content")
          .where((eb) => eb.and(key))
          .executeTakeFirstOrThrow()
      ).content,

    svgOf: async (key: Key, board: number) => buffer(await blobs.open(boardBlobOf(key, board))),
  };
}

export type DesignStore = ReturnType<typeof createDesignStore>;
