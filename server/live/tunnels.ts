// Connections from a caller's machine into a box, each in a WebSocket: to a port, and to an SSH server.
import type { Duplex } from "node:stream";
import type { Request } from "express";
import { z } from "zod";
import { abort, splice } from "../../boxd/protocol/splice.ts";
import { openSsh } from "../../boxd/protocol/ssh.ts";
import { SocketStream } from "../../sdk/socket-stream.ts";
import { SandboxError } from "../../tools/errors.ts";
import { parseArguments } from "../../tools/validate.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Commands } from "../commands/index.ts";
import type { Network } from "../network/index.ts";
import type { Box, Route } from "../platform/call.ts";
import { TICK_MS, upgraderOf } from "../platform/websocket.ts";
import type { Secrets } from "../secrets/index.ts";
import { permission } from "./permission.ts";

const MAX_CONNECTIONS = 256;
const MAX_SILENT_TICKS = 4;

const portQuery = z.object({ port: z.coerce.number().int().min(1).max(65_535) });
/** It becomes a word of sshd's settings, so it holds nothing else. */
const sshQuery = z.object({
  key: z.string().regex(/^ssh-ed25519 [A-Za-z0-9+/]{68}$/, "Give an Ed25519 public key, without its comment"),
});

interface Dependencies {
  boxes: Boxes;
  commands: Commands;
  network: Network;
  secrets: Secrets;
}

const closeOf = (stream: Duplex) =>
  new Promise((resolve) => (stream.closed ? resolve(0) : stream.once("close", resolve)));

export function tunnelRoutes({ boxes, commands, network, secrets }: Dependencies): Route[] {
  const counts = new Map<string, number>();

  /** The far end is reached first, so that its failure is an ordinary answer. */
  async function carry(request: Request, box: Box, reach: () => Promise<Duplex>): Promise<void> {
    const upgrade = await upgraderOf(request);
    const countOf = () => counts.get(box.id) ?? 0;
    if (countOf() >= MAX_CONNECTIONS) {
      throw new SandboxError("over_limit", `This box has ${MAX_CONNECTIONS} forwarded connections.`, "Close some.");
    }
    counts.set(box.id, countOf() + 1);
    const gone = closeOf(request.socket);
    void gone.then(() => (countOf() > 1 ? counts.set(box.id, countOf() - 1) : counts.delete(box.id)));
    const inBox = (await reach()).on("error", () => {});
    let isTaken = false;
    void gone.then(() => isTaken || abort(inBox));
    upgrade((socket) => {
      isTaken = true;
      let silentTicks = 0;
      const tick = setInterval(() => {
        // An answer may be waiting behind bytes that one side is not ready for.
        if (!socket.isPaused && !socket.bufferedAmount && ++silentTicks > MAX_SILENT_TICKS) socket.terminate();
        socket.ping();
      }, TICK_MS);
      socket.on("pong", () => (silentTicks = 0)).once("close", () => clearInterval(tick));
      splice(new SocketStream(socket), inBox);
    });
  }

  /** Like a foreground command, a session keeps its box awake. */
  const reachSsh = (box: Box, publicKey: string) =>
    new Promise<Duplex>((resolve, reject) => {
      const session = boxes.use(box, async (open) => {
        const { stream } = await open.link.tunnel(openSsh, { publicKey, env: await commands.envOf(open) });
        resolve(stream);
        await closeOf(stream);
      });
      session.catch(reject);
    });

  const route = (name: string, reachOf: (query: object) => (box: Box) => Promise<Duplex>): Route => {
    const tool = permission(`${name}_open`, "write");
    return {
      method: "get",
      path: `/v1/boxes/:id/${name}`,
      tool,
      async handle(request, _response, { caller: { accountId } }) {
        const box = await boxes.find(accountId, String(request.params.id));
        const reach = reachOf({ ...request.query });
        // A failure may quote the box.
        return secrets.masking(accountId, tool, {}, () => carry(request, box, () => reach(box)).then(() => ({})));
      },
    };
  };

  return [
    route("port", (query) => {
      const { port } = parseArguments(portQuery, query);
      return async (box) => Object.assign(await network.open(box, port), { allowHalfOpen: true });
    }),
    route("ssh", (query) => {
      const { key } = parseArguments(sshQuery, query);
      return (box) => reachSsh(box, key);
    }),
  ];
}
