// Debian's OpenSSH, started for each connection on a pair of sockets, so that it listens on no port.
import { closeSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { SandboxError } from "../../tools/errors.ts";
import { bind } from "../processes/libc.ts";
import { run } from "../processes/run.ts";
import { spawn } from "../processes/spawn.ts";
import { socketPair } from "../screen/programs.ts";
import { nextSessionTag } from "./pty.ts";

const fcntl = bind("int fcntl(int fd, int command, int argument)");
const F_SETFD = 2;

const DIR = "/var/lib/sbx/ssh";
const SSHD = "/usr/sbin/sshd";
const SFTP = "/usr/lib/openssh/sftp-server";

const INSTALL = `
if [ ! -x ${SSHD} ]; then
  apt="timeout 300 apt-get -qq -o DPkg::Lock::Timeout=120"
  $apt update --error-on=any
  $apt install -y --no-install-recommends openssh-server
fi
[ -s ${DIR}/host_key ] || ssh-keygen -q -t ed25519 -N '' -f ${DIR}/host_key`;

/** sshd clears the environment, so a session takes it from the shell that started sshd. No secret touches the disk. */
const SESSION = `
while IFS= read -r -d '' pair; do export -- "$pair"; done < "/proc/$1/environ"
cd /work 2>/dev/null
command=$SSH_ORIGINAL_COMMAND
unset SSH_ORIGINAL_COMMAND
case $command in
  '') exec bash -l ;;
  ${SFTP} | '${SFTP} ') exec ${SFTP} ;;
  *) exec bash -lc -- "$command" ;;
esac`;

const CONFIG = `
HostKey ${DIR}/host_key
AuthenticationMethods publickey
AuthorizedKeysFile none
AuthorizedKeysCommandUser root
AllowUsers root
UsePAM no
PrintMotd no
PrintLastLog no
MaxSessions 100
AcceptEnv LANG LC_* COLORTERM
StreamLocalBindUnlink yes
Subsystem sftp ${SFTP}`;

/** The last word keeps this shell, and so its environment, alive beside sshd. */
const LAUNCH = `${SSHD} -i -f ${DIR}/config -o "AuthorizedKeysCommand /usr/bin/echo $2" \
  -o "ForceCommand exec bash ${DIR}/session $$" <&$1 >&$1; :`;

let installing: Promise<void> | undefined;

async function install(env: Record<string, string>): Promise<void> {
  mkdirSync(DIR, { recursive: true, mode: 0o700 });
  const { exitCode, stderr } = await run(["bash", "-ec", INSTALL], { env });
  if (exitCode !== 0) {
    const hint = "The box must reach its Debian mirror once. Check egress.allow, or install openssh-server in it.";
    throw new SandboxError("conflict", `OpenSSH could not be installed: ${stderr.trim().slice(-600)}`, hint);
  }
  writeFileSync(`${DIR}/session`, SESSION);
  writeFileSync(`${DIR}/config`, CONFIG);
}

export async function startSshServer(publicKey: string, env: Record<string, string>): Promise<Socket> {
  if (!existsSync(SSHD) || !existsSync(`${DIR}/config`)) {
    installing ??= install(env).finally(() => (installing = undefined));
  }
  await installing;
  mkdirSync("/run/sshd", { recursive: true });
  const [ours, theirs] = socketPair();
  const socket = new Socket({ fd: ours, allowHalfOpen: true });
  try {
    // Only this child inherits it, since nothing else is spawned before it is closed.
    fcntl(theirs, F_SETFD, 0);
    const child = spawn(["bash", "-c", LAUNCH, "ssh", String(theirs), publicKey], { env, tag: nextSessionTag() });
    for (const fd of [child.stdout, child.stderr]) closeSync(fd);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    closeSync(theirs);
  }
}
