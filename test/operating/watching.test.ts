import fc from "fast-check";
import { expect, test } from "vitest";
import { describeError, scrubber } from "../../server/platform/log-secrets.ts";
import { eventually, useService } from "../support/service.ts";

const service = useService([], { PARALLELSANDBOX_LOG_LEVEL: "debug" });

const ask = (path: string, key: string, body?: object, headers = {}) =>
  fetch(service.url + path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${key}`, ...headers },
    body: body && JSON.stringify(body),
  });
const linesOf = (requestId: string | null) =>
  service.output.split("\n").flatMap((line) => (line.includes(`"requestId":"${requestId}"`) ? [JSON.parse(line)] : []));

test("metrics count calls and boxes, and no label holds a caller's words", async () => {
  const box = await service.box({ name: "own-words" });
  await box.sh("true");
  await ask("/v1/tools/sandbox_exec", service.key, { id: "sbx-ownwords", cmd: "true" });
  await ask("/v1/tools/own_words", service.key, {});
  const response = await ask("/metrics", service.key);
  expect(response.headers.get("content-type")).toContain("version=0.0.4");
  const text = (await response.text()).replaceAll(/,?replica="[^"]+",?/g, "");
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      'parallelsandbox_calls_total{tool="sandbox_exec",outcome="ok"} 1',
      'parallelsandbox_calls_total{tool="sandbox_exec",outcome="not_found"} 1',
      'parallelsandbox_call_seconds_count{tool="sandbox_exec"} 2',
      'parallelsandbox_boxes{status="ready"} 1',
      "parallelsandbox_ready{} 1",
    ]),
  );
  expect(text).toMatch(/^process_resident_memory_bytes\{\} \d{7,}/m);
  expect(text).toMatch(/^process_start_time_seconds\{\} \d{10}/m);
  expect(text).not.toMatch(/own.?words|sbx-/);
});

test("a scraper's key reads the metrics and nothing else, and fills no audit log", async () => {
  const keyFor = async (scope: string) =>
    (await service.client.call("key_create", { name: scope, scopes: [scope] })).key;
  const [scraper, agent] = [await keyFor("tool:metrics_get"), await keyFor("sandbox")];
  expect((await ask("/metrics", scraper)).status).toBe(200);
  expect((await ask("/v1/tools/sandbox_list", scraper, {})).status).toBe(403);
  expect((await ask("/metrics", agent)).status).toBe(403);
  const { entries } = await service.client.call("audit_list", { action: "metrics_get" });
  expect(entries.map(({ outcome }) => outcome)).toEqual(["forbidden"]);
});

test("a request's id is taken or made, is returned, and finds its line in the log", async () => {
  const given = await ask("/v1/tools/sandbox_list", service.key, {}, { "X-Request-Id": "from-the.proxy" });
  const made = await ask("/v1/tools/sandbox_list", "wrong", {}, { "X-Request-Id": '"no id"' });
  expect(given.headers.get("X-Request-Id")).toBe("from-the.proxy");
  expect(made.headers.get("X-Request-Id")).toMatch(/^[\da-f-]{36}$/);
  for (const id of ["a".repeat(128), "a".repeat(129)]) {
    const { headers } = await ask("/healthz", "", undefined, { "X-Request-Id": id });
    expect(headers.get("X-Request-Id") === id).toBe(id.length === 128);
  }
  await eventually(() => {
    expect(linesOf("from-the.proxy")).toMatchObject([{ level: "debug", tool: "sandbox_list", outcome: "ok" }]);
    expect(linesOf(made.headers.get("X-Request-Id"))).toMatchObject([{ code: "unauthorized" }]);
  });
});

test("the log has no secret, command or key, even one given as a request's id", async () => {
  await service.client.call("secret_set", { name: "TOKEN", value: "a-secret-value" });
  await (await service.box({ secrets: ["TOKEN"] })).sh("echo $TOKEN a-private-command");
  await ask("/v1/tools/secret_set", service.key, { name: "a-secret-value" }, { "X-Request-Id": service.key });
  await eventually(() => expect(linesOf("[hidden]")).not.toEqual([]));
  for (const secret of ["a-secret-value", "a-private-command", service.key])
    expect(service.output).not.toContain(secret);
});

test("an error gives the log no credential, from its fields or from its message", () => {
  const cause = new Error("GET https://name:hunter2@host/r/hunter2hunter2/x?signature=hunter2 with Bearer hunter2");
  const error = Object.assign(new Error("the-own-key failed", { cause }), {
    code: "E",
    client: { password: "hunter2" },
  });
  const line = scrubber({ PARALLELSANDBOX_SECRETS_KEY: "the-own-key\n" })(JSON.stringify(describeError(error)));
  expect(line).not.toMatch(/hunter2|the-own-key/);
  expect(JSON.parse(line)).toMatchObject({ code: "E", message: "[hidden] failed" });
});

test("hiding leaves a line JSON, whatever is in it", () => {
  const piece = fc.constantFrom('"', "\\", "\n", "://", "@", "?a=", "Bearer ", "/r/", "psbx_", "abcdefghijklm", " ");
  const scrub = scrubber({});
  const text = fc.array(piece, { maxLength: 20 }).map((pieces) => pieces.join(""));
  const staysJson = (a: string, b: string) => Object.keys(JSON.parse(scrub(JSON.stringify({ a, b })))).join() === "a,b";
  fc.assert(fc.property(text, text, staysJson), { seed: 1, numRuns: 2000 });
});
