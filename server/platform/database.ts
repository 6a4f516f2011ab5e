import { type Compilable, Kysely, Migrator, type QueryResult, SqliteDialect, type SqliteStatement } from "kysely";
import Sqlite from "libsql";

/** Each feature declares its own tables, and sees them through `db.withTables<…>()`. */
export type Database = Kysely<Record<never, never>>;

/** By name. A released migration is never changed. */
export type Migrations = Record<string, (db: Database) => Promise<void>>;

const MAX_CACHED_STATEMENTS = 500;

/** libsql asks its native side each time whether a statement gives rows. */
const withFixedReader = (statement: SqliteStatement) =>
  Object.defineProperty(statement, "reader", { value: statement.reader });

export function openSqlite(path: string): Database {
  const sqlite = new Sqlite(path);
  // A commit is in the kernel's hands before it is acknowledged, so killing the service loses none.
  sqlite.exec("pragma busy_timeout = 5000; pragma journal_mode = wal; pragma synchronous = normal");
  const statements = new Map<string, SqliteStatement>();
  const prepare = (sql: string): SqliteStatement => {
    // On a full disk SQLite has rolled back by itself, and its refusal to do so again would hide the cause.
    if (sql === "rollback" && !sqlite.inTransaction) return prepare("select 1");
    if (statements.size > MAX_CACHED_STATEMENTS) statements.clear();
    const statement = statements.get(sql) ?? withFixedReader(sqlite.prepare(sql) as SqliteStatement);
    statements.set(sql, statement);
    return statement;
  };
  return new Kysely({ dialect: new SqliteDialect({ database: { prepare, close: () => sqlite.close() } }) });
}

export async function migrate(db: Database, migrations: Migrations): Promise<void> {
  const getMigrations = async () => Object.fromEntries(Object.entries(migrations).map(([name, up]) => [name, { up }]));
  const migrator = new Migrator({ db, provider: { getMigrations }, allowUnorderedMigrations: true });
  const { error } = await migrator.migrateToLatest();
  if (String(error).includes("previously executed migration")) {
    throw new Error("A newer release wrote this data folder. Upgrade ParallelSandbox, or use another --data.");
  }
  if (error) throw error;
}

const SLOT = "\0";
const slots = new Proxy({}, { get: (_, name) => SLOT + String(name) });

/**
 * For a query that every call makes: building one takes longer than running it. `build` runs once, on stand-ins for
 * the values, so it must pass them on untouched.
 */
export function compiledOnce<Values extends object, Row>(build: (values: Values) => Compilable<Row>) {
  const query = build(slots as Values).compile();
  return (db: Pick<Kysely<never>, "executeQuery">, values: Values): Promise<QueryResult<Row>> => {
    const filled = (given: unknown) =>
      typeof given === "string" && given.startsWith(SLOT) ? values[given.slice(1) as keyof Values] : given;
    return db.executeQuery<Row>({ ...query, parameters: query.parameters.map(filled) });
  };
}
