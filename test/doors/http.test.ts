import { once } from "node:events";
import { statSync } from "node:fs";
import { request } from "node:http";
import { expect, test } from "vitest";
import { Client } from "../../sdk/client.ts";
import { keyFileOf } from "../../sdk/local-home.ts";
import { connectHttp } from "../support/mcp.ts";
import { useService } from "../support/service.ts";

const adminKey = "a-key-that-the-operator-chose";
const service = useService([], { PARALLELSANDBOX_ADMIN_KEY: adminKey });

async function post(path: string, body: string, headers: Record<string, string> = {}) {
  const all = { authorization: `Bearer ${adminKey}`, ...headers };
  const [response] = await once(request(service.url + path, { method: "POST", headers: all }).end(body), "response");
  return { status: response.statusCode, ...JSON.parse(Buffer.concat(await response.toArray()).toString()) };
}

test.each(["/mcp", "/v1/tools/sandbox_list"])("%s needs a key, its own Host and its own Origin", async (path) => {
  expect(await post(path, "{}", { authorization: "" })).toMatchObject({ status: 401, code: "unauthorized" });
  expect(await post(path, "{}", { authorization: "Bearer wrong" })).toMatchObject({ status: 401 });
  expect(await post(path, "{}", { host: "rebound.example" })).toMatchObject({ status: 403, code: "forbidden" });
  for (const origin of ["https://other.example", "null", "http://127.0.0.1:1"]) {
    expect(await post(path, "{}", { origin })).toMatchObject({ status: 403 });
  }
});

test("the key in the environment and the one in the data folder both work, and that file is private", async () => {
  expect(await post("/v1/tools/sandbox_list", "")).toMatchObject({ status: 200, boxes: [] });
  expect(await service.client.call("sandbox_list", {})).toMatchObject({ boxes: [] });
  expect(statSync(keyFileOf(service.data)).mode & 0o777).toBe(0o600);
  expect((await fetch(`${service.url}/healthz`)).status).toBe(200);
});

test.each([
  ["sandbox_exec", '{"id":"x"}', 400, "cmd: required"],
  ["sandbox_exec", '{"id":"x","cmd":"true","timeout":1}', 400, "timeout: no such argument"],
  ["sandbox_status", '{"id":"x","fields":["steps",3]}', 400, "fields[1]:"],
  ["sandbox_status", '{"id":"x","fields":null}', 404, "There is no box x"],
  ["sandbox_list", "[]", 400, "arguments:"],
  ["sandbox_list", "{oops", 400, "cannot be read"],
  ["constructor", "{}", 404, "There is no tool"],
])("%s with %s fails with the cause and a next step", async (name, body, status, cause) => {
  const failure = { status, error: expect.stringContaining(cause), hint: expect.stringMatching(/\w/) };
  expect(await post(`/v1/tools/${name}`, body)).toMatchObject(failure);
});

test("a body over the limit is refused", async () => {
  expect(await post("/v1/tools/sandbox_list", " ".repeat(33 * 2 ** 20))).toMatchObject({ status: 413 });
});

test("another account's box is a 404, and is not listed", async () => {
  const { id } = await service.box();
  const { key } = await service.client.call("account_create", { name: "Other" });
  const other = new Client(async () => ({ url: service.url, key }));
  await expect(other.call("sandbox_exec", { id, cmd: "true" })).rejects.toMatchObject({ status: 404 });
  await expect(other.call("sandbox_start", { restore: id })).rejects.toMatchObject({ status: 404 });
  await expect(other.call("account_create", { name: "x" })).rejects.toMatchObject({ status: 403 });
  expect((await other.call("sandbox_list", { all: true })).boxes).toEqual([]);
});

test("a download needs no header, but its whole signature", async () => {
  const url = String((await (await service.box()).exec("seq 100000")).outputUrl);
  expect(await (await fetch(url, { headers: { range: "bytes=2-5" } })).text()).toBe("2\n3\n");
  expect((await fetch(url.replace("expires=", "expires=9"))).status).toBe(403);
  expect((await fetch(url.replace(/&signature.*/, ""))).status).toBe(403);
});

test("MCP results are one JSON text, and schemas are of the kind that every client takes", async () => {
  const { mcp, close } = await connectHttp(service);
  const { tools } = await mcp.listTools();
  expect(tools.map(({ name }) => name)).toContain("sandbox_exec");
  for (const { inputSchema } of tools) {
    expect(inputSchema.type).toBe("object");
    expect(Object.keys(inputSchema).filter((key) => key.endsWith("Of"))).toEqual([]);
  }
  const failed = await mcp.callTool({ name: "sandbox_status", arguments: {} });
  expect(failed).toMatchObject({ isError: true, content: [{ text: expect.stringContaining('"id: required"') }] });
  expect(failed.structuredContent).toBeUndefined();
  await close();
});

const envelope = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

async function callOverMcp(revision: string, args: object, more: Record<string, string> = {}) {
  const params = { name: "sandbox_secrets", arguments: args, _meta: revision > "2026" ? envelope : undefined };
  const headers = {
    authorization: `Bearer ${adminKey}`,
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    ...{ "mcp-protocol-version": revision, "mcp-method": "tools/call", "mcp-name": params.name, ...more },
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 7, method: "tools/call", params });
  const response = await fetch(`${service.url}/mcp`, { method: "POST", headers, body });
  const message = JSON.parse(/{.*}/.exec(await response.text())?.[0] ?? "");
  return { status: response.status, type: response.headers.get("content-type"), message };
}

test.each(["2025-06-18", "2026-07-28"])("in %s, our short cut for a tool call answers as the SDK does", async (era) => {
  for (const args of [{}, { misspelt: 1 }]) {
    const ours = await callOverMcp(era, args);
    const theirs = await callOverMcp(era, args, { "x-psbx-tool-wait-sec": "600" });
    expect(ours.type).not.toBe(theirs.type);
    expect(ours.message).toEqual(theirs.message);
    expect(ours.message.result.isError).toBe("misspelt" in args || undefined);
  }
});

test("a tool call whose headers disagree with its body, or of an unknown revision, is refused", async () => {
  const headers = [{ "mcp-name": "sandbox_list" }, { "mcp-method": "ping" }, { "mcp-protocol-version": "2025-06-18" }];
  for (const more of headers) expect((await callOverMcp("2026-07-28", {}, more as never)).status).toBe(400);
  expect((await callOverMcp("2020-01-01", {})).status).toBe(400);
});

test("OpenAPI describes the tools", async () => {
  const response = await fetch(`${service.url}/v1/openapi.json`, { headers: { authorization: `Bearer ${adminKey}` } });
  const { paths } = await response.json();
  const { schema } = paths["/v1/tools/sandbox_exec"].post.requestBody.content["application/json"];
  expect(schema.required).toEqual(["id", "cmd"]);
});
