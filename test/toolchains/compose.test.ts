import { rmSync } from "node:fs";
import { createServer as createPlainServer } from "node:http";
import { createServer } from "node:https";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { answering, certificateFor, listen, loopbackOnly } from "../network/support.ts";
import { eventually, TestService } from "../support/service.ts";
import { newAccount } from "../teams/support.ts";
import { boxWithApp, type TestBox } from "./support.ts";

const VALUE = "live-Vb7Qx2Lm9Zr4Kd8";
const heard: (string | undefined)[] = [];
const hosts = { bound: "", open: "", unlisted: "" };
let service: TestService;
let builder: TestBox;
let prefix: string;
const call: TestService["client"]["call"] = (...args) => service.client.call(...args);

beforeAll(async () => {
  const { key, cert, dir } = await certificateFor("host.internal");
  const bound = createServer(
    { key, cert },
    ({ headers }, response) => heard.push(headers.authorization) && response.end(),
  );
  const plain = () => createPlainServer((_request, response) => response.end("outside"));
  for (const [name, server] of Object.entries({ bound, open: plain(), unlisted: plain() }))
    Object.assign(hosts, { [name]: `host.internal:${await listen(server)}` });
  const trust = { NODE_OPTIONS: `${loopbackOnly.NODE_OPTIONS} --use-openssl-ca`, SSL_CERT_DIR: dir };
  service = await new TestService(
    ["--allow-egress", Object.values(hosts).join(), "--box-disk-gib", "0.4", "--docker-accounts", "all"],
    trust,
  ).start();
  await call("secret_set", { name: "API", value: VALUE, hosts: [hosts.bound] });
  const shared = await service.box({ services: [{ name: "db", port: 5000, cmd: answering("linked") }] });
  builder = await boxWithApp(service, {
    secrets: ["API"],
    egress: { allow: [hosts.bound, hosts.open] },
    services: [
      { name: "db", port: 5000, fromBox: shared.id },
      { name: "own", port: 80, targetPort: 4000, cmd: answering("own") },
      { name: "site", port: 80, targetPort: 3000 },
    ],
  });
  prefix = (await call("sandbox_status", { id: builder.id })).registry?.imagePrefix ?? "";
  await builder.sh("docker compose up -d --build --wait && docker compose push");
  return () => rmSync(dir, { recursive: true });
});
afterAll(() => service.close());

const publish = (name: string, label: string, tag = label) =>
  call("sandbox_publish_version", { service: name, label, image: `${prefix}/${name}:${tag}` });

test("a two-service compose app is built, published, and run by version in a second box", async () => {
  expect(await builder.sh("curl -sS http://site")).toBe("web sees api one composed\n");
  const [api] = [await publish("api", "v1"), await publish("web", "v1")];
  expect(await publish("api", "v1")).toEqual(api);
  // The tag moves on, and the version must not.
  await builder.sh(`docker build -q --build-arg EDITION=two -t ${prefix}/api:v1 api && docker push ${prefix}/api:v1`);
  const next = await publish("api", "v2", "v1");
  expect((await call("sandbox_versions", { service: "api" })).versions).toEqual([next, api]);

  await call("environment_set", { name: "staging" });
  await call("environment_import", { name: "staging", dotenv: "PORT=3000" });
  const second = await service.box({
    environment: "staging",
    services: [
      { name: "api", port: 8000, version: "v1", env: { GREETING: "it's $HOME", PATH: "/bin" } },
      { name: "web", port: 8080, containerPort: 80, version: "v1" },
    ],
  });
  expect(await second.sh("curl -sS http://web:8080")).toBe("web sees api one it's $HOME\n");
  expect(await second.sh(`docker exec service-api sh -c 'echo $PORT'`)).toBe("8000\n");
  const wired = await call("sandbox_wire", { id: second.id, service: "api", version: next.versionId });
  expect(wired.services[0]).toMatchObject({ state: "ready", image: `${prefix}/api@${next.digest}` });
  expect(await second.sh("curl -sS http://web:8080")).toBe("web sees api two it's $HOME\n");

  await call("sandbox_wire", { id: second.id, service: "api", cmd: answering("by hand"), env: {} });
  expect(await second.sh("curl -sS http://web:8080; docker ps -a --format '{{.Names}}'")).toBe(
    "web sees by hand\nservice-web\n",
  );

  await publish("api", "kept", "v1");
  await call("sandbox_wire", { id: second.id, service: "api", version: "kept" });
  await call("sandbox_publish_version", { service: "api", label: "kept", image: `api@${api.digest}` });
  const fork = await service.box({ from: second.id, toolchains: [] });
  expect(await fork.sh("curl -sS http://web:8080")).toBe("web sees api two\n");
}, 300_000);

