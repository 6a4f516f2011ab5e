// A page's examples that call tools by name run in turn, through the adapter, in a small repo.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runInThisContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { catalog, type ToolName } from "../../tools/index.ts";
import { loopbackOnly } from "../network/support.ts";
import { connectAdapter, envFor } from "../support/mcp.ts";
import { root, run, scratchDir, useService } from "../support/service.ts";

const service = useService([], loopbackOnly);
const docsDir = join(root, "docs");

function programOf(file: string): string {
  const blocks = [...readFileSync(join(docsDir, file), "utf8").matchAll(/^```js\n(.*?)^```/gms)];
  return blocks.flatMap(([, code = ""]) => (/await (sandbox|logs)_\w+\(/.test(code) ? [`{${code}}`] : [])).join("\n");
}

const pages = readdirSync(docsDir).filter((file) => file.endsWith(".md") && programOf(file));

test.for(pages)("the examples of %s work", async (file) => {
  const cwd = scratchDir("example");
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ name: "shop", scripts: { test: "node --version" } }));
  await run("sh", ["-c", "git init -q && git add -A"], { cwd });
  const { call, close } = await connectAdapter(envFor(service), { cwd });
  onTestFinished(close);
  const tools = catalog.map(({ name }) => async (args: never) => {
    const result = await call(name as ToolName, args);
    if ("exitCode" in result) expect(result, `${name} ${JSON.stringify(args)}`).toMatchObject({ exitCode: 0 });
    return result;
  });
  await runInThisContext(`async (${catalog.map(({ name }) => name)}) => {${programOf(file)}}`)(...tools);
});
