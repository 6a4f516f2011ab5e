// Every label comes from a fixed list: the catalog, the table of errors, a box's statuses. None holds a caller's words.
import { AggregatorRegistry, Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { Room } from "../drivers/driver.ts";
import type { Box } from "../platform/call.ts";
import type { OnCallEnd } from "../platform/call-log.ts";

interface Sources {
  heldBoxes(): Promise<Box[]>;
  isReady(): boolean;
  room(): Promise<Room>;
}

const statuses = ["starting", "ready", "frozen", "stopped", "failed"];

export function createMeters(replica: string, sources: Sources) {
  const registry = new Registry();
  const named = (name: string, help: string, ...labelNames: string[]) => ({
    name: `parallelsandbox_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const calls = new Counter(named("calls_total", "Calls, by `ok` or the code of their failure.", "tool", "outcome"));
  const durations = new Histogram({
    ...named("call_seconds", "How long calls took, a command's own time included.", "tool"),
    buckets: [0.005, 0.02, 0.1, 0.5, 2, 10, 60],
  });
  const boxes = new Gauge(named("boxes", "Boxes that this replica holds, and that have a disk.", "status"));
  const ready = new Gauge(named("ready", "1 when a box can start."));
  const room = new Gauge(named("room_bytes", "What the driver can still give to boxes.", "resource"));
  let watchesProcess = false;

  const count: OnCallEnd = ({ name: tool }, outcome, ms) => {
    calls.inc({ tool, outcome });
    durations.observe({ tool }, ms / 1000);
  };

  async function read() {
    // Watching the event loop wakes the process a hundred times a second, which only a scraper makes worthwhile.
    if (!watchesProcess) collectDefaultMetrics({ register: registry });
    watchesProcess = true;
    // An engine that is away must not take the other figures with it.
    const [held, left] = await Promise.all([sources.heldBoxes(), sources.room().catch(() => undefined)]);
    for (const status of statuses) boxes.set({ status }, held.filter((box) => box.status === status).length);
    ready.set(Number(sources.isReady()));
    room.reset();
    for (const resource of ["memory", "disk"] as const) {
      const bytes = left?.[`${resource}Bytes`] ?? Infinity;
      if (Number.isFinite(bytes)) room.set({ resource }, bytes);
    }
    return (await registry.getMetricsAsJSON()).map((metric) => ({
      ...metric,
      // Each replica's values have a label of their own. Some metrics ask to be left out of a sum.
      aggregator: "first",
      values: metric.values.map((value) => ({ ...value, labels: { ...value.labels, replica } })),
    }));
  }

  return { count, read, textOf: (readings: object[][]) => AggregatorRegistry.aggregate(readings).metrics() };
}
