// What the docs say that one box takes, each from both sides.
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { ParallelSandbox } from "../../sdk/index.ts";
import { openSocket } from "../live/support.ts";
import { curl, node } from "../network/support.ts";
import { get } from "../previews/support.ts";
import { png } from "../reports/support.ts";
import { scratchDir, type TestService } from "../support/service.ts";
import { actor, asPerson, codeOf } from "../teams/support.ts";

const MIB = 2 ** 20;
/** Its answer to `/N` has a header of N bytes, and port 7 echoes. */
const cmd = node(`require("http").createServer({ maxHeaderSize: 2 ** 20 }, ({ url }, response) =>
  response.setHeader("x-long", "x".repeat(url.slice(1))).end("there")).listen(80);
  require("net").createServer((socket) => socket.on("error", () => {}).pipe(socket)).listen(7)`);

export function boxLimitsOn(service: TestService): void {
  const { client } = service;
  let box: Awaited<ReturnType<TestService["box"]>>;
  beforeAll(async () => {
    box = await service.box({ services: [{ name: "web", port: 80, web: true, cmd }], egress: { allow: [] } });
  });
  const socketUrl = (path: string) => `${service.url.replace("http", "ws")}/v1/boxes/${box.id}/${path}`;
  const headers = () => ({ authorization: `Bearer ${service.key}` });
  const files = (args: { action: "search" | "diff"; path: string; query?: string }) =>
    client.call("sandbox_files", { id: box.id, ...args });

  /** Each says whether so much is taken whole. */
  const sizes: [string, number, (size: number) => Promise<boolean>][] = [
    [
      "a variable",
      120_000,
      async (size) => (await codeOf(box.exec("true", { env: { A: "a".repeat(size) } }))) === "ok",
    ],
    [
      "all variables, as JSON",
      300_000,
      async (size) => {
        const env = { A: "a".repeat(100_000), B: "b".repeat(100_000), C: "c".repeat(size - 200_022) };
        return (await codeOf(box.exec("true", { env }))) === "ok";
      },
    ],
    ["a stream in a result", 16 * 1024, async (size) => !(await box.exec(`yes | head -c ${size}`)).truncated],
    [
      "a command's log",
      16 * MIB,
      async (size) => {
        await box.exec(`yes | head -c ${size}`, { execId: `log-${size}` });
        return Number(await box.sh(`wc -c < .sbx/logs/log-${size}.log`)) === size;
      },
    ],
    [
      "a call's JSON",
      32 * MIB,
      async (size) => {
        const sent = { method: "POST", headers: headers(), body: "{}".padEnd(size) };
        return (await fetch(`${service.url}/v1/tools/whoami`, sent)).status !== 413;
      },
    ],
    [
      "a write by the SDK",
      5 * MIB,
      async (size) => (await codeOf(new ParallelSandbox(service).box(box.id).write("a", Buffer.alloc(size)))) === "ok",
    ],
    [
      "a search's matches",
      200,
      (size) =>
        box
          .sh(`yes | head -${size} > lines`)
          .then(async () => !(await files({ action: "search", path: "lines", query: "y" })).truncated),
    ],
    [
      "an inline picture",
      MIB,
      async (size) => {
        await new ParallelSandbox(service).box(box.id).write("a.png", Buffer.concat([await png("teal")], size));
        return Boolean((await client.call("sandbox_get", { id: box.id, path: "a.png" })).pictures);
      },
    ],
    [
      "a terminal's width",
      1000,
      async (size) => (await codeOf(openSocket(socketUrl(`terminal?name=0&cols=${size}`), headers()))) === "ok",
    ],
    [
      "a forwarded message",
      MIB,
      async (size) => {
        const socket = new WebSocket(socketUrl("port?port=7"), { headers: headers() });
        await once(socket, "open");
        socket.send(Buffer.alloc(size));
        const [answer] = await Promise.race([once(socket, "message"), once(socket, "close")]);
        socket.terminate();
        return answer !== 1009;
      },
    ],
  ];
  test.for(sizes)("%s may come to %i", async ([, most, isTaken]) => {
    expect([await isTaken(most), await isTaken(most + 1)]).toEqual([true, false]);
  });

  test("a diff leaves out a file that had over 1 MiB when it was synced, or has over 16 now", async () => {
    const dir = scratchDir("sizes");
    onTestFinished(() => rmSync(dir, { recursive: true }));
    for (const more of [0, 1]) writeFileSync(join(dir, `was${more}`), Buffer.alloc(MIB + more));
    await new ParallelSandbox(service).box(box.id).sync(dir, "sizes");
    await box.sh(`cd sizes; echo | tee was0 > was1; truncate -s 16M is0; truncate -s ${16 * MIB + 1} is1`);
    expect((await files({ action: "diff", path: "sizes" })).omitted?.toSorted()).toEqual(["is1", "was1"]);
  });

  test("a preview's headers have 16 KiB in a request, and 128 in an answer", async () => {
    const { webUrl } = await client.call("sandbox_status", { id: box.id });
    const { host, port } = new URL(`${webUrl}`);
    const ask = (long: string) => get(`${webUrl}`, { headers: { "x-psbx-key": service.key, long } });
    expect([(await ask("x".repeat(16_000))).status, (await ask("x".repeat(16_385))).status]).toEqual([200, 431]);
    async function answerWith(bytes: number) {
      const asked = { port, path: `/${bytes}`, headers: { host, "x-psbx-key": service.key }, maxHeaderSize: MIB };
      return (await once(request({ host: "127.0.0.1", agent: false, ...asked }).end(), "response"))[0].statusCode;
    }
    expect([await answerWith(130_000), await answerWith(131_073)]).toEqual([200, 502]);
  });

  test("64 shells, and 256 forwarded connections", async () => {
    for (let name = 0; name < 64; name++) {
      const { socket, told, closed } = await openSocket(socketUrl(`terminal?name=${name}`), headers());
      expect(told.state).toBe("live");
      socket.close();
      await closed;
    }
    const { told } = await openSocket(socketUrl("terminal?name=64"), headers());
    expect(JSON.stringify(told)).toContain("64 shells");
    const forwards = Array.from({ length: 257 }, () => {
      const socket = new WebSocket(socketUrl("port?port=7"), { headers: headers() });
      onTestFinished(() => socket.terminate());
      return once(socket, "open").then(() => [], String);
    });
    expect((await Promise.all(forwards)).flat()).toEqual([expect.stringContaining("409")]);
  });

  test("the newest 5 notices of failed connections, and the last 20 threads", async () => {
    const { notices = [] } = await box.exec("curl -s --noproxy '*' n{1..6}.test");
    expect(notices.map((notice) => /n(\d)\.test/.exec(notice)?.[1]).join("")).toBe("23456");
    const person = await asPerson(actor(service.url, service.key));
    for (let note = 0; note <= 20; note++) await person.callUnchecked("note_send", { id: box.id, text: `${note}` });
    const { notes = [] } = await client.call("sandbox_status", { id: box.id });
    expect([notes.length, Math.min(...notes.map(({ text }) => Number(text)))]).toEqual([20, 1]);
  });

  test("64 services", async () => {
    const { id } = await service.box({ services: Array.from({ length: 63 }, (_, n) => ({ name: `s${n}`, port: 80 })) });
    await client.call("sandbox_wire", { id, service: "last", port: 80 });
    await expect(client.call("sandbox_wire", { id, service: "more", port: 80 })).rejects.toThrow("at most 64");
  });

  test("a name leads through 8 links", async () => {
    let last = box;
    for (let links = 1; links <= 9; links++) {
      last = await service.box({ services: [{ name: "web", port: 80, fromBox: last.id }] });
      if (links === 8) expect(await last.sh(curl("web"))).toBe("there");
    }
    expect((await last.exec(curl("web"))).notices).toEqual([expect.stringContaining("The links of web")]);
  });
}
