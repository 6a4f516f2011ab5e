import { folded, storable } from "./entry.ts";
import type { RowDatabase, RowFilter } from "./tables.ts";

export interface Scope {
  accountId: string;
  /** None means all. */
  sources: string[];
  /** In ms since 1970. */
  since: number;
  /** An id. */
  before?: number;
}

const NEVER = Number.MAX_SAFE_INTEGER;

const within =
  ({ accountId, sources, since, before = NEVER }: Scope): RowFilter =>
  (row) =>
    row.and([
      row("accountId", "=", accountId),
      row("id", ">=", since * 1000),
      row("id", "<", before),
      ...(sources.length ? [row("source", "in", sources)] : []),
    ]);

export function createRows({ reader, ...database }: RowDatabase) {
  const rows = () => reader.selectFrom("logRows");

  function search(scope: Scope, filters: Record<string, string | undefined>, query: string, limit: number) {
    const { accountId, sources, since, before = NEVER } = scope;
    const given = Object.fromEntries(Object.entries(filters).map(([name, value]) => [name, value ? [value] : []]));
    const labels = { ...given, accountId: [accountId] as [string], source: sources };
    return database.search({ text: folded(storable(query)), labels, since, from: since * 1000, before }, limit);
  }

  /** The latest row of each kind of error. */
  async function errors({ before = NEVER, ...scope }: Scope, limit: number) {
    const kinds = await rows()
      .select(({ fn }) => [
        fn.max("id").as("latest"),
        fn.min<number>("at").as("firstAt"),
        fn.countAll<number>().as("count"),
      ])
      .where(within(scope))
      .where("at", ">=", scope.since)
      .where("fingerprint", "is not", null)
      .groupBy("fingerprint")
      .having(({ fn }) => fn.max("id"), "<", before)
      .orderBy("latest", "desc")
      .limit(limit)
      .execute();
    if (!kinds.length) return [];
    // Not a join: SQLite would count the kinds again for each row of the account.
    const byLatest = new Map(kinds.map((kind) => [kind.latest, kind]));
    const latest = rows()
      .selectAll()
      .where("accountId", "=", scope.accountId)
      .where("id", "in", [...byLatest.keys()]);
    return (await latest.orderBy("id", "desc").execute()).map((row) => ({ ...row, ...byLatest.get(row.id) }));
  }

  const after = (scope: Scope, id: number, limit: number) =>
    rows()
      .selectAll()
      .where(within({ ...scope, since: Math.max(scope.since, Math.floor(id / 1000)) }))
      .where("id", ">", id)
      .orderBy("id")
      .limit(limit)
      .execute();

  return { search, errors, after };
}

export type Rows = ReturnType<typeof createRows>;
