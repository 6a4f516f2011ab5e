// Loaded into the service under soak. It tells what the service holds after a collection, and leaks when asked to.
import { openSync } from "node:fs";

const leaked = [];

process.on("message", (request) => {
  if (request === "leak") {
    leaked.push(Buffer.alloc(320 * 2 ** 20, 1));
    for (let count = 0; count < 50; count++) openSync("/dev/null", "r");
  }
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  process.send(heapUsed + external);
});
