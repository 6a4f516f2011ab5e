// Parsing a large source map takes seconds and much memory, so it happens here, under a limit on the heap.
import { decodedMappings, FlattenMap, originalPositionFor, type TraceMap } from "@jridgewell/trace-mapping";
import { offer } from "../../platform/thread.ts";

/** Both count from 1, as in a stack. */
interface Position {
  line: number;
  column: number;
}

const MAX_POSITIONS = 10_000_000;
const MAX_CACHED_BYTES = 64 * 2 ** 20;
/** The least recently used comes first. */
const cache = new Map<string, { map: TraceMap; bytes: number }>();

interface MapJson {
  sections?: { offset?: { line: number }; map?: MapJson }[];
  mappings?: unknown;
  sources?: unknown;
  sourceRoot?: unknown;
}

/** The work of decoding. A few bytes can ask for a billion empty lines, and each source is joined to the root. */
function sizeOf(json: MapJson | undefined): number {
  if (json?.sections !== undefined) {
    if (!Array.isArray(json.sections)) throw new Error("its `sections` is no list");
    if (!json.sections.every(({ offset }) => Number.isInteger(offset?.line)))
      throw new Error("a section has no `offset`");
    const lines = json.sections.reduce((most, { offset }) => Math.max(most, offset?.line ?? 0), 0);
    return json.sections.reduce((sum, { map }) => sum + sizeOf(map), lines);
  }
  if (typeof json?.mappings !== "string" || !Array.isArray(json.sources)) {
    throw new Error("it has no `mappings` and `sources`");
  }
  return json.mappings.replace(/[^,;]+/g, "").length + json.sources.length * `${json.sourceRoot}`.length;
}

function parse(bytes: Uint8Array, path: string): TraceMap {
  // The format allows a first line that keeps the file from running as a script.
  const json = JSON.parse(new TextDecoder().decode(bytes).replace(/^\)\]\}'.*/, ""));
  if (sizeOf(json) > MAX_POSITIONS) throw new Error(`it has over ${MAX_POSITIONS} lines and positions`);
  return new FlattenMap(json, path.replace(/^\/+/, ""));
}

function keep(id: string, entry: { map: TraceMap; bytes: number }): void {
  cache.delete(id);
  let total = [...cache.values()].reduce((sum, { bytes }) => sum + bytes, entry.bytes);
  for (const [oldest, { bytes }] of cache) {
    if (total <= MAX_CACHED_BYTES) break;
    cache.delete(oldest);
    total -= bytes;
  }
  cache.set(id, entry);
}

function original(map: TraceMap, { line, column }: Position): string | undefined {
  const found = originalPositionFor(map, { line, column: column - 1 });
  if (!found.source) return undefined;
  return `${found.source.replace(/^(\.\.?\/)+/, "").slice(-500)}:${found.line}:${found.column + 1}`;
}

const jobs = offer({
  check: (bytes: Uint8Array) => void decodedMappings(parse(bytes, "")),

  /** Gives nothing if the map is not at hand: ask again with its bytes. `path` is where it was served. */
  trace({ id, path, bytes, positions }: { id: string; path: string; bytes?: Uint8Array; positions: Position[] }) {
    const entry = cache.get(id) ?? (bytes && { map: parse(bytes, path), bytes: bytes.length });
    if (!entry) return undefined;
    keep(id, entry);
    return positions.map((position) => original(entry.map, position));
  },
});

export type MapJobs = typeof jobs;
