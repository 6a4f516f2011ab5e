// Node can only limit the time of a whole request, or all silence on a connection. An upload may take hours, and an
// answer or a WebSocket may be silent for as long.
import type { IncomingMessage, ServerResponse } from "node:http";
import { SILENCE_MS } from "../../sync/messages.ts";

const LOOKS = 10;

/** Ends a request whose sender has stopped in the middle of its body. */
export function dropIfStalled(request: IncomingMessage, response: ServerResponse): void {
  const { socket, headers } = request;
  if (!headers["content-length"] && !headers["transfer-encoding"]) return;
  let [read, silentLooks] = [socket.bytesRead, 0];
  const timer = setInterval(() => {
    if (request.complete || socket.destroyed) return clearInterval(timer);
    // While bytes wait to be read, it is the service that holds the sender up.
    silentLooks = socket.bytesRead > read || request.readableLength ? 0 : silentLooks + 1;
    read = socket.bytesRead;
    if (silentLooks < LOOKS) return;
    if (!response.headersSent) socket.write("HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n");
    socket.destroy();
  }, SILENCE_MS / LOOKS);
  // From then on the connection counts as idle, which has its own limit.
  response.once("close", () => clearInterval(timer));
}
