import { hash } from "node:crypto";
import { z } from "zod";
import { logLevel } from "../../tools/logs.ts";
import { framesOf, withPlaces } from "./stack.ts";
import type { StoredRow } from "./tables.ts";

const MAX_BATCH_ROWS = 1000;
const MAX_TEXT = 8000;
const MAX_URL = 1000;
const MAX_LABEL = 200;

const text = z.string().optional();
/** A user's id or a build's number is often no string. */
const label = z.union([z.string(), z.number().transform(String)]).nullish();
const moment = z.number().min(0).max(1e14).optional();

const entry = z.object({
  level: logLevel.default("info"),
  msg: z.string(),
  /** What made it: `console`, `uncaught`, `rejection`, `request`, or a name of the page's own. */
  name: text,
  data: text,
  /** As the browser gave it. */
  stack: text,
  /** The page's address. */
  url: text,
  release: label,
  user: label,
  /** One id for each tab. */
  session: label,
  /** In ms since 1970. Default: now. */
  at: moment,
  /** When the page began to load, in ms since 1970: the same for all its entries. */
  loadedAt: moment,
  /** By URL, what the page got for the scripts that `stack` names. It tells a rebuilt file from the one that ran. */
  scripts: z.record(z.string(), z.object({ etag: text, sha256: text, bytes: z.number().optional() })).optional(),
});

/** One thing that happened in a page. Long text is cut, and secrets are masked, before it is stored. */
export type LogEntry = z.output<typeof entry>;

/** `sentAt` is by the clock that the entries' times are by, which may be wrong. */
export const batch = z.object({ sentAt: moment, rows: z.array(entry).max(MAX_BATCH_ROWS) });

/** Both databases end or refuse a text at a NUL. */
export const storable = (value: string): string => value.replaceAll("\0", "\ufffd").toWellFormed();

/** Greek has a second small sigma for the end of a word, and a query may end anywhere. */
export const folded = (value: string): string => value.normalize().toLowerCase().replaceAll("ς", "σ");

/** Errors are of one kind if they differ only in ids, numbers and the query strings of scripts. */
function fingerprintOf({
  source,
  release,
  name,
  msg,
  stack,
}: Pick<StoredRow, "source" | "release" | "name" | "msg" | "stack">): string {
  const status = name === "request" ? / \d{3}$/.exec(msg)?.[0] : "";
  const words = msg
    .slice(0, 500)
    .replace(/[\w-]+/g, (word) => (/^[\da-f-]*\d[\da-f-]*$|^\d|\d\D+\d/i.test(word) ? "#" : word));
  const frames = framesOf(stack ?? "").slice(0, 3);
  const places = frames.map(({ url, line, column }) => [url.split("?")[0], line, column]);
  return hash("sha1", JSON.stringify([source, release, name, status, words, places]), "base64url").slice(0, 16);
}

/** An inline script's frames name the page's whole address, whose query or fragment may hold a token. */
function withoutPageQuery({ stack, url }: LogEntry): string | undefined {
  const starts = [`${url}?`, `${url}#`];
  if (!stack || !starts.some((start) => stack.includes(start))) return stack;
  const inline = framesOf(stack).filter((frame) => starts.some((start) => frame.url.startsWith(start)));
  return withPlaces(stack, new Map(inline.map((frame) => [frame, `${url}:${frame.line}:${frame.column}`])));
}

interface Arrival {
  id: number;
  accountId: string;
  source: string;
  /** Our clock minus the page's. */
  skewMs: number;
  mask(text: string): string;
}

export function rowOf(given: LogEntry, { id, accountId, source, skewMs, mask }: Arrival): StoredRow {
  function kept(value: string | null | undefined, max: number): string | null {
    if (!value) return null;
    // Masking comes first: half a secret would not be recognized.
    const masked = mask(value);
    return storable(masked.length > max ? `${masked.slice(0, max)}…` : masked);
  }
  const texts = {
    msg: kept(given.msg, MAX_TEXT) ?? "",
    data: kept(given.data, MAX_TEXT),
    stack: kept(withoutPageQuery(given), MAX_TEXT),
    url: kept(given.url, MAX_URL),
    name: kept(given.name, MAX_LABEL),
    release: kept(given.release, MAX_LABEL),
    user: kept(given.user, MAX_LABEL),
    session: kept(given.session, MAX_LABEL),
  };
  const arrivedAt = Math.floor(id / 1000);
  return {
    id,
    accountId,
    source,
    level: given.level,
    at: Math.min(arrivedAt, Math.max(0, Math.round((given.at ?? Number.POSITIVE_INFINITY) + skewMs))),
    loadedAt: given.loadedAt ? Math.round(given.loadedAt) : null,
    fingerprint: given.level === "error" ? fingerprintOf({ source, ...texts }) : null,
    searched: folded(texts.data ? `${texts.msg}\n${texts.data}` : texts.msg),
    bytes: Object.values(texts).reduce((sum, value) => sum + Buffer.byteLength(value ?? ""), 100),
    ...texts,
  };
}
