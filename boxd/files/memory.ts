// Neither V8 nor malloc returns what a large transfer took, and it would count against the box for the rest of its life.
import { bind } from "../processes/libc.ts";

const QUIET_MS = 2000;
const WORTHWHILE_BYTES = 8 * 2 ** 20;

let settledBytes = process.memoryUsage.rss();
let timer: NodeJS.Timeout | undefined;

async function giveBack(): Promise<void> {
  if (process.memoryUsage.rss() < settledBytes + WORTHWHILE_BYTES) return;
  // The only collection on offer that also shrinks the heap. It opens no port.
  const session = new (process.getBuiltinModule("node:inspector/promises").Session)();
  session.connect();
  await session.post("HeapProfiler.collectGarbage");
  // Disconnecting within the reply's own callback would deadlock.
  setImmediate(() => {
    session.disconnect();
    bind("int malloc_trim(size_t pad)")(0);
    settledBytes = process.memoryUsage.rss();
  });
}

export function giveBackWhenQuiet(): void {
  clearTimeout(timer);
  timer = setTimeout(giveBack, QUIET_MS).unref();
}
