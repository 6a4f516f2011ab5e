import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect, type Server } from "node:net";
import { condaForge, packageMirrors } from "../../server/image/index.ts";
import type { TestDocker } from "../support/docker.ts";

const PORT = 3128;

/** A proxy that leads to the machine's package mirrors alone. */
export async function mirrorProxy() {
  const mirrors = [...(await packageMirrors()), (await condaForge()) ?? []].flat();
  const isMirror = (url: URL) => mirrors.some((mirror) => new URL(mirror).hostname === url.hostname);
  return createServer((asked, answer) => {
    const url = new URL(asked.url ?? "");
    if (!isMirror(url)) return void answer.writeHead(403).end();
    const onward = request(url, { headers: asked.headers }, (got) =>
      got.pipe(answer.writeHead(got.statusCode ?? 502, got.headers)),
    );
    onward.on("error", () => answer.destroy()).end();
  }).on("connect", (asked, socket) => {
    const url = new URL(`https://${asked.url}`);
    if (!isMirror(url)) return socket.destroy();
    const onward = connect(Number(url.port || 443), url.hostname, () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    socket
      .on("error", () => onward.destroy())
      .pipe(onward.on("error", () => socket.destroy()))
      .pipe(socket);
  });
}

/** The test engine has no network, so it gets that proxy on its loopback. */
export async function mirrorRelay(engine: TestDocker) {
  const proxy = await mirrorProxy();
  const script = `const server = net.createServer().listen(${PORT}, "127.0.0.1", () => process.send("", server, process.exit))`;
  const maker = spawn("nsenter", [`--net=/proc/${engine.pid()}/ns/net`, process.execPath, "-e", script], {
    stdio: ["ignore", "inherit", "inherit", "ipc"],
  });
  const listener: Server = (await once(maker, "message"))[1];
  listener.on("connection", (socket) => proxy.emit("connection", socket));
  const url = `http://127.0.0.1:${PORT}`;
  return { proxies: { default: { httpProxy: url, httpsProxy: url } }, close: () => listener.close() };
}
