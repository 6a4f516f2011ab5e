// What needs more than one service: replicas on PostgreSQL, and the proxy of deploy/.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DAY_MS } from "../../server/platform/time.ts";
import { newCluster, useStores } from "../replicas/cluster.ts";
import { needCondaPackages } from "../support/programs.ts";
import { eventually, root, run, scratchDir, TestService } from "../support/service.ts";

const stores = useStores();
const domains = { DOMAIN: "sandbox.test", PREVIEW_DOMAIN: "previews.test" };

test("a request's id follows its call to the holder, one scrape has both replicas, and history ends", async (context) => {
  const cluster = await newCluster(stores, ["--pool", "0"]);
  context.onTestFinished(cluster.close);
  const debug = { PARALLELSANDBOX_LOG_LEVEL: "debug" };
  const [holder, other] = [await cluster.add(debug), await cluster.add(debug)];
  const { id } = await holder.box();
  const headers = { authorization: `Bearer ${other.key}`, "X-Request-Id": "across" };
  await fetch(`${other.url}/v1/tools/sandbox_exec`, {
    method: "POST",
    headers,
    body: JSON.stringify({ id, cmd: "true" }),
  });
  for (const replica of [holder, other])
    await eventually(() => expect(replica.output).toContain('"requestId":"across"'));
  const text = await (await fetch(`${other.url}/metrics`, { headers })).text();
  const ready = text.split("\n").filter((line) => line.includes('status="ready"'));
  const held = ({ url }: TestService) => ready.find((line) => line.includes(`:${new URL(url).port}"`))?.at(-1);
  expect([held(holder), held(other)]).toEqual(["1", "0"]);

  const rules = readFileSync(join(root, "docs/data.md"), "utf8");
  const tables = await cluster.query("select tablename from pg_tables where schemaname = 'public'");
  expect(tables.filter(({ tablename }) => !rules.includes(`\`${tablename}\``))).toEqual([]);
  for (const label of ["First", "Second"])
    await holder.client.call("sandbox_architecture", { id, topic: "Shop", nodes: [{ id: "api", label }], edges: [] });
  await holder.client.call("sandbox_stop", { id, purge: true });
  await Promise.all([holder.kill("SIGTERM"), other.kill("SIGTERM")]);
  const old = Date.now() - 401 * DAY_MS;
  await cluster.query(`update boxes set "changedAt" = ${old}`);
  await cluster.query(`update "designVersions" set "createdAt" = ${old}`);
  const later = await cluster.add();
  const left = 'select "boxId" from steps union all select id from boxes union all select note from "designVersions"';
  await eventually(async () => expect(await cluster.query(left)).toHaveLength(1));
  expect(later.output).not.toContain('"level":"error"');
});

test("the compose file names what it lacks, and publishes only the proxy", async () => {
  const compose = join(await needCondaPackages("docker-compose"), "bin/docker-compose");
  const args = ["--file", join(root, "deploy/compose.yaml"), "config", "--format", "json"];
  const env = { ...domains, CERTS: "/certs", DOCKER_GID: "999" };
  await expect(run(compose, args, { env: { ...env, PREVIEW_DOMAIN: "" } })).rejects.toThrow("Set PREVIEW_DOMAIN");
  const { service, proxy } = JSON.parse((await run(compose, args, { env })).stdout).services;
  expect([service.ports, proxy.ports.length]).toEqual([undefined, 2]);
});

test("the Caddyfile serves calls and a preview's host over HTTPS", async ({ onTestFinished }) => {
  const dir = scratchDir("caddy");
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  const flags = ["--trust-proxy", "loopback", "--public-url", `https://sandbox.test:${port}`];
  const service = await new TestService([...flags, "--preview-domain", "previews.test"]).start();
  onTestFinished(service.close);
  expect(service.output).not.toContain("/signin/link/");
  const cert = join(dir, "fullchain.pem");
  const request =
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=DNS:sandbox.test,DNS:*.previews.test";
  await run("openssl", [...request.split(" "), "-keyout", join(dir, "privkey.pem"), "-out", cert]);
  const onLoopback = `admin off\ndefault_bind 127.0.0.1\nhttps_port ${port}\nauto_https disable_redirects`;
  writeFileSync(
    join(dir, "Caddyfile"),
    readFileSync(join(root, "deploy/Caddyfile"), "utf8").replace("admin off", onLoopback),
  );
  const program = join(await needCondaPackages("caddy"), "bin/caddy");
  await once(probe.close(), "close");
  const env = { ...domains, CERTS: dir, SERVICE: new URL(service.url).host, HOME: dir };
  const caddy = spawn(program, ["run"], { cwd: dir, env, stdio: "ignore" });
  onTestFinished(async () => void (caddy.kill("SIGKILL") && (await once(caddy, "exit"))));

  const through = ["-sS", "--noproxy", "*", "--connect-to", "::127.0.0.1:", "--cacert", cert];
  const curl = async (...args: string[]) => (await run("curl", [...through, ...args])).stdout;
  await eventually(() => curl("--fail", `https://sandbox.test:${port}/healthz`));
  const services = [
    { name: "web", port: 8000, web: true, cmd: "echo hello > index.html; python3 -m http.server 8000" },
  ];
  const start = ["-d", JSON.stringify({ services }), `https://sandbox.test:${port}/v1/tools/sandbox_start`];
  const { url } = JSON.parse(await curl("-H", `Authorization: Bearer ${service.key}`, ...start)).services[0];
  expect(url).toMatch(/^https:\/\/web--sbx-\w+\.previews\.test/);
  expect(await curl("-H", `X-Psbx-Key: ${service.key}`, url)).toContain("hello");
});