test("status says why a version does not run, and a missing one is refused before a box is made", async () => {
  await builder.sh(
    `printf 'FROM small\\nCMD echo no database; exit 3' | docker build -q -t ${prefix}/bad:1 - && docker push ${prefix}/bad:1`,
  );
  await publish("bad", "1");
  await call("sandbox_wire", { id: builder.id, service: "bad", port: 7000, version: "1" });
  await eventually(async () => {
    const { services } = await call("sandbox_status", { id: builder.id });
    expect(services?.at(-1)).toMatchObject({ state: "crashed", version: "1", detail: "It exited with 3. no database" });
  });
  await call("sandbox_wire", { id: builder.id, service: "bad", remove: true });
  await expect(publish("bad", "2")).rejects.toMatchObject({
    code: "not_found",
    hint: expect.stringContaining("docker push"),
  });
  await expect(service.box({ services: [{ name: "bad", port: 80, version: "2" }] })).rejects.toMatchObject({
    hint: "Its newest are: 1.",
  });
  const plain = await service.box();
  await expect(call("sandbox_wire", { id: plain.id, service: "bad", port: 80, version: "1" })).rejects.toThrow(
    "no Docker engine",
  );
  expect(await plain.exec("docker ps")).toMatchObject({
    exitCode: 127,
    stderr: expect.stringContaining('toolchains: ["docker"]'),
  });
});

describe.each(["bridge", "work_default"])("in a container on the network %s", (network) => {
  test("names, links, egress rules and bound secrets hold", async () => {
    const script = `for url in own db:5000 ${hosts.open} ${hosts.unlisted}; do curl -s http://$url || printf refused; echo; done
      curl -sS -H "Authorization: Bearer $API" https://${hosts.bound}`;
    heard.length = 0;
    const result = await builder.exec(`docker run --rm --network ${network} -e API small sh -c '${script}'`);
    expect(result).toMatchObject({ exitCode: 0, stdout: "own\nlinked\noutside\nrefused\n" });
    expect(result.notices?.join()).toContain(`egress.allow does not list ${hosts.unlisted}`);
    expect(heard).toEqual([`Bearer ${VALUE}`]);
  });
});

test("a build step and an exec trust the hop of a bound secret, and the image keeps no trace of it", async () => {
  const send = `curl -sS -H "Authorization: Bearer $API" https://${hosts.bound}`;
  heard.length = 0;
  await builder.sh(`printf 'FROM small\\nARG API\\nRUN ${send}' | docker build -q --build-arg API -t trusting -`);
  await builder.sh(`docker compose exec -T -e API="$API" api sh -c '${send}'`);
  expect(heard).toEqual([`Bearer ${VALUE}`, `Bearer ${VALUE}`]);
  expect(await builder.sh("docker inspect -f '{{.Config.Env}}' trusting")).not.toContain("CERT");
});

test("a container gets the box's files, read-only if asked, and a memory limit of its own", async () => {
  const mounts = "-v /work/compose.yaml:/a:ro -v /etc/os-release:/b:ro -v kept:/c";
  const result = await builder.exec(`docker run --rm ${mounts} small sh -c 'cat /a /b && echo >/c/x && echo >/a'`);
  expect(result.stdout).toMatch(/^services:.*Debian/s);
  expect(result.stderr).toContain("/a: Read-only");
  expect((await builder.exec("docker run --rm -m 16m small perl -e '$x = 1 x 1e8'")).exitCode).toBe(137);
});

