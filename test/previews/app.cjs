// The web service that the tests run in a box.
const { createHash } = require("node:crypto");
const { createServer } = require("node:http");
const { brotliCompressSync, gzipSync } = require("node:zlib");

const page = (head = "") => `<!doctype html><html><head><meta charset="utf-8">${head}<title>App</title></head><p>漢字`;
const type = { "content-type": "text/html" };
const waiting = [];

const routes = {
  "/": (response) => response.writeHead(200, type).end(page()),
  "/gzip": (response) => response.writeHead(200, { ...type, "content-encoding": "gzip" }).end(gzipSync(page())),
  "/br": (response) => response.writeHead(200, { ...type, "content-encoding": "br" }).end(brotliCompressSync(page())),
  "/policy"(response, query) {
    const scripts = '<script>window.inline = true</script><script nonce="own">window.own = true</script>';
    const meta = query.has("meta") ? `<meta http-equiv="Content-Security-Policy" content="${query.get("meta")}">` : "";
    response.writeHead(200, { ...type, "content-security-policy": query.getAll("header") }).end(page(meta + scripts));
  },
  "/slow"(response) {
    response.writeHead(200, type).write("<!doctype html><p>first");
    waiting.push(response);
  },
  "/release"(response) {
    for (const one of waiting.splice(0)) one.end("<p>last");
    response.end();
  },
  "/answer": (response, query) => response.writeHead(Number(query.get("status") ?? 200), [...query].flat()).end(),
  "/wide": (response, query) => response.writeHead(200, { wide: "x".repeat(query.get("kib") * 1024) }).end(),
  "/cut": (response) => response.write("half", () => response.destroy()),
  async "/echo"(response, _query, request) {
    const digest = createHash("sha256");
    for await (const chunk of request) digest.update(chunk);
    const { method, url, headers } = request;
    response.end(JSON.stringify({ method, url, headers, digest: digest.digest("hex"), port: process.env.PORT }));
  },
};

createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://app");
  const route = routes[pathname] ?? ((missing) => missing.writeHead(404).end());
  route(response, searchParams, request);
})
  .on("upgrade", ({ headers }, socket) => {
    const hash = createHash("sha1").update(`${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`);
    const accept = `Sec-WebSocket-Accept: ${hash.digest("base64")}`;
    const head = ["HTTP/1.1 101 Switching Protocols", "Upgrade: websocket", "Connection: Upgrade", accept, "", ""];
    // The greeting shares a packet with the handshake.
    socket.on("error", () => {}).write(`${head.join("\r\n")}\x81\x05hello`, "latin1");
    socket.on("data", () => socket.write("\x81\x05heard", "latin1"));
  })
  .listen(process.env.PORT, process.env.BIND ?? "127.0.0.1");
