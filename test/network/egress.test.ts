import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import http from "node:http";
import { createServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { cleanEnv, cliPath, eventually, run, scratchDir, useService } from "../support/service.ts";
import { allowedServer, answering, curl, listen, loopbackOnly, node } from "./support.ts";

const site = await listen(http.createServer((_request, response) => response.end("from the host")));
const service = useService(["--allow-egress", `127.0.0.1:${site}`], loopbackOnly);
const allow = (...args: string[]) =>
  run(process.execPath, [cliPath, "allow", ...args], { env: { ...cleanEnv, PARALLELSANDBOX_HOME: service.data } });

const python = (port: number, lines: string) =>
  `python3 -u - <<'END'\nimport socket, hashlib\ns = socket.create_connection(("host.internal", ${port}))\n${lines}\nEND`;

test("the host is refused until the operator allows it, and the same result says how", async () => {
  let connections = 0;
  const server = http.createServer((_request, response) => response.end("private"));
  const port = await listen(server.on("connection", () => connections++));
  const box = await service.box();
  const refused = await box.exec(curl(`host.internal:${port}`));
  expect(refused.exitCode).not.toBe(0);
  expect(refused.notices).toEqual([expect.stringContaining(`parallelsandbox allow host.internal:${port}`)]);
  expect((await box.exec("true")).notices).toBeUndefined();
  expect(connections).toBe(0);

  expect((await allow(`localhost:${port}`)).stdout).toContain(`host.internal:${port}`);
  await service.kill();
  await service.start();
  expect(await box.sh(curl(`HOST.internal.:${port}`))).toBe("private");
  await allow("--remove", `host.internal:${port}`);
  expect((await box.exec(curl(`host.internal:${port}`))).exitCode).not.toBe(0);
  await expect(allow("no-port")).rejects.toThrow("HOST:PORT");
});

test("an address that the operator takes back loses its open connections, and no other does", async () => {
  const serve = () => allowedServer(service, (socket) => socket.pipe(socket));
  const [gone, kept, box] = await Promise.all([serve(), serve(), service.box()]);
  const open = `exec 3<>/dev/tcp/host.internal/${gone.port} 4<>/dev/tcp/host.internal/${kept.port}`;
  const talk = box.sh(
    `${open}; echo >&3; read <&3; echo >&4; read <&4; touch open; read <&3; echo on >&4; head -1 <&4`,
  );
  await eventually(() => box.sh("test -e open"));
  await service.client.call("egress_allow", { address: `host.internal:${gone.port}`, remove: true });
  expect(await talk).toBe("on\n");
});

test("git clones from a server that is allowed, with no setting of its own", async () => {
  const dir = scratchDir("git");
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const commit = "git -c user.name=test -c user.email=test@example.test commit -qm first";
  await run("sh", ["-ec", `git init -q; echo cloned > file; git add file; ${commit}`], { cwd: dir });
  const { port } = await allowedServer(service, (socket) => {
    const daemon = spawn("git", ["daemon", "--inetd", "--export-all", `--base-path=${dir}`]);
    socket.pipe(daemon.stdin.on("error", () => {}));
    daemon.stdout.pipe(socket);
  });
  const box = await service.box();
  expect(await box.sh(`git clone -q git://host.internal:${port}/.git repo && cat repo/file`)).toBe("cloned\n");
});

test("an externalBaseUrl is no way round the rule", async () => {
  let connections = 0;
  const port = await listen(createServer(() => connections++));
  const box = await service.box({ services: [{ name: "api", port: 80 }], externalBaseUrl: `http://localhost:${port}` });
  expect(await box.sh(`${curl("api")} -w '%{http_code}'`)).toMatch(/private address.*\n502$/);
  expect(connections).toBe(0);
});

test("egress.allow narrows a box, changes live, and cuts what it no longer admits", async () => {
  const { port: held } = await allowedServer(service, (socket) => socket.write("hello"));
  const box = await service.box({ egress: { allow: [`host.internal:${held}`] } });
  const refused = await box.exec(curl(`host.internal:${site}`));
  expect(refused.notices).toEqual([expect.stringContaining('"host.internal" added to egress.allow')]);
  const holder = await box.exec(python(held, "print(s.recv(5))\ns.recv(1)"), { readyLog: "hello" });

  await service.client.call("sandbox_wire", { id: box.id, egress: { allow: [`host.internal:${site}`] } });
  expect(await box.sh(curl(`host.internal:${site}`))).toBe("from the host");
  const { procs } = await service.client.call("sandbox_procs", { id: box.id, action: "wait", bgId: holder.bgId });
  expect(procs[0]?.logTail).toContain("ConnectionResetError");
});

test("either side can finish sending and still hear the other, byte for byte", async () => {
  const sent = randomBytes(20 * 2 ** 20);
  const digest = createHash("sha256").update(sent).digest("hex");
  const { port: answersAtEnd } = await allowedServer(service, (socket) => {
    let bytes = 0;
    socket.on("data", (chunk) => (bytes += chunk.length)).on("end", () => socket.end(String(bytes)));
  });
  let echoed: Promise<Buffer> | undefined;
  const { port: endsFirst } = await allowedServer(service, (socket) => {
    echoed = buffer(socket.end(sent));
  });
  const box = await service.box();
  const upload = "s.sendall(b'x' * 9000000)\ns.shutdown(socket.SHUT_WR)\nprint(s.makefile().read())";
  expect(await box.sh(python(answersAtEnd, upload))).toBe("9000000\n");
  const echo = "data = s.makefile('rb').read()\nprint(hashlib.sha256(data).hexdigest())\ns.sendall(data)";
  expect(await box.sh(python(endsFirst, echo))).toBe(`${digest}\n`);
  expect((await echoed)?.equals(sent)).toBe(true);
});

test("a reset is not passed off as the end, however many there are", async () => {
  const { port } = await allowedServer(service, (socket) => socket.once("data", () => socket.resetAndDestroy()));
  const box = await service.box();
  const script = `const once = () => new Promise((resolve) => require("net").connect(${port}, "host.internal")
      .on("error", () => resolve(1)).on("end", () => resolve(0)).resume().write("x"));
    const many = async () => { let resets = 0; for (let i = 0; i < 70; i++) resets += await once(); return resets; };
    Promise.all(Array.from({ length: 20 }, many)).then((all) => console.log(String(all.reduce((a, b) => a + b))))`;
  expect(await box.sh(node(script))).toBe("1400\n");
});

test("a restart of the service holds new connections, and leaves those within the box alone", async () => {
  const box = await service.box({ services: [{ name: "db", port: 5432, targetPort: 6000, cmd: answering("db") }] });
  const script = `const http = require("http"), agent = new http.Agent({ keepAlive: true }), fs = require("fs");
    const get = (url) => new Promise((resolve) => { const request = http.get(url, { agent }, (response) =>
      response.on("data", (text) => console.log(text + " " + request.reusedSocket)).on("end", resolve)); });
    (async () => {
      await get("http://db:5432");
      while (!fs.existsSync("back")) await new Promise((resolve) => setTimeout(resolve, 20));
      await get("http://db:5432");
    })()`;
  const { bgId } = await box.exec(node(script), { readyLog: "db false" });
  // Its first connection breaks when the service dies, so its second is made while the service is away.
  const { port: held } = await allowedServer(service, (socket) => socket.write("hello"));
  const ask = `${python(held, "print(s.recv(5))\ns.recv(1)")}\n${curl(`host.internal:${site}`)}`;
  const asker = await box.exec(ask, { readyLog: "hello" });
  await service.kill();
  await service.start();
  await box.sh("touch back");
  const logOf = async (id?: string) =>
    (await service.client.call("sandbox_procs", { id: box.id, bgId: id })).procs[0]?.logTail;
  await eventually(async () => expect(await logOf(bgId)).toBe("db false\ndb true\n"));
  await eventually(async () => expect(await logOf(asker.bgId)).toMatch(/ConnectionResetError.*\nfrom the host$/));
});