test("another account can neither read, mount, overwrite, publish nor run an image", async () => {
  const { digest, versionId } = await publish("web", "private", "v1");
  const [host, account] = prefix.split("/");
  const manifest = await builder.sh(`curl -fsS http://${host}/v2/${account}/web/manifests/${digest}`);
  const blob = JSON.parse(manifest).config.digest;
  const stranger = await newAccount(service);
  const { id } = await stranger.call("sandbox_start", {});
  const own = (await stranger.call("sandbox_status", { id })).registry?.imagePrefix.split("/")[1];
  const expected = {
    [`GET ${account}/web/manifests/v1`]: 403,
    [`GET ${account}/web/blobs/${blob}`]: 403,
    [`POST ${account}/web/blobs/uploads/`]: 403,
    [`GET ${own}/../${account}/web/tags/list`]: 403,
    "GET _catalog": 403,
    [`GET ${own}/web/manifests/${digest}`]: 404,
    [`POST ${own}/web/blobs/uploads/?mount=${blob}&from=${account}/web`]: 202,
    [`GET ${own}/web/blobs/${blob}`]: 404,
  };
  const statusOf = (line: string) =>
    `curl -s --path-as-is -o /dev/null -w '%{http_code} ' -X ${line.replace(" ", ` 'http://${host}/v2/`)}'`;
  const { stdout } = await stranger.call("sandbox_exec", { id, cmd: Object.keys(expected).map(statusOf).join(";") });
  expect(stdout.trim().split(" ").map(Number)).toEqual(Object.values(expected));
  expect(await builder.sh(statusOf(`POST ${account}/copy/blobs/uploads/?mount=${blob}&from=${account}/web`))).toBe(
    "201 ",
  );
  await expect(
    stranger.call("sandbox_publish_version", { service: "web", label: "x", image: `${prefix}/web:v1` }),
  ).rejects.toMatchObject({ code: "invalid_argument" });
  await expect(
    stranger.call("sandbox_start", { services: [{ name: "web", port: 80, version: versionId }] }),
  ).rejects.toMatchObject({ code: "not_found" });
  expect((await stranger.call("sandbox_versions", {})).versions).toEqual([]);
});

test("a box with an engine can change neither its limits nor what boxes share", async () => {
  const limits = "/sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max";
  const result =
    await builder.exec(`for dir in node boxd desktop; do mount -o remount,bind,rw /.sbx/$dir 2>/dev/null && echo $dir; done
    for file in ${limits}; do [ ! -e $file ] || [ -w $file ] || echo held; done`);
  expect(result.stdout).toBe("held\n");
});

test("containers get only a share of the box's processes, and one that fills the disk is ended alone", async () => {
  const limit = Number(await builder.sh("cat /sys/fs/cgroup/pids.max 2>/dev/null || cat /sys/fs/cgroup/pids/pids.max"));
  const mount = "-v /sys/fs/cgroup:/cgroup";
  const share = await builder.sh(
    `docker run --rm ${mount} small sh -c 'cat /cgroup/docker/pids.max /cgroup/pids/docker/pids.max; :'`,
  );
  expect(Number(share)).toBe(limit * 0.75);
  const fill = `perl -e 'open F, ">/big"; while (1) { print F 1 x 1e6; select undef, undef, undef, 0.01 }'`;
  const result = await builder.exec(`docker run --rm small ${fill}`);
  expect(result.exitCode).toBe(137);
  expect(result.notices?.join()).toContain("A process in a container was ended");
  expect(await builder.sh("curl -sS http://site")).toContain("web sees");
});

test("a box stops with a container paused, and after a restore its containers are back", async () => {
  await builder.sh("docker pause $(docker run -d small sleep 1000)");
  await call("sandbox_stop", { id: builder.id });
  await call("sandbox_start", { restore: builder.id });
  await eventually(async () => expect(await builder.sh("curl -sS http://site")).toBe("web sees api one composed\n"));
});
