// The sign-in that all adapters and commands of one user share, in a file for each service.
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SandboxError } from "../tools/errors.ts";
import { openInBrowser } from "./browser.ts";
import { defaultHome } from "./local-home.ts";
import type { PendingSignIn, SignInState } from "./oauth.ts";
import type { Endpoint } from "./transport.ts";
import { inTurn } from "./turn.ts";

export class SignInPending extends SandboxError {
  constructor(readonly pending: PendingSignIn) {
    const hint = `Ask the person to open ${pending.url} on any device, check that it shows ${pending.code}, and allow it. Then try again.`;
    super("unauthorized", "Nobody has signed in here yet.", hint);
  }
}

const fileOf = (url: string) => join(defaultHome(), "credentials", `${encodeURIComponent(url)}.json`);

/** A damaged file counts as signed out, since signing in mends it. */
export function savedSignIn(url: string): SignInState {
  try {
    return { ...JSON.parse(readFileSync(fileOf(url), "utf8")) };
  } catch {
    return {};
  }
}

export function savePrivately(path: string, value: object): void {
  const part = `${path}.${process.pid}`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(part, JSON.stringify(value), { mode: 0o600, flush: true });
  renameSync(part, path);
}

/** At the service too, or adapters that are running and copies of the file would stay signed in. */
export async function signOut(url: string): Promise<void> {
  const { tokens } = savedSignIn(url);
  rmSync(fileOf(url), { force: true });
  if (tokens) await (await import("./oauth.ts")).revoke(url, tokens.refreshToken);
}

interface Options {
  /** Whether to ask the person, if nobody has yet. */
  mayAsk: boolean;
  /** A token that the service has just refused. */
  refusedKey: string | undefined;
}

/** Takes the sign-in as far as it goes without waiting: a refresh, a look at a pending request, or a new request. */
export async function signedInEndpoint(url: string, { mayAsk, refusedKey }: Options): Promise<Endpoint> {
  const isGood = ({ tokens }: SignInState) => tokens && tokens.key !== refusedKey && tokens.expiresAt > Date.now();

  async function step(): Promise<SignInState> {
    const before = savedSignIn(url);
    if (isGood(before)) return before;
    const after = await (await import("./oauth.ts")).advance(url, before, mayAsk);
    if (after === before) return before;
    // A slow step can outlast its turn, and must not undo what another process did meanwhile.
    const latest = savedSignIn(url);
    if (!after.tokens && JSON.stringify(latest) !== JSON.stringify(before)) return latest;
    savePrivately(fileOf(url), after);
    if (after.pending) void openInBrowser(after.pending.url);
    return after;
  }

  let state = savedSignIn(url);
  if (!isGood(state) && (mayAsk || state.tokens || state.pending)) {
    mkdirSync(dirname(fileOf(url)), { recursive: true, mode: 0o700 });
    state = await inTurn(`${fileOf(url)}.turn`, step);
  }
  if (state.tokens) return { url, key: state.tokens.key, expiresAt: state.tokens.expiresAt };
  if (state.pending) throw new SignInPending(state.pending);
  throw new SandboxError("unauthorized", `Nobody is signed in to ${url}.`, "Try again, to get a link to sign in with.");
}
