import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { version } from "../../package.json" with { type: "json" };
import { catalog } from "../../tools/index.ts";
import { adapterPath, connectAdapter } from "../support/mcp.ts";
import { needNpmPackages } from "../support/programs.ts";
import { root, run } from "../support/service.ts";
import { newHome } from "./support.ts";

/** The list needs no service. */
const settings = { PARALLELSANDBOX_MCP_URL: "http://127.0.0.1:9/mcp", PARALLELSANDBOX_API_KEY: "key" };
const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));
const read = (path: string) => readFileSync(join(root, path), "utf8");

test("the default tool list is small enough for every client, and says what each tool may do", async () => {
  const { mcp, close } = await connectAdapter(settings);
  const { tools } = await mcp.listTools().finally(close);
  expect(bytesOf(tools)).toBeLessThan(45_000);
  for (const { name, description, inputSchema } of tools) {
    expect(bytesOf(inputSchema), name).toBeLessThan(4000);
    expect(bytesOf(description), name).toBeLessThan(2000);
    expect(`parallelsandbox${name}`.length).toBeLessThan(60);
  }
  const hints = Object.fromEntries(tools.map(({ name, annotations }) => [name, annotations]));
  for (const name of ["sandbox_exec", "sandbox_stop", "sandbox_sync", "sandbox_pull", "sandbox_files"])
    expect(hints[name], name).toMatchObject({ readOnlyHint: false, destructiveHint: true });
  expect(hints.sandbox_status).toMatchObject({ readOnlyHint: true, openWorldHint: false });
  expect(hints.sandbox_exec).toMatchObject({ openWorldHint: true });
});

test("the tool list passes the inspector's strict check", async () => {
  const inspector = join(
    await needNpmPackages("@modelcontextprotocol/inspector@2.19.0"),
    "node_modules/.bin/mcp-inspector",
  );
  const given = Object.entries(settings).flatMap(([name, value]) => ["-e", `${name}=${value}`]);
  const args = [inspector, "--cli", process.execPath, adapterPath, ...given, "--method", "tools/list", "--strict"];
  const { stdout, stderr } = await run(process.execPath, args, { env: newHome().env });
  expect(stdout).toContain("sandbox_exec");
  expect(stderr).not.toMatch(/warning|error/i);
});

test("the skill is under 8 KB, and names only tools that exist", () => {
  const skill = read("SKILL.md");
  expect(Buffer.byteLength(skill)).toBeLessThan(8000);
  expect(catalog.map(({ name }) => name)).toEqual(
    expect.arrayContaining(skill.match(/\b(sandbox|logs)_\w+/g) ?? ["none"]),
  );
});

test("the manifests have the package's version", () => {
  for (const path of ["server.json", ".claude-plugin/plugin.json"])
    expect(JSON.parse(read(path)).version).toBe(version);
});
