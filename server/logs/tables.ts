import { type Expression, type ExpressionBuilder, type Kysely, PostgresAdapter, type SqlBool, sql } from "kysely";
import type { LogRow } from "../../tools/logs.ts";
import type { Migrations } from "../platform/database.ts";

export interface StoredRow {
  /** When it arrived, in microseconds: the order of all reads, and their cursor. */
  id: number;
  accountId: string;
  /** A project's or a box's id. */
  source: string;
  /** When it happened. Never later than it arrived. */
  at: number;
  level: LogRow["level"];
  msg: string;
  name: string | null;
  data: string | null;
  stack: string | null;
  url: string | null;
  release: string | null;
  user: string | null;
  session: string | null;
  /** Which load of a box's page it came from. */
  loadedAt: number | null;
  /** The same for errors of one kind. Other rows have none. */
  fingerprint: string | null;
  /** What a query is looked for in. */
  searched: string;
  bytes: number;
}

export type RowTables = { logRows: StoredRow };
export type RowFilter = (row: ExpressionBuilder<RowTables, "logRows">) => Expression<SqlBool>;

interface RowQuery {
  /** A part of `searched`. */
  text: string;
  /** The values that each may have. None means any. */
  labels: { accountId: [string] } & Partial<Record<"source" | "level" | "name" | "user" | "session", string[]>>;
  /** The earliest `at`. */
  since: number;
  /** A range of ids. */
  from: number;
  before: number;
}

/** Where rows are kept, and the few things that each kind of database does in its own way. */
export interface RowDatabase {
  reader: Kysely<RowTables>;
  writer: Kysely<RowTables>;
  /** False while no row has ever been stored. */
  isInUse(): boolean;
  /** Rows of one account. Batches become visible in the order of their ids, which it may raise to that end. */
  insert(rows: StoredRow[]): Promise<void>;
  /** The newest rows that match. */
  search(query: RowQuery, limit: number): Promise<StoredRow[]>;
  /** Hands the space of deleted rows back. */
  shrink(): Promise<void>;
}

export interface Project {
  id: string;
  accountId: string;
  name: string;
  /** JSON. */
  origins: string;
  /** It stands in public pages, so it is no secret. */
  writeKey: string;
  createdAt: number;
}

export type LogTables = {
  logProjects: Project;
  /** The bytes are a blob of the same id. */
  sourceMaps: { id: string; source: string; bytes: number; keptAt: number };
  /** Which map belongs to a script: for a project in a release, for a box in one load of a page. */
  mappedScripts: {
    source: string;
    version: string;
    script: string;
    mapId: string | null;
    /** Where the map was served. Its sources are relative to that. */
    mapPath: string;
    /** Why there is no map. */
    problem: string | null;
    keptAt: number;
  };
};

/** With SQLite, rows have a file of their own. */
const postgresSchema = `
  create table if not exists "logRows" (
    id bigint not null, "accountId" text not null, source text not null, at bigint not null, bytes integer not null,
    level text not null, name text, release text, "user" text, session text, "loadedAt" double precision,
    fingerprint text, searched text not null, msg text not null, data text, url text, stack text,
    primary key ("accountId", id));
  create index if not exists "logRowsByAge" on "logRows" using brin (id);
  create index if not exists "logRowsBySource" on "logRows" ("accountId", source, id) include (bytes);
  create index if not exists "logErrors" on "logRows" ("accountId", id) include (source, at, fingerprint)
    where fingerprint is not null`;

export const logMigrations: Migrations = {
  async "logs-1"(db) {
    await db.schema
      .createTable("logProjects")
      .addColumn("id", "text", (column) => column.primaryKey())
      .addColumn("accountId", "text", (column) => column.notNull())
      .addColumn("name", "text", (column) => column.notNull())
      .addColumn("origins", "text", (column) => column.notNull())
      .addColumn("writeKey", "text", (column) => column.notNull().unique())
      .addColumn("createdAt", "bigint", (column) => column.notNull())
      .addUniqueConstraint("logProjectNames", ["accountId", "name"])
      .execute();
    await db.schema
      .createTable("sourceMaps")
      .addColumn("id", "text", (column) => column.primaryKey())
      .addColumn("source", "text", (column) => column.notNull())
      .addColumn("bytes", "bigint", (column) => column.notNull())
      .addColumn("keptAt", "bigint", (column) => column.notNull())
      .execute();
    await db.schema.createIndex("sourceMapsBySource").on("sourceMaps").columns(["source", "keptAt"]).execute();
    await db.schema
      .createTable("mappedScripts")
      .addColumn("source", "text", (column) => column.notNull())
      .addColumn("version", "text", (column) => column.notNull())
      .addColumn("script", "text", (column) => column.notNull())
      .addColumn("mapId", "text")
      .addColumn("mapPath", "text", (column) => column.notNull())
      .addColumn("problem", "text")
      .addColumn("keptAt", "bigint", (column) => column.notNull())
      .addPrimaryKeyConstraint("mappedScriptsKey", ["source", "version", "script"])
      .execute();
    await db.schema.createIndex("mappedScriptsByMap").on("mappedScripts").column("mapId").execute();
  },

  async "logs-2"(db) {
    if (db.getExecutor().adapter instanceof PostgresAdapter) await sql.raw(postgresSchema).execute(db);
  },

  "logs-3": ({ schema }) =>
    schema.createIndex("mappedScriptsByAge").on("mappedScripts").columns(["source", "keptAt"]).execute(),
};
