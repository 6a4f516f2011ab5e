import type { connectAdapter } from "../support/mcp.ts";
import type { TestService } from "../support/service.ts";

export interface Row {
  work: string;
  /** In `unit`. */
  ours: number;
  unit?: "ms" | "MiB" | "MiB/s" | "rows/s" | "%";
  peer?: { name: string; value: number };
  /** With a peer: how many times better than it (under 1 where we may be slower). Without: a bound on `ours`. */
  target?: number;
}

export interface Bench {
  /** A fresh service with default settings and a full pool. */
  service: TestService;
  /** A real MCP client on the stdio adapter, signed in to that service. */
  agent: Awaited<ReturnType<typeof connectAdapter>>;
  report(row: Row): void;
}

export type Suite = (bench: Bench) => Promise<void>;

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** A command that failed must not count as a quick one. */
export function succeeded({ exitCode }: { exitCode?: number | null }): void {
  if (exitCode !== 0) throw new Error(`The command gave ${exitCode}.`);
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median time of each contender. They take turns, so that the machine's mood is the same for all. */
export async function race<Name extends string>(
  rounds: number,
  contenders: Record<Name, (round: number) => Promise<unknown>>,
  beforeEach?: (name: Name, round: number) => Promise<unknown>,
  callsInATurn = 1,
): Promise<Record<Name, number>> {
  const names = Object.keys(contenders) as Name[];
  const times = names.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, name] of names.entries()) {
      await beforeEach?.(name, round);
      for (let call = 0; call < callsInATurn; call++) times[index]?.push(await timed(() => contenders[name](round)));
    }
  }
  return Object.fromEntries(names.map((name, index) => [name, median(times[index] ?? [])])) as Record<Name, number>;
}
