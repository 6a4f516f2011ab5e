import { readdirSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import Sqlite from "libsql";
import { Agent } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { parseImage } from "../../server/registry/names.ts";
import { ownRegistry } from "../../server/registry/own-registry.ts";
import { permit, uploadTicket } from "../../server/registry/requests.ts";
import { Upstream } from "../../server/registry/upstream.ts";
import { listen } from "../network/support.ts";
import { scratchDir, TestService } from "../support/service.ts";
import { pushByCurl } from "./support.ts";

const DIGEST = `sha256:${"a".repeat(64)}`;

test("whatever a box asks, only its own account's repositories are named", () => {
  const piece = fc.constantFrom(
    ...["acc_me", "acc_you", "/", "/", "..", "%2f", "app", "_", "/blobs/uploads/", "?", "\\"],
  );
  const name = fc
    .tuple(fc.constantFrom("acc_me/", ""), fc.array(piece, { maxLength: 5 }))
    .map((all) => all.flat().join(""));
  const tail = fc.constantFrom("manifests/v1", `blobs/${DIGEST}`, "blobs/uploads/", "tags/list", "manifests/..");
  let permitted = 0;
  const staysInside = fc.property(fc.constantFrom("GET", "POST"), name, tail, name, (method, name, tail, from) => {
    const asked = permit("key", "acc_me", method, `/v2/${name}/${tail}?mount=${DIGEST}&from=${from}`);
    if (!asked) return;
    permitted++;
    expect(asked.query).toEqual({});
    for (const repository of [asked.repository, asked.mount?.source ?? "acc_me/none"]) {
      const path = `/v2/${repository}/${asked.target}`;
      expect(new URL(path, "http://registry").pathname).toBe(path);
      expect(path).toMatch(/^\/v2\/acc_me\/[^%]+$/);
    }
  });
  fc.assert(staysInside, { seed: 1, numRuns: 6000 });
  expect(permitted).toBeGreaterThan(50);
});

test("an upload's address cannot be forged, or used for another repository", () => {
  const address = new URL("http://registry/upload/1?state=x");
  const ask = (name: string, ticket: string) =>
    permit("key", "acc_me", "PATCH", `/v2/acc_me/${name}/blobs/uploads/${ticket}`)?.target;
  expect(ask("app", uploadTicket("key", "acc_me/app", address))).toEqual(address);
  expect(ask("app", uploadTicket("key", "acc_you/app", address))).toBeUndefined();
  expect(ask("app", uploadTicket("guess", "acc_me/app", address))).toBeUndefined();
});

test("an image is read as people write it", () => {
  const prefix = "registry.sandbox.internal:5000/acc_me";
  for (const image of [`${prefix}/team/api:v1`, `${prefix}team/api:v1`, "team/api:v1"])
    expect(parseImage("acc_me", image)).toEqual({ repository: "acc_me/team/api", reference: "v1" });
  expect(parseImage("acc_me", `api:v1@${DIGEST}`).reference).toBe(DIGEST);
  for (const image of ["example.com/acc_me/api:v1", "Api:v1", "../acc_you/api", prefix])
    expect(() => parseImage("acc_me", image)).toThrow("is no name under");
});

test("a registry may ask for a token late, or revoke one, and a token server that is down is no wrong login", async () => {
  let [valid, tokenStatus] = ["first", 200];
  const port: number = await listen(
    createServer(({ url = "", headers }, response) => {
      if (url.startsWith("/token")) return response.writeHead(tokenStatus).end(JSON.stringify({ token: valid }));
      if (url === "/v2/" || headers.authorization === `Bearer ${valid}`) return response.end();
      return response.writeHead(401, { "www-authenticate": `Bearer realm="http://127.0.0.1:${port}/token"` }).end();
    }),
  );
  const upstream = new Upstream(new URL(`http://robot:pass@127.0.0.1:${port}`), new Agent());
  const ask = () => upstream.ask({ method: "HEAD", repository: "api", target: "manifests/v1" });
  expect((await ask()).statusCode).toBe(200);
  valid = "second";
  expect((await ask()).statusCode).toBe(200);
  [valid, tokenStatus] = ["third", 503];
  await expect(ask()).rejects.toMatchObject({ code: "connection_lost" });
  tokenStatus = 401;
  await expect(ask()).rejects.toThrow("refuses this service's login");
});

/** A service, and a box of it that pushes images of one blob with curl. */
async function pusher(flags: string[]) {
  const service = await new TestService(flags).start();
  onTestFinished(service.close);
  const box = await service.box();
  const prefix = `${(await service.client.call("sandbox_status", { id: box.id })).registry?.imagePrefix}`;
  const account = prefix.split("/")[1];
  async function push(name: string, bytes: number) {
    const { cmd, ...image } = pushByCurl(prefix, name, bytes);
    return { ...(await box.exec(cmd, { stdin: image.blob })), ...image };
  }
  const publish = (name: string) =>
    service.client.call("sandbox_publish_version", { service: name, label: "v1", image: `${name}:v1` });
  return { service, box, account, push, publish };
}

test("an account's space is limited, also after a crash, and deleting an image frees it", async () => {
  const { service, box, push, publish } = await pusher(["--registry-gib", String(1 / 1024)]);
  const kept = await push("kept", 1000);
  expect(await push("big", 600_000)).toMatchObject({ exitCode: 0 });
  await publish("big");
  await service.kill();
  await service.start();
  expect((await push("more", 600_000)).stdout).toContain("--registry-gib");
  expect(await service.client.call("image_delete", { image: "big" })).toEqual({ deletedVersions: 1 });
  await service.client.call("image_delete", { image: "more" });
  const blobs = readdirSync(join(service.data, "registry/docker/registry/v2/blobs"), { recursive: true });
  expect(blobs.filter((path) => String(path).endsWith("data"))).toHaveLength(2);
  expect(await push("more", 600_000)).toMatchObject({ exitCode: 0 });
  expect(await box.sh(`curl -fsS ${kept.blobUrl}`)).toBe(kept.blob);
  const referrers = kept.blobUrl.replace("/blobs/", "/referrers/");
  expect(await box.sh(`curl -sS -w '%{http_code}' ${referrers}`)).toBe("404");
});

test("a manifest has at most 4 MiB, and an account 10,000 versions, which come 50 at a time", async () => {
  const { service, box, account, push, publish } = await pusher(["--pool", "0"]);
  const url = (await push("api", 3000)).blobUrl.replace(/blobs.*/, "manifests");
  const putPadded = (bytes: number) =>
    box.exec(`type=application/vnd.oci.image.manifest.v1+json
      { curl -sS -H "accept: $type" ${url}/v1; yes ''; } | head -c ${bytes} |
      curl -sS -T - -H "content-type: $type" -w '%header{location}' ${url}/big`);
  expect((await putPadded(4 * 2 ** 20)).stdout).toBe(`/v2/${account}/api/manifests/big`);
  expect((await putPadded(4 * 2 ** 20 + 1)).stdout).toContain("at most 4 MiB");

  const db = new Sqlite(join(service.data, "service.db"));
  db.exec(`pragma busy_timeout = 30000; with recursive old(n) as (select 1 union all select n + 1 from old where n < 9999)
    insert into versions select n, '${account}', 'old', n, '', '', '', n, n, null, null from old`);
  db.close();
  await publish("api");
  const oneMore = service.client.call("sandbox_publish_version", { service: "api", label: "v2", image: "api:v1" });
  await expect(oneMore).rejects.toThrow("at most 10000 versions");
  const { versions, nextCursor: cursor } = await service.client.call("sandbox_versions", {});
  const next = await service.client.call("sandbox_versions", { cursor });
  expect([versions.length, versions.at(-1)?.label, next.versions[0]?.label]).toEqual([50, "9951", "9950"]);
});

test("the operator's registry gets its token and path, its bucket gets no login, and a box sees neither", async () => {
  const [dir, stopping] = [scratchDir("registry"), new AbortController()];
  onTestFinished(() => {
    stopping.abort();
    rmSync(dir, { recursive: true });
  });
  const { upstream } = await ownRegistry(dir, stopping.signal)();
  async function relay(request: IncomingMessage, response: ServerResponse) {
    const {
      method = "",
      url = "",
      headers: { authorization, host, "transfer-encoding": _, ...headers },
    } = request;
    const target = new URL(url, "http://registry");
    const answer = await upstream.ask({
      method,
      repository: "",
      target,
      headers: headers as Record<string, string>,
      body: await buffer(request),
    });
    answer.body.pipe(response.writeHead(answer.statusCode, answer.headers));
  }
  const bucket = await listen(
    createServer((request, response) =>
      request.headers.authorization ? response.writeHead(400).end() : relay(request, response),
    ),
  );
  const port: number = await listen(
    createServer((request, response) => {
      const {
        url = "",
        method,
        headers: { authorization = "" },
      } = request;
      const scope = new URL(url, "http://registry").searchParams.get("scope");
      if (scope && authorization === `Basic ${btoa("robot:p/ss")}`)
        return response.end(JSON.stringify({ token: scope }));
      const repository = /^Bearer repository:(team\/boxes\/.+):pull,push$/.exec(authorization)?.[1];
      const challenge = { "www-authenticate": `Bearer realm="http://127.0.0.1:${port}/token",service="ours"` };
      if (!url.startsWith(`/v2/${repository}/`)) return response.writeHead(401, challenge).end();
      if (method !== "GET" || !url.includes("/blobs/sha256")) return relay(request, response);
      return response.writeHead(307, { location: `http://127.0.0.1:${bucket}${url}` }).end();
    }),
  );
  const { box, account, push, publish } = await pusher([
    "--registry-url",
    `http://robot:p%2Fss@127.0.0.1:${port}/team/boxes`,
  ]);
  const pushed = await push("api", 3000);
  expect(pushed).toMatchObject({ exitCode: 0 });
  expect((await publish("api")).digest).toBe(pushed.digest);
  expect(await box.sh(`curl -fsS ${pushed.blobUrl}`)).toBe(pushed.blob);
  expect(readdirSync(join(dir, "docker/registry/v2/repositories/team/boxes"))).toEqual([account]);
});
