import type { Browser, Frame, Page } from "playwright-core";
import { needProgram } from "./programs.ts";

/** The shell costs half as much to run, and shows no notifications. */
export type BrowserProgram = "chromium-headless-shell" | "chromium";

/** A real Chromium that talks to nothing but the pages that it is sent to. */
export async function launchBrowser(
  args: string[] = [],
  program: BrowserProgram = "chromium-headless-shell",
): Promise<Browser> {
  // Many files import this one and launch nothing.
  const [{ chromium }, executablePath] = await Promise.all([import("playwright-core"), needProgram(program)]);
  const offline = "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.*";
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", offline, ...args] });
}

export const press = (place: Frame | Page, name: string) => place.getByRole("button", { name, exact: true }).click();
export const sees = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
