import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { referenceFiles } from "../../scripts/reference.ts";
import { speedChart } from "../../scripts/speed-chart.ts";
import { root, useService } from "../support/service.ts";

const service = useService(["--pool", "0"]);
const docsDir = join(root, "docs");
const files = readdirSync(docsDir, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".md"));
const textAt = async (path: string) => (await fetch(new URL(path, service.url))).text();

test("the tools' pages are those of the catalog (`npm run docs` writes them anew)", () => {
  const stored = files.filter((file) => file.startsWith("tools/"));
  const pages = new Map(stored.map((file) => [file, readFileSync(join(docsDir, file), "utf8")]));
  expect(pages).toEqual(referenceFiles(docsDir));
});

test("the chart is that of the speed page's table", () => {
  const chart = speedChart(readFileSync(join(docsDir, "speed.md"), "utf8"));
  expect(chart).not.toContain("NaN");
  expect(readFileSync(join(docsDir, "images/speed.svg"), "utf8")).toBe(chart);
});

test("every page is reached from the contents, with no key, and no link or anchor is dead", async () => {
  const seen = new Map<string, string>();
  const links = new Set([`${service.url}/en/docs/`]);
  for (const link of links) {
    const [address = "", anchor] = link.split("#");
    if (!seen.has(address)) {
      const response = await fetch(address);
      expect(response.status, address).toBe(200);
      seen.set(address, await response.text());
    }
    const page = seen.get(address) ?? "";
    if (anchor) expect(page, link).toContain(`id="${anchor}"`);
    if (!address.endsWith("/")) continue;
    for (const [, target = ""] of page.matchAll(/<(?:a href|img src)="([^"]+)"/g)) {
      const url = new URL(target, address);
      if (url.origin === service.url) links.add(url.href);
    }
  }
  expect([...seen.keys()].filter((address) => address.endsWith("/"))).toHaveLength(files.length);
  expect(seen.get(`${service.url}/en/docs/tools/sandbox-start/index.md`)).toMatch(/^# sandbox_start\n/);
});

test("a model gets every page, by link or in one file", async () => {
  const [index, full] = [await textAt("/llms.txt"), await textAt("/llms-full.txt")];
  expect(index.match(/\/index\.md\): \S/g)).toHaveLength(files.length);
  for (const file of files) expect(full).toContain(`${readFileSync(join(docsDir, file), "utf8").split("\n")[0]}\n`);
  expect(full).toContain(`](${service.url}/en/docs/services/)`);
});

test("a tool's help is shown as it was written, and a table keeps its headings on a phone", async () => {
  const page = await textAt("/en/docs/tools/sandbox-start/");
  expect(page).toContain("*.example.com");
  expect(page).toContain('<span class="label">Type: </span>');
});

test("nothing outside the manual is served", async () => {
  for (const path of ["..%2fpackage.json", "images/..%2f..%2fpackage.json", "package.json", "nothing/"])
    expect((await fetch(`${service.url}/en/docs/${path}`)).status, path).toBe(404);
});
