import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { referenceFiles } from "./reference.ts";
import { speedChart } from "./speed-chart.ts";

const files = referenceFiles("docs");
rmSync("docs/tools", { recursive: true, force: true });
mkdirSync("docs/tools");
for (const [path, text] of files) writeFileSync(join("docs", path), text);
writeFileSync("docs/images/speed.svg", speedChart(readFileSync("docs/speed.md", "utf8")));
