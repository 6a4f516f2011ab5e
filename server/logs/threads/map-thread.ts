// Parsing a large source map takes seconds and much memory, so it happens here, under a limit on the heap.
import { decodedMappings, type EncodedSourceMap, originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import { offer } from "../../platform/thread.ts";

/** Both count from 1, as in a stack. */
interface Position {
  line: number;
  column: number;
}

/** Both count from 0. */
type Lookup = (line: number, column: number) => ReturnType<typeof originalPositionFor> | undefined;

interface Parsed {
  lookup: Lookup;
  bytes: number;
}

const MAX_POSITIONS = 10_000_000;
const MAX_LINES = 2_000_000;
/** What a position takes in a usual map. One that is denser takes as much memory, so it counts as much in the cache. */
const POSITION_BYTES = 6;
const MAX_CACHED_BYTES = 64 * 2 ** 20;
/** The least recently used comes first. */
const cache = new Map<string, Parsed>();

interface MapJson extends Partial<EncodedSourceMap> {
  sections?: { offset: { line: number; column: number }; map?: MapJson }[];
}

function parse(bytes: Uint8Array, path: string): Parsed {
  let [lines, positions] = [0, 0];

  function plain(json: MapJson | undefined): Lookup {
    if (typeof json?.mappings !== "string" || !Array.isArray(json.sources)) {
      throw new Error("it has no `mappings` and `sources`");
    }
    const separators = json.mappings.replace(/[^,;]+/g, "");
    lines += separators.replace(/,+/g, "").length;
    // Each source is joined to the root.
    positions += separators.length + json.sources.length * `${json.sourceRoot}`.length;
    if (lines > MAX_LINES) throw new Error(`it has over ${MAX_LINES} lines`);
    if (positions > MAX_POSITIONS) throw new Error(`it has over ${MAX_POSITIONS} positions`);
    const map = new TraceMap(json as EncodedSourceMap, path.replace(/^\/+/, ""));
    decodedMappings(map);
    return (line, column) => {
      const found = originalPositionFor(map, { line: line + 1, column });
      // A broken map can count back past its start.
      return Number(found.line) > 0 && Number(found.column) >= 0 ? found : undefined;
    };
  }

  /** The library would join the sections into one map, with a list for each of the lines that an offset skips. */
  function lookupOf(json: MapJson | undefined): Lookup {
    if (json?.sections === undefined) return plain(json);
    if (!Array.isArray(json.sections)) throw new Error("its `sections` is no list");
    const sections = json.sections.map(({ offset, map }) => {
      if (![offset?.line, offset?.column].every(Number.isInteger)) throw new Error("a section has no `offset`");
      return { line: offset.line, column: offset.column, lookup: lookupOf(map) };
    });
    return (line, column) => {
      const at = sections.findLast((start) => start.line < line || (start.line === line && start.column <= column));
      return at?.lookup(line - at.line, line === at.line ? column - at.column : column);
    };
  }

  // The format allows a first line that keeps the file from running as a script.
  const lookup = lookupOf(JSON.parse(new TextDecoder().decode(bytes).replace(/^\)\]\}'.*/, "")));
  return { lookup, bytes: Math.max(bytes.length, positions * POSITION_BYTES) };
}

function keep(id: string, entry: Parsed): void {
  cache.delete(id);
  let total = [...cache.values()].reduce((sum, { bytes }) => sum + bytes, entry.bytes);
  for (const [oldest, { bytes }] of cache) {
    if (total <= MAX_CACHED_BYTES) break;
    cache.delete(oldest);
    total -= bytes;
  }
  cache.set(id, entry);
}

function original({ lookup }: Parsed, { line, column }: Position): string | undefined {
  const found = lookup(line - 1, column - 1);
  if (!found?.source) return undefined;
  return `${found.source.replace(/^(\.\.?\/)+/, "").slice(-500)}:${found.line}:${found.column + 1}`;
}

const jobs = offer({
  check: (bytes: Uint8Array) => void parse(bytes, ""),

  /** Gives nothing if the map is not at hand: ask again with its bytes. `path` is where it was served. */
  trace({ id, path, bytes, positions }: { id: string; path: string; bytes?: Uint8Array; positions: Position[] }) {
    const entry = cache.get(id) ?? (bytes && parse(bytes, path));
    if (!entry) return undefined;
    keep(id, entry);
    return positions.map((position) => original(entry, position));
  },
});

export type MapJobs = typeof jobs;
