import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { listProcesses } from "../../boxd/processes/table.ts";
import { root, run } from "../support/service.ts";
import { SCALE } from "./odd.ts";

test("no text makes a parser crash, backtrack without end or fill 256 MiB", { timeout: 120_000 * SCALE }, async () => {
  const args = ["--max-old-space-size=256", "--import", "tsx", join(import.meta.dirname, "parsers.ts")];
  expect((await run(process.execPath, args, { cwd: root })).stdout).toBe("done\n");
});

test.for(["a) Z 1 1 1 1", "\n) Z 0\n", ") ) ) ) ) ) ) )", "\xff(", " "])(
  "boxd is not misled by a process named %j",
  (name) => {
    const before = readFileSync("/proc/self/comm", "utf8").trimEnd();
    onTestFinished(() => writeFileSync("/proc/self/comm", before));
    writeFileSync("/proc/self/comm", name, "latin1");
    const own = listProcesses().find(({ pid }) => pid === process.pid);
    expect(own?.parent).toBe(process.ppid);
    expect(own?.residentBytes).toBeGreaterThan(2 ** 20);
  },
);
