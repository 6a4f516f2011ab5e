import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { Client } from "../sdk/client.ts";
import { type Choice, chosenService, locate, usersService } from "../sdk/endpoint.ts";
import { forgetLogin, savedLogin, saveLogin } from "../sdk/saved-login.ts";
import { SignInPending, signOut } from "../sdk/saved-signin.ts";
import { SandboxError } from "../tools/errors.ts";
import { serviceOrigin } from "./connector.ts";
import { mistake, tell } from "./failure.ts";
import { readText } from "./flags.ts";
import { withProgress } from "./progress.ts";
import { harmless } from "./readable.ts";
import { headers } from "./service.ts";

/** The device flow has no way to wait but to ask. */
const ASK_EVERY_MS = 1000;

async function signIn(choice: Choice, say: (text: string) => void) {
  for (let isAsked = false; ; await sleep(ASK_EVERY_MS)) {
    try {
      return await new Client((refusedKey) => locate(choice, !isAsked, refusedKey), headers).call("whoami", {});
    } catch (error) {
      if (error instanceof SignInPending) {
        if (!isAsked) say(`Open ${error.pending.url}\nCheck that it shows ${error.pending.code}, and allow it.`);
        isAsked = true;
      } else if (isAsked && (error as SandboxError).code === "unauthorized") {
        throw new SandboxError("unauthorized", "The sign-in was refused, or its link expired.", "Log in again.");
      } else throw error;
    }
  }
}

async function readKey(path: string): Promise<string> {
  const key = (await readText(path)).trim();
  if (/^[!-~]{1,4096}$/.test(key)) return key;
  throw mistake(`--key-file: ${path} does not hold a key.`, "It must hold the key alone, on one line.");
}

export const loginCommand = () =>
  new Command("login")
    .description("sign in to a service, and use it from now on")
    .argument("[url]", "its address", (text) => serviceOrigin(text.includes("://") ? text : `https://${text}`))
    .option("--key-file <path>", "use an API key in place of a browser; - is standard input")
    .action(async (given: string | undefined, { keyFile }: { keyFile?: string }) => {
      const url = given ?? usersService().url;
      if (!url) throw mistake("Give the service's address.", "The service on this machine needs no login.");
      const login = { url, key: keyFile && (await readKey(keyFile)) };
      const me = await withProgress("signing in", ({ say }) => signIn(login, say));
      saveLogin(login);
      console.log(harmless(`Signed in to ${url} as ${me.member.name} (${me.role}).`));
      const chosen = chosenService();
      if (chosen.key || (chosen.url ?? url) !== url) tell("The PARALLELSANDBOX_ variables of this shell come first.");
    });

export const logoutCommand = () =>
  new Command("logout").description("forget the login, and use this machine's service again").action(async () => {
    const url = chosenService().url ?? savedLogin()?.url;
    if (url === savedLogin()?.url) forgetLogin();
    if (url) await signOut(url);
    console.log(url ? `Signed out of ${url} on this machine.` : "Nobody was logged in.");
  });
