// vsock sockets lead past any packet filter, to the node and its hypervisor. A runtime's default seccomp profile allows
// them if it is old, and to 32-bit programs, and a pod cannot bring a profile. So the box's first program adds a filter.
import { execFileSync } from "node:child_process";
import { copyFileSync, lstatSync, renameSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { basename } from "node:path";
import { FILTER, FROM_GATE, LOADER, SETPRIV, VOLUME } from "../protocol/pod.ts";

/** No option keeps the loader from reading this. */
const PRELOADS = "/etc/ld.so.preload";
const [ARCH, SOCKET] = process.arch === "x64" ? [0xc000_003e, 41] : [0xc000_00b7, 198];
const [IO_URING_SETUP, FIRST_X32_CALL, AF_PACKET] = [425, 0x4000_0000, 17];

const [LOAD, IF_EQUAL, IF_ABOVE, RETURN] = [0x20, 0x15, 0x25, 0x06];
const [CALL_AT, ARCH_AT, FIRST_ARGUMENT_AT] = [0, 4, 16];
const [ALLOW, KILL, ERRNO] = [0x7fff_0000, 0x8000_0000, 0x5_0000];

/** Classic BPF. A test is followed by how many lines to skip if it holds, and if it does not. */
const program: [code: number, value: number, ifSo?: number, ifNot?: number][] = [
  [LOAD, ARCH_AT],
  [IF_EQUAL, ARCH, 1, 0],
  [RETURN, KILL],
  [LOAD, CALL_AT],
  [IF_ABOVE, FIRST_X32_CALL - 1, 1, 0],
  // A ring opens sockets where no filter looks.
  [IF_EQUAL, IO_URING_SETUP, 0, 1],
  [RETURN, ERRNO | constants.errno.ENOSYS],
  [IF_EQUAL, SOCKET, 0, 3],
  [LOAD, FIRST_ARGUMENT_AT],
  [IF_ABOVE, AF_PACKET, 0, 1],
  [RETURN, ERRNO | constants.errno.EPERM],
  [RETURN, ALLOW],
];

/**
 * The box may have replaced any program or library on its disk, so all that runs before the filter comes from here. Gives
 * the shell lines that undo the precautions, once the filter is on.
 */
export function offerFilter(): string {
  const words = program.flatMap(([code, value, ifSo = 0, ifNot = 0]) => [code | (ifSo << 16) | (ifNot << 24), value]);
  writeFileSync(FILTER, Uint32Array.from(words));
  copyFileSync("/usr/bin/setpriv", SETPRIV);
  for (const path of String(execFileSync("/usr/bin/ldd", ["/usr/bin/setpriv"])).match(/\/\S+/g) ?? [])
    copyFileSync(path, path.includes("/ld-") ? LOADER : `${FROM_GATE}/${basename(path)}`);
  const preloads = `${VOLUME}/root${PRELOADS}`;
  if (lstatSync(preloads, { throwIfNoEntry: false })) renameSync(preloads, `${preloads}.aside`);
  return `unset LC_ALL; [ ! -e ${PRELOADS}.aside ] || mv ${PRELOADS}.aside ${PRELOADS}`;
}
