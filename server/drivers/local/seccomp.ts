import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { boxCapabilities } from "../container/boot.ts";

interface Condition {
  arches?: string[];
  caps?: string[];
}

interface Rule {
  names: string[];
  action: string;
  errnoRet?: number;
  args?: { index: number; value: number; valueTwo?: number; op: string }[] | null;
  includes?: Condition;
  excludes?: Condition;
}

/** Raw sockets reach no further than the box's own loopback. */
export const capabilities = [...boxCapabilities, "NET_RAW"].map((name) => `CAP_${name}`);

/** A container's runtime asks for each by name, so an engine needs all. They count only in the box's user namespace. */
export const engineCapabilities = [
  ...["AUDIT_CONTROL", "AUDIT_READ", "BLOCK_SUSPEND", "BPF", "CHECKPOINT_RESTORE", "DAC_READ_SEARCH", "IPC_LOCK"],
  ...["IPC_OWNER", "LEASE", "LINUX_IMMUTABLE", "MAC_ADMIN", "MAC_OVERRIDE", "MKNOD", "NET_ADMIN", "NET_BROADCAST"],
  ...["PERFMON", "SYSLOG", "SYS_ADMIN", "SYS_BOOT", "SYS_MODULE", "SYS_NICE", "SYS_PACCT", "SYS_PTRACE", "SYS_RAWIO"],
  ...["SYS_RESOURCE", "SYS_TIME", "SYS_TTY_CONFIG", "WAKE_ALARM"],
]
  .map((name) => `CAP_${name}`)
  .concat(capabilities);

const { EAFNOSUPPORT, ENOSYS, EOPNOTSUPP, EPERM } = constants.errno;
const ALLOW = "SCMP_ACT_ALLOW";
const ERRNO = "SCMP_ACT_ERRNO";
const refused = { action: ERRNO, errnoRet: EPERM };
const CLONE_NEWUSER = 0x1000_0000;
const FALLOC_FL_PUNCH_HOLE = 2;
/** The ioctl numbers that reserve space as fallocate does: type `X`, with a 48-byte argument. */
const RESERVING_IOCTLS = 0x30_5800;

/** Unix, IPv4, IPv6, netlink and packet sockets, which all end at the box's network namespace. */
const SOCKET_FAMILIES = [1, 2, 10, 16, 17];

const when = (index: number, mask: number, bits: number) => [
  { index, value: mask, valueTwo: bits, op: "SCMP_CMP_MASKED_EQ" },
];

const ownRules: Rule[] = [
  // A new user namespace would give back every capability, and with them most of the kernel's surface.
  { names: ["clone", "unshare"], action: ALLOW, args: when(0, CLONE_NEWUSER, 0) },
  { names: ["clone", "unshare"], ...refused, args: when(0, CLONE_NEWUSER, CLONE_NEWUSER) },
  // Reserving takes a whole disk in an instant. Programs fall back on writing, which the watchdog can follow.
  { names: ["fallocate"], action: ALLOW, args: when(1, FALLOC_FL_PUNCH_HOLE, FALLOC_FL_PUNCH_HOLE) },
  { names: ["fallocate"], action: ERRNO, errnoRet: EOPNOTSUPP, args: when(1, FALLOC_FL_PUNCH_HOLE, 0) },
  // Some families know no namespaces: vsock would lead past the service, to the host and its hypervisor.
  ...Array.from({ length: Math.max(...SOCKET_FAMILIES) + 2 }, (_, family) => ({
    names: ["socket"],
    ...(SOCKET_FAMILIES.includes(family) ? { action: ALLOW } : { action: ERRNO, errnoRet: EAFNOSUPPORT }),
    args: [{ index: 0, value: family, op: family > Math.max(...SOCKET_FAMILIES) ? "SCMP_CMP_GE" : "SCMP_CMP_EQ" }],
  })),
  // A filter cannot say "all but", so an ioctl passes when any one bit differs.
  ...Array.from({ length: 16 }, (_, bit) => 0x100 << bit).map((mask) => ({
    names: ["ioctl"],
    action: ALLOW,
    args: when(1, mask, ~RESERVING_IOCTLS & mask),
  })),
];

/** All that an engine may call beyond any other box. */
const forContainers = ["mount", "umount2", "pivot_root", "setns", "sethostname", "setdomainname"];

/** Answered as unknown. clone3 hides its flags from a filter, and io_uring bypasses one. Keyrings are the host's. */
const withheld =
  /^(clone3|io_uring_.*|keyctl|add_key|request_key|fs(open|config|mount|pick)|open_tree.*|move_mount|mount_setattr|umount)$/;

/** The container tools' profile, narrowed, as the OCI runtime wants it. Only the native architecture may call. */
export function seccompFilter(profilePath: string, hasEngine = false) {
  const profile: { syscalls: Rule[] } = JSON.parse(readFileSync(profilePath, "utf8"));
  const facts = [process.arch === "x64" ? "amd64" : process.arch, ...capabilities];
  const holds = (list: string[]) => list.some((fact) => facts.includes(fact));
  const lists = (condition?: Condition) => [condition?.arches ?? [], condition?.caps ?? []].filter((list) => list[0]);
  const rules = [...ownRules, { names: forContainers, ...(hasEngine ? { action: ALLOW } : refused) }];
  const ownNames = new Set(rules.flatMap((rule) => rule.names));
  const kept = profile.syscalls
    .filter((rule) => lists(rule.includes).every(holds) && !lists(rule.excludes).some(holds))
    .map(({ names, action, errnoRet, args }) => ({
      names: names.filter((name) => !ownNames.has(name) && !withheld.test(name)),
      action,
      errnoRet,
      args,
    }))
    .filter((rule) => rule.names.length > 0);
  return { defaultAction: ERRNO, defaultErrnoRet: ENOSYS, syscalls: [...kept, ...rules] };
}
