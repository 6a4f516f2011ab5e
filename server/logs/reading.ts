import type { InputOf } from "../../tools/index.ts";
import type { LogRow } from "../../tools/logs.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Handlers } from "../platform/call.ts";
import { parseSince } from "../platform/since.ts";
import { iso } from "../platform/time.ts";
import type { Topics } from "../platform/topics.ts";
import { topicOf } from "./ingest.ts";
import type { ResolveStacks } from "./maps/resolve.ts";
import { isProject, type Projects } from "./projects.ts";
import { KEEP_ROWS_MS } from "./retention.ts";
import type { Rows, Scope } from "./rows.ts";
import type { StoredRow } from "./tables.ts";

interface Dependencies {
  rows: Rows;
  projects: Projects;
  boxes: Pick<Boxes, "find">;
  topics: Topics;
  resolveStacks: ResolveStacks;
}

const TAIL = { rows: 200, firstRows: 20, firstMs: 60_000 };
/** A page ends early past this, so that a result fits in an agent's context. */
const PAGE_BYTES = 256 * 1024;

function pageOf<Row extends StoredRow>(found: Row[], limit: number): Row[] {
  let room = PAGE_BYTES;
  return found.slice(0, limit).filter(({ bytes }) => {
    room -= bytes;
    return room >= 0;
  });
}

function viewOf({ at, level, msg, source, name, data, release, url, user, session, stack }: StoredRow): LogRow {
  const details = { name, data, [isProject(source) ? "project" : "box"]: source, release, url, user, session, stack };
  return { at: iso(at), level, msg, ...Object.fromEntries(Object.entries(details).filter(([, value]) => value)) };
}

export function createReading({ rows, projects, boxes, topics, resolveStacks }: Dependencies) {
  async function scopeOf(input: Partial<InputOf<"logs_errors">>, accountId: string): Promise<Scope> {
    const now = Date.now();
    const since = Math.max(now - KEEP_ROWS_MS, input.since === undefined ? 0 : parseSince(input.since, now));
    const sources = [];
    if (input.project) sources.push((await projects.find(accountId, input.project)).id);
    if (input.boxId) sources.push((await boxes.find(accountId, input.boxId)).id);
    return { accountId, sources, since, before: input.cursor ? Number(input.cursor) : undefined };
  }

  async function show<Row extends StoredRow, More>(page: Row[], more: (row: Row) => More) {
    const stacks = await resolveStacks(page);
    return page.map((row, index) => ({ ...viewOf(row), ...more(row), ...stacks[index] }));
  }

  /** `found` has one row more than the limit, if there is one. */
  async function paged<Row extends StoredRow, More>(found: Row[], limit: number, more: (row: Row) => More) {
    const page = pageOf(found, limit);
    return { rows: await show(page, more), nextCursor: found.length > page.length ? `${page.at(-1)?.id}` : undefined };
  }

  async function errorsOf(accountId: string, { limit, ...input }: InputOf<"logs_errors">) {
    const found = await rows.errors(await scopeOf(input, accountId), limit + 1);
    return paged(found, limit, ({ count, firstAt }) => ({ count: Number(count), firstAt: iso(Number(firstAt)) }));
  }

  const handlers: Handlers<"logs_search" | "logs_errors" | "logs_tail"> = {
    async logs_search({ query = "", level, name, user, session, limit, ...input }, call) {
      const found = await rows.search(
        await scopeOf(input, call.caller.accountId),
        { level, name, user, session },
        query,
        limit + 1,
      );
      return paged(found, limit, () => ({}));
    },

    logs_errors: (input, { caller }) => errorsOf(caller.accountId, input),

    async logs_tail({ cursor, waitSec, ...input }, call) {
      const scope = await scopeOf(input, call.caller.accountId);
      let after = Number(cursor);
      if (!cursor) {
        const since = Date.now() - TAIL.firstMs;
        const latest = await rows.search({ ...scope, since }, {}, "", TAIL.firstRows + 1);
        after = latest[TAIL.firstRows]?.id ?? since * 1000;
      }
      const read = () => rows.after(scope, after, TAIL.rows).then((found) => (found.length ? found : undefined));
      const wait = { deadline: Math.min(call.deadline, Date.now() + waitSec * 1000), signal: call.signal };
      const page = pageOf((await topics.until(topicOf(scope.accountId), read, wait)) ?? [], TAIL.rows);
      return { rows: await show(page, () => ({})), cursor: `${page.at(-1)?.id ?? after}` };
    },
  };
  return { handlers, errorsOf };
}
