import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { CONNECTOR_PATH } from "../../boxd/protocol/connector.ts";
import { Client } from "../../sdk/client.ts";
import { loopbackOnly } from "../network/support.ts";
import { cleanEnv, cliPath, run, useService } from "../support/service.ts";

const service = useService([], loopbackOnly);
const call: Client["call"] = (name, args) => service.client.call(name, args);
const name = "staging";
const PASSWORD = "Xk2mQ9vLr7TzW4pB";
const file = `# The API\nexport GREETING="it's\n$(two) lines"\nPORT=1\nDB=postgres://app:${PASSWORD}@db/app\nLEVEL=debug\n`;

beforeAll(async () => {
  await call("environment_set", { name, externalBaseUrl: "https://staging.example.com" });
  await call("environment_import", { name, dotenv: "LEVEL=info\nREGION=eu" });
  const path = join(service.data, "api.env");
  writeFileSync(path, `\uFEFF${file.replaceAll("\n", "\r\n")}`);
  const args = [cliPath, "environment-import", name, "--service", "api", "--dotenv-file", path];
  await run(process.execPath, args, { env: { ...cleanEnv, PARALLELSANDBOX_HOME: service.data } });
});

test("keys are listed and values are not, nor are they in the database", async () => {
  const services = [{ name: "api", keys: ["GREETING", "PORT", "DB", "LEVEL"] }];
  expect((await call("sandbox_environments", {})).environments).toEqual([
    { name, externalBaseUrl: "https://staging.example.com", connections: [], keys: ["LEVEL", "REGION"], services },
  ]);
  const stored = ["service.db", "service.db-wal"]
    .map((part) => readFileSync(join(service.data, part), "latin1"))
    .join();
  expect([stored.includes("staging.example.com"), stored.includes(PASSWORD)]).toEqual([true, false]);
});

test("a service gets its settings over the shared ones, and commands get the files, with passwords masked", async () => {
  const cmd = 'echo "$GREETING $LEVEL $REGION" > seen; exec python3 -m http.server $PORT';
  const services = [
    { name: "api", port: 8000, cmd, mode: "box" as const },
    { name: "auth", port: 80 },
  ];
  const { id, sh } = await service.box({ environment: name, services });
  expect(await sh("cat seen; echo $LEVEL $(printenv DB || echo unset)")).toBe(
    "it's\n$(two) lines debug eu\ninfo unset\n",
  );
  expect(await sh('. .sbx/env/api.sh; echo "$GREETING"')).toBe("it's\n$(two) lines\n");
  expect(await sh("cat .sbx/env/api.env")).toBe(file.replace(PASSWORD, "[secret:DB]"));
  const status = await call("sandbox_status", { id });
  expect(status.services?.map(({ state, mode }) => state ?? mode)).toEqual(["ready", "external"]);
});

test("a change reaches a running box, a bad file changes nothing, and deleting takes the files away", async () => {
  const brief = { name: "brief" };
  await call("environment_set", brief);
  const { sh } = await service.box({ environment: "brief" });
  await call("environment_import", { ...brief, dotenv: "A=1" });
  await expect(call("environment_import", { ...brief, dotenv: "A=2\noops" })).rejects.toThrow("line 2");
  await expect(call("environment_import", { ...brief, dotenv: "" })).rejects.toThrow("holds no settings");
  expect(await sh("echo $A; cat .sbx/env/.env")).toBe("1\nA=1");
  await call("environment_import", { ...brief, service: "api", dotenv: "B=1" });
  await call("environment_import", { ...brief, remove: true });
  expect(await sh("ls -A .sbx/env")).toBe("api.env\napi.sh\n");
  await call("environment_delete", brief);
  expect(await sh("echo $(printenv A || echo unset); ls -A .sbx/env")).toBe("unset\n");
});

test("another account has none of it", async () => {
  const { key } = await call("account_create", { name: "Others" });
  const other = new Client(async () => ({ url: service.url, key }));
  expect(await other.call("sandbox_environments", {})).toEqual({ environments: [] });
  await expect(other.call("sandbox_start", { environment: name })).rejects.toThrow("There is no environment");
});

test("environments, files, connectors and device hosts each stop at 64, and a box takes the largest", async () => {
  const large = `A=${"é".repeat(99_998)}`;
  const makers = [
    (n: number) => call("environment_set", { name: `e${n}` }),
    (n: number) => call("environment_import", { name: "e0", service: `s${n}`, dotenv: n < 2 ? large : "A=1" }),
    (n: number) => call("environment_connect", { name: "e0", connector: `c${n}`, addresses: ["db.test:1"] }),
    (n: number) => call("device_host_add", { name: `h${n}` }),
  ];
  for (const one of (await call("sandbox_environments", {})).environments)
    await call("environment_delete", { name: one.name });
  for (const make of makers) {
    for (let n = 0; n < 64; n++) await make(n);
    await expect(make(64)).rejects.toMatchObject({ code: "too_large" });
  }
  const { sh } = await service.box({ environment: "e0" });
  expect(await sh("ls .sbx/env/*.env | wc -l; wc -c <.sbx/env/s0.env")).toBe("64\n199998\n");
});

test("a token holds 8 lines", async () => {
  await call("environment_set", { name: "e0" });
  const { token } = await call("environment_connect", {
    name: "e0",
    connector: "c0",
    addresses: ["db.test:1"],
    newToken: true,
  });
  async function open() {
    const line = new WebSocket(service.url + CONNECTOR_PATH, { headers: { authorization: `Bearer ${token}` } });
    onTestFinished(() => line.terminate());
    await once(line, "open");
  }
  for (let n = 0; n < 8; n++) await open();
  await expect(open()).rejects.toThrow("503");
});
