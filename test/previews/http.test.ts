import { hash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { beforeAll, describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import { loopbackOnly } from "../network/support.ts";
import { eventually, useService } from "../support/service.ts";
import { app, boxWith, get, navigation, open, type WebBox } from "./support.ts";

const service = useService(["--idle-sec", "2"], loopbackOnly);
const keyed = (headers = {}, key = service.key) => ({ headers: { "x-psbx-key": key, ...headers } });
const statusOf = async (id: string) => (await service.client.call("sandbox_status", { id })).status;
let box: WebBox;

function socketTo(url: string, headers: Record<string, string>) {
  const { host, port } = new URL(url);
  const socket = new WebSocket(`ws://127.0.0.1:${port}/live`, { headers: { host, ...headers } });
  return { socket, next: async () => String((await once(socket, "message"))[0]) };
}

beforeAll(async () => {
  const services = [app("web", 3000), app("api.v2_internal", 4000, { BIND: "::1" }), { name: "db", port: 5432 }];
  box = await boxWith(service, services);
});

describe("what passes", () => {
  test("each web service has a host of its own, in results and in the box's variables", async () => {
    expect(box.url).toBe(`http://web.${box.id}.localhost:${new URL(service.url).port}`);
    expect(box.urlOf("db")).toBe("");
    expect(await box.sh("echo $SBX_URL_WEB $SBX_URL_API_V2_INTERNAL")).toBe(
      `${box.url} ${box.urlOf("api.v2_internal")}\n`,
    );
    expect(JSON.parse((await get(`${box.urlOf("api.v2_internal")}/echo`, keyed())).body).port).toBe("4000");
  });

  test("the app sees its own Authorization and cookies, and none of ours", async () => {
    const cookie = "a=1; psbx_preview=x; __Host-psbx_session_80=y; b=2";
    const given = { cookie, authorization: "Bearer own", "x-psbx-agent": "me", "x-forwarded-host": "forged" };
    const { body } = await get(`${box.url}/echo?q=%2F..%2F&r=+`, keyed(given));
    const { host } = new URL(box.url);
    expect(JSON.parse(body)).toMatchObject({
      url: "/echo?q=%2F..%2F&r=+",
      headers: { cookie: "a=1; b=2", authorization: "Bearer own", host, "x-forwarded-host": host },
    });
    expect(body).not.toMatch(/psbx/i);
  });

  test.each([
    ["POST", {}],
    ["DELETE", { "transfer-encoding": "chunked" }],
    ["PUT", { expect: "100-continue" }],
  ])("a large %s body arrives whole", async (method, headers) => {
    const body = randomBytes(5 * 2 ** 20);
    const answer = await get(`${box.url}/echo`, { method, body, ...keyed(headers) });
    expect(JSON.parse(answer.body)).toMatchObject({ method, digest: hash("sha256", body) });
  });

  test.each([{}, navigation])("a page that streams is not held back", async (headers) => {
    const answer = (await open(`${box.url}/slow`, keyed(headers))).setEncoding("utf8");
    let seen = "";
    answer.on("data", (part) => (seen += part));
    await eventually(() => expect(seen).toMatch(/<p>first$/));
    await Promise.all([once(answer, "end"), get(`${box.url}/release`, keyed())]);
    expect(seen).toMatch(/<p>first<p>last$/);
  });

  test("headers pass up to their limit in each direction, and no further", async () => {
    const sent = (kib: number) => get(box.url, keyed({ wide: "x".repeat(kib * 1024) }));
    const answered = (kib: number) => get(`${box.url}/wide?kib=${kib}`, keyed());
    const answers = await Promise.all([sent(15), sent(16), answered(127), answered(128)]);
    expect(answers.map(({ status }) => status)).toEqual([200, 431, 200, 502]);
  });

  test("an answer that was cut is not passed off as whole", async () => {
    await expect(get(`${box.url}/cut`, keyed())).rejects.toThrow();
  });

  test("a page that a script fetches keeps its bytes", async () => {
    expect((await open(`${box.url}/gzip`, keyed())).headers["content-encoding"]).toBe("gzip");
    expect((await get(box.url, keyed())).body).not.toContain("<script");
  });

  test("an app cannot set a cookie for other hosts, or one of ours; its redirect to itself stays on the preview", async () => {
    const query = new URLSearchParams([
      ["status", "302"],
      ["set-cookie", "a=1; Domain=localhost; Path=/"],
      ["set-cookie", "psbx_preview=planted"],
      ["clear-site-data", '"cookies"'],
      ["location", "http://localhost:3000/next?a=1"],
    ]);
    const { headers } = await get(`${box.url}/answer?${query}`, keyed());
    expect(headers).toMatchObject({ "set-cookie": ["a=1; Path=/"], location: `${box.url}/next?a=1` });
    expect(headers["clear-site-data"]).toBeUndefined();
  });
});

describe("who gets in", () => {
  test("nobody without a key or a sign-in, nor another account", async () => {
    const { key } = await service.client.call("account_create", { name: "Others" });
    expect((await get(box.url)).status).toBe(401);
    expect((await get(box.url, { headers: { authorization: `Bearer ${service.key}` } })).status).toBe(401);
    expect((await get(box.url, keyed({}, "wrong"))).status).toBe(401);
    const [foreign, absent] = await Promise.all(
      [box.url, box.url.replace(box.id, "sbx-none")].map((url) => get(url, keyed({}, key))),
    );
    expect([foreign?.status, foreign?.body]).toEqual([404, absent?.body]);
    await expect(socketTo(box.url, {}).next()).rejects.toThrow("401");
  });

  test("a service that is not web has no preview, and a bare port is not for those who only read", async () => {
    const { key } = await service.client.call("key_create", { name: "reader", scopes: ["read"] });
    const port = box.url.replace("web.", "3000.");
    expect((await get(box.url.replace("web.", "db."), keyed())).status).toBe(404);
    expect((await get(box.url, keyed({}, key))).status).toBe(200);
    expect((await get(port, keyed({}, key))).status).toBe(403);
    expect((await get(port, keyed())).status).toBe(200);
  });

  test("the app's routes are not served on a preview's host", async () => {
    const call = { method: "POST", ...keyed({ authorization: `Bearer ${service.key}` }) };
    expect(await get(`${box.url}/v1/tools/whoami`, call)).toMatchObject({ status: 404, body: "" });
  });

  test("revoking a key cuts its open streams and sockets", async () => {
    const { id, key } = await service.client.call("key_create", { name: "brief", scopes: ["sandbox"] });
    const stream = text(await open(`${box.url}/slow`, keyed({}, key))).catch(() => "cut");
    const { socket, next } = socketTo(box.url, { "x-psbx-key": key });
    expect(await next()).toBe("hello");
    await Promise.all([once(socket, "close"), service.client.call("key_revoke", { id })]);
    expect(await stream).toBe("cut");
    expect((await get(box.url, keyed({}, key))).status).toBe(401);
  });
});

describe("a box that cannot answer yet, or any more", () => {
  test("an idle socket lets it freeze; only an authorized request or a message wakes it", async () => {
    const { socket, next } = socketTo(box.url, { "x-psbx-key": service.key });
    await next();
    await eventually(async () => expect(await statusOf(box.id)).toBe("frozen"));
    await Promise.all([
      get(box.url),
      get(box.url, { headers: navigation }),
      get(`${box.url}/__psbx/siblings/page.js`, keyed()),
    ]);
    expect(await statusOf(box.id)).toBe("frozen");
    socket.send("anyone?");
    expect(await next()).toBe("heard");
    await eventually(async () => expect(await statusOf(box.id)).toBe("frozen"));
    expect((await get(`${box.url}/echo`, { method: "POST", body: "x", ...keyed() })).status).toBe(200);
    socket.terminate();
  });

  test("a closed port names the open ones", async () => {
    const { status, body } = await get(box.url.replace("web.", "3001."), keyed(navigation));
    expect(status).toBe(502);
    expect(body).toContain("Nothing listens on port 3001");
    expect(body).toContain(`href="${box.url.replace("web.", "4000.")}/"`);
  });

  test("while its server starts, a person gets a page and a program waits; once stopped, both are told", async () => {
    const { id, sh } = await service.box();
    const late = { ...app("web", 3000), cmd: 'until [ -e go ]; do sleep 0.05; done; exec node -e "$SOURCE"' };
    const wired = service.client.call("sandbox_wire", { id, ...late });
    const url = box.url.replace(box.id, id);
    await eventually(async () => expect((await get(url, keyed(navigation))).body).toContain("<h1>Starting"));
    const waiting = get(url, keyed());
    await sh("touch go");
    expect((await waiting).status).toBe(200);
    await wired;
    await service.client.call("sandbox_stop", { id });
    expect((await get(url, keyed(navigation))).body).toContain("This box has stopped");
    expect(JSON.parse((await get(url, keyed())).body).code).toBe("box_stopped");
  });
});
