// vsock sockets lead past a box's network to the hypervisor. Docker's default profile allows them before 23, and later
// to 32-bit programs. A profile cannot be added to, so this one refuses all that a box's capabilities leave open.

/** As Linux numbers them, wherever the service runs. */
const [EPERM, ENOSYS, AF_PACKET, CLONE_NEWUSER] = [1, 38, 17, 0x1000_0000];

const withheld = `add_key bpf clone3 fanotify_init get_mempolicy io_uring_enter io_uring_register io_uring_setup kcmp
  keyctl mbind migrate_pages move_pages name_to_handle_at perf_event_open personality pidfd_getfd quotactl quotactl_fd
  request_key set_mempolicy setns sysfs syslog uselib userfaultfd ustat`.split(/\s+/);

const refused = (names: string[], errnoRet: number, ...args: object[]) => ({
  names,
  action: "SCMP_ACT_ERRNO",
  errnoRet,
  args,
});

/** It names no architecture, so only the native one may call. */
const profile = {
  defaultAction: "SCMP_ACT_ALLOW",
  syscalls: [
    refused(withheld, ENOSYS),
    refused(["socket"], EPERM, { index: 0, value: AF_PACKET, op: "SCMP_CMP_GT" }),
    refused(["clone", "unshare"], EPERM, {
      index: 0,
      value: CLONE_NEWUSER,
      valueTwo: CLONE_NEWUSER,
      op: "SCMP_CMP_MASKED_EQ",
    }),
  ],
};

/** A box's `SecurityOpt`, from the engine's own. Nothing where its operator has given it a profile. */
export function securityOptions(ofEngine: string[]): string[] | undefined {
  const isChosen = ofEngine.some((option) => /^name=seccomp,profile=(?!(default|builtin|unconfined)$)/.test(option));
  return isChosen ? undefined : [`seccomp=${JSON.stringify(profile)}`];
}
