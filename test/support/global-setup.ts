// Runs once before all tests. On a fresh machine, no test's time then goes on waiting for apt or for a build.
import { Desktop } from "../../server/drivers/local/desktop.ts";
import { baseLayer } from "../../server/drivers/local/layer.ts";
import { needPrograms } from "./programs.ts";

/** All that tests run on the host, beyond what every Debian has and what the service's own set-up gets. */
const packageOf = {
  chromium: "chromium",
  "chromium-headless-shell": "chromium-headless-shell",
  curl: "curl",
  fish: "fish",
  git: "git",
  newuidmap: "uidmap",
  openssl: "openssl",
  pg_createcluster: "postgresql",
  script: "bsdutils",
  ssh: "openssh-client",
  zsh: "zsh",
};

export async function setup(): Promise<void> {
  const { signal } = new AbortController();
  // First, since a package may add to the authorities that the host trusts, which go into the image.
  await needPrograms(packageOf);
  await Promise.all([baseLayer(console.log, signal), new Desktop(signal).build()]);
}
