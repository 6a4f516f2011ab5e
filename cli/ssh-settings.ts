// The text of ssh's settings: a file of our own, and one line in the user's that includes it.
import { shellWord } from "../tools/shell-word.ts";
import { mistake } from "./failure.ts";

const MARK = "# ParallelSandbox";
const OURS = new RegExp(`^${MARK}\\r?\\nInclude .*(\\r?\\n){0,2}`, "m");

/** ssh has no way to write these inside a path that it expands. */
function checked(text: string): string {
  if (!/[\p{Cc}"]|\$\{/u.test(text)) return text;
  throw mistake(`ssh cannot be given the path ${text}`, "Set PARALLELSANDBOX_HOME to a plainer one.");
}

const quoted = (path: string) => `"${checked(path).replaceAll("\\", "/")}"`;
const withoutTokens = (text: string) => text.replaceAll("%", "%%");
const commandWord = (word: string) => (process.platform === "win32" ? `"${checked(word)}"` : shellWord(checked(word)));

export const hostBlock = (pattern: string, proxy: string[], keyPath: string): string => `Host ${pattern}
  User root
  ProxyCommand ${withoutTokens(proxy.map(commandWord).join(" "))} %n
  IdentityFile ${withoutTokens(quoted(keyPath))}
  IdentitiesOnly yes
  # The service vouches for the box, whose own key is new and says nothing.
  StrictHostKeyChecking no
  UserKnownHostsFile /dev/null
  LogLevel ERROR
  # What runs in a box is not to be trusted with your keys or your screen.
  ForwardAgent no
  ForwardX11 no
`;

export const withoutInclude = (config: string): string => config.replace(OURS, "");

/** From OpenSSH 9.9 on, a `%` in an Include begins a token, and before that `%%` is not one. A wildcard suits both. */
const included = (path: string) => Buffer.from(quoted(path).replaceAll("%", "?")).toString("latin1");

/** `config` is bytes, as latin1. At the top, since below a `Host` line it would count for that host alone. ssh itself cannot read a BOM. */
export const withInclude = (config: string, path: string): string =>
  `${MARK}\nInclude ${included(path)}\n\n${withoutInclude(config.replace(/^\xEF\xBB\xBF/, ""))}`;
