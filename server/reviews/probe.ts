import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { Network } from "../network/index.ts";
import type { Box } from "../platform/call.ts";

export const PROBE_TIMEOUT_MS = 5000;

/** The status and headers that a browser would get for a page of the box. */
export async function probe(network: Network, box: Box, target: string | number, path: string) {
  const socket = (await network.open(box, target)) as Socket;
  const [headers, signal] = [{ accept: "text/html" }, AbortSignal.timeout(PROBE_TIMEOUT_MS)];
  const request = get(`http://localhost${path}`, { createConnection: () => socket, headers, signal });
  const [answer] = (await once(request, "response")) as [IncomingMessage];
  request.on("error", () => {}).destroy();
  return answer;
}
