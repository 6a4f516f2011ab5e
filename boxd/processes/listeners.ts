// The TCP ports that the box listens on. To print /proc/net/tcp the kernel walks the whole machine's table of
// connections, which takes some 10 ms. A sock_diag(7) query for listeners alone skips that table.
import { closeSync, readSync, writeSync } from "node:fs";
import { bind } from "./libc.ts";
import { readKernelFile } from "./table.ts";

const [AF_INET, AF_INET6, AF_NETLINK, DGRAM_CLOEXEC, NETLINK_SOCK_DIAG] = [2, 10, 16, 0x8_0002, 4];
const [SOCK_DIAG_BY_FAMILY, REQUEST_DUMP, NLMSG_DONE, IPPROTO_TCP, TCP_LISTEN] = [20, 0x301, 3, 6, 10];
const [HEADER_BYTES, REQUEST_BYTES] = [16, 72];

const socket = bind("int socket(int domain, int type, int protocol)");

/** Throws where the kernel does not answer, as under gVisor. */
function* queried(fd: number): Generator<number> {
  const reply = Buffer.allocUnsafe(32_768);
  for (const family of [AF_INET, AF_INET6]) {
    // A nlmsghdr and the start of an inet_diag_req_v2, in little-endian words.
    const request = new Uint32Array(REQUEST_BYTES / 4);
    request.set([REQUEST_BYTES, SOCK_DIAG_BY_FAMILY | (REQUEST_DUMP << 16)]);
    request.set([family | (IPPROTO_TCP << 8), 1 << TCP_LISTEN], HEADER_BYTES / 4);
    writeSync(fd, request);
    for (let [at, end] = [0, 0]; ; at += reply.readUInt32LE(at)) {
      if (at >= end) [at, end] = [0, readSync(fd, reply)];
      const type = reply.readUInt16LE(at + 4);
      if (type === SOCK_DIAG_BY_FAMILY) yield reply.readUInt16BE(at + HEADER_BYTES + 4);
      else if (type === NLMSG_DONE && reply.readInt32LE(at + HEADER_BYTES) >= 0) break;
      else throw new Error("The query was refused.");
    }
  }
}

export function everyListener(): number[] {
  const fd = socket(AF_NETLINK, DGRAM_CLOEXEC, NETLINK_SOCK_DIAG);
  try {
    return [...queried(fd)];
  } catch {
    const table = readKernelFile("/proc/net/tcp") + readKernelFile("/proc/net/tcp6");
    return [...table.matchAll(/:([0-9A-F]{4}) 0+:0000 0A /g)].map((row) => Number.parseInt(row[1] ?? "", 16));
  } finally {
    if (fd >= 0) closeSync(fd);
  }
}
