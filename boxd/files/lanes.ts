// A lane is a connection for one transfer's bytes, straight from a caller on the box's own machine. It starts with a
// ticket, and is of no use until the service names that ticket in a message.
import { EventEmitter, once } from "node:events";
import { createServer, Socket } from "node:net";
import { addAbortSignal } from "node:stream";
import { Ring } from "../../sync/ring.ts";
import { SandboxError } from "../../tools/errors.ts";
import { bind } from "../processes/libc.ts";

const TICKET_BYTES = 36;
const UNCLAIMED_MS = 60_000;
const OVERDUE_MS = 10_000;

const fcntl = bind("int fcntl(int fd, int command, int argument)");
const setsockopt = bind("int setsockopt(int fd, int level, int name, const void *value, unsigned int length)");
const [F_DUPFD_CLOEXEC, SOL_SOCKET, SO_SNDBUF] = [1030, 1, 7];

interface Lane {
  socket: Socket;
  /** Its chunks are lent. */
  bytes: AsyncIterable<Buffer>;
}

const waiting = new Map<string, Lane & { expiry: NodeJS.Timeout }>();
const arrivals = new EventEmitter();

async function admit(accepted: Socket): Promise<void> {
  // Only a socket that is made by hand can read into memory of our own.
  const fd = fcntl((accepted as unknown as { _handle: { fd: number } })._handle.fd, F_DUPFD_CLOEXEC, 0);
  accepted.destroy();
  if (fd < 0) return;
  // As much as the host allows, for fewer and larger reads at the other end.
  setsockopt(fd, SOL_SOCKET, SO_SNDBUF, Int32Array.of(2 ** 20), 4);
  const ring = new Ring();
  const options = { fd, onread: ring.onread };
  const socket = new Socket(options).on("error", () => {});
  const chunks = ring.chunks(socket);
  const { value: first } = await chunks.next();
  if (!first) return;
  async function* bytes() {
    yield first.subarray(TICKET_BYTES);
    yield* chunks;
  }
  const ticket = first.toString("latin1", 0, TICKET_BYTES);
  const expiry = setTimeout(() => waiting.delete(ticket) && socket.destroy(), UNCLAIMED_MS).unref();
  waiting.set(ticket, { socket, bytes: bytes(), expiry });
  arrivals.emit(ticket);
}

// The driver passes this socket in after the other. Until the first transfer, connections queue on it.
createServer({ pauseOnConnect: true }, admit).listen({ fd: Number(process.env.SBX_LISTEN_FD) + 1 });

/** The lane lasts no longer than the service's call. */
export async function claimLane(ticket: string, signal: AbortSignal): Promise<Lane> {
  // The caller's lane may have gone to an earlier boxd, and ended with it.
  const overdue = setTimeout(() => arrivals.emit(ticket), OVERDUE_MS);
  if (!waiting.has(ticket)) await once(arrivals, ticket, { signal });
  clearTimeout(overdue);
  const lane = waiting.get(ticket);
  if (!lane) throw new SandboxError("connection_lost", "The connection for the files was lost.", "Call again.");
  waiting.delete(ticket);
  clearTimeout(lane.expiry);
  addAbortSignal(signal, lane.socket);
  return lane;
}
