import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { chosenService } from "../sdk/endpoint.ts";
import { boxRoute } from "../sdk/http.ts";
import { defaultHome } from "../sdk/local-home.ts";
import { SocketStream } from "../sdk/socket-stream.ts";
import { lastingNodePath, replaceFile } from "../sdk/users-files.ts";
import { messageOf, SandboxError } from "../tools/errors.ts";
import { reportFailure, tell } from "./failure.ts";
import { transport } from "./service.ts";
import { hostBlock, withInclude, withoutInclude } from "./ssh-settings.ts";

/** By its length too, so that the user's own hosts are left alone. */
const BOX_IDS = `sbx-${"?".repeat(12)}`;
const SLOW_MS = 2000;

const ownFile = (name: string) => join(defaultHome(), "ssh", name);

function makeKey(path: string): void {
  if (existsSync(path) && existsSync(`${path}.pub`)) return;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    // It would ask before overwriting, and an answer on its input fails with EPIPE if it has ended by then.
    rmSync(path, { force: true });
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "parallelsandbox", "-f", path]);
  } catch (error) {
    throw new SandboxError("setup_needed", `ssh-keygen failed: ${messageOf(error)}`, "Install OpenSSH's client.");
  }
}

/** Byte for byte, whatever the file's encoding. */
function edit(path: string, change: (text: string) => string): void {
  try {
    const before = existsSync(path) ? readFileSync(path, "latin1") : "";
    const after = change(before);
    if (after !== before) replaceFile(path, Buffer.from(after, "latin1"));
  } catch (error) {
    if (error instanceof SandboxError) throw error;
    throw new SandboxError(
      "conflict",
      `${path} cannot be changed: ${messageOf(error)}`,
      "Add what --print shows yourself.",
    );
  }
}

function configure({ print, remove }: { print?: true; remove?: true }): void {
  const usersFile = join(homedir(), ".ssh", "config");
  if (remove) {
    edit(usersFile, withoutInclude);
    console.log(`${usersFile} no longer includes the boxes.`);
    return;
  }
  makeKey(ownFile("key"));
  const { url, key } = chosenService();
  // An editor starts ssh without this shell's variables or PATH.
  const program = [lastingNodePath(), realpathSync(process.argv[1] ?? "")];
  const proxy = [...program, "ssh-proxy", "--home", defaultHome(), ...(url ? ["--url", url] : [])];
  const block = hostBlock(BOX_IDS, proxy, ownFile("key"));
  if (key) tell("Where PARALLELSANDBOX_API_KEY is not set, as in an editor, ssh needs `parallelsandbox login` first.");
  if (print) return void process.stdout.write(block);
  writeFileSync(ownFile("config"), block, { mode: 0o600 });
  edit(usersFile, (text) => withInclude(text, ownFile("config")));
  console.log(
    `${usersFile} now includes ${ownFile("config")}.\nA box's id is its host name: ssh ID, scp FILE ID:, sftp ID`,
  );
}

export const sshConfigCommand = () =>
  new Command("ssh-config")
    .description("let ssh, scp and an editor's remote mode reach each box by its id")
    .option("--print", "print the settings, and leave ~/.ssh/config as it is")
    .option("--remove", "take them out of ~/.ssh/config")
    .action(configure);

export const sshProxyCommand = () =>
  new Command("ssh-proxy")
    .description("ssh's ProxyCommand")
    .argument("<id>")
    .requiredOption("--home <dir>")
    .option("--url <url>")
    .action(async (id: string, { home, url }: { home: string; url?: string }) => {
      process.env.PARALLELSANDBOX_HOME = home;
      if (url && !chosenService().url) process.env.PARALLELSANDBOX_API_URL = url;
      const key = readFileSync(ownFile("key.pub"), "utf8").split(" ").slice(0, 2).join(" ");
      const slow = setTimeout(tell, SLOW_MS, "Connecting. The first time, the box installs OpenSSH.");
      const connection = new SocketStream(await transport.socket(boxRoute(id, "ssh", { key })));
      clearTimeout(slow);
      connection.on("error", () => {
        reportFailure(new SandboxError("connection_lost", `The connection to ${id} was cut.`, "Connect again."));
        process.exit(1);
      });
      connection.once("end", () => process.stdout.write("", () => process.exit()));
      process.stdout.on("error", () => process.exit());
      process.stdin.pipe(connection).pipe(process.stdout);
    });
