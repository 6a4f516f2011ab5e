import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { VITE } from "../previews/support.ts";
import { exclusively, needNpmPackages } from "../support/programs.ts";
import type { Bench } from "./harness.ts";

/** The tools and libraries of an ordinary web project. */
const PACKAGES = [
  "typescript@5.6.3",
  "eslint@8.57.1",
  "jest@29.7.0",
  "webpack@5.95.0",
  "core-js@3.38.1",
  "date-fns@3.6.0",
  "rxjs@7.8.1",
  "lodash@4.17.21",
  VITE,
];
export const INSTALL = "npm ci --offline --no-audit --no-fund";

/** Its folder. `project.tar` there has all that npm downloads for it, so that it installs without the network. */
export async function webProject(): Promise<string> {
  const dir = await needNpmPackages(...PACKAGES);
  const script = `cd "$1"; [ -e project.tar ] && exit; npm ci --cache npm-cache --ignore-scripts --no-audit
    tar cf part.tar package.json package-lock.json npm-cache/_cacache; mv part.tar project.tar`;
  await exclusively("bench-builds", script, dir);
  return dir;
}

/** A box that has the project in `app`, and can install it. */
export async function boxWithProject({ service }: Bench, project: string) {
  const box = await service.box();
  const headers = { authorization: `Bearer ${service.key}` };
  const body = createReadStream(join(project, "project.tar"));
  const request = { method: "POST", headers, body, duplex: "half" } as const;
  const response = await fetch(`${service.url}/v1/boxes/${box.id}/sync?dest=app`, request);
  if (!response.ok) throw new Error(await response.text());
  await box.sh("mv app/npm-cache ~/.npm");
  return box;
}

export async function install({ agent }: Bench, id: string, isHit: boolean): Promise<void> {
  const step = { id, dir: "app", cmd: INSTALL, out: ["node_modules"], execId: randomUUID() };
  let result = await agent.call("sandbox_build", step);
  while (result.stillRunning) result = await agent.call("sandbox_build", step);
  if (!result.cached || result.reused !== isHit) throw new Error(JSON.stringify(result));
}
