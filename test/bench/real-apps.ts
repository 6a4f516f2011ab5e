// Two Vite apps that publish their sources on npm. Each runs with its own settings and all its dependencies.
import { join } from "node:path";
import { exclusively, testCache } from "../support/programs.ts";

export interface RealApp {
  name: string;
  spec: string;
  page: string;
  /** A module of that page. */
  module: string;
  /** What the page shows once its scripts have done their work. */
  selector: string;
}

export const APPS: RealApp[] = [
  {
    name: "Gentelella",
    spec: "gentelella@4.2.0",
    page: "/production/index.html",
    module: "src/main-v4.js",
    selector: "canvas",
  },
  {
    name: "SVG-Edit",
    spec: "svgedit@7.4.2",
    page: "/src/editor/index.html",
    module: "src/editor/Editor.js",
    selector: "#svgcontent",
  },
];

const FETCH = `[ -e "$1/project.tar" ] && exit; rm -rf "$1"; mkdir -p "$1/repo"; cd "$1"
  tar xf "$(npm pack -s "$2")" -C repo --strip-components 1; cd repo
  npm install --package-lock-only --ignore-scripts --no-audit
  npm ci --cache ../npm-cache --ignore-scripts --no-audit; rm -rf dist node_modules packages/*/node_modules
  cd ..; tar cf part.tar npm-cache/_cacache; mv part.tar project.tar`;

/** A folder with its sources and a lockfile in `repo`, and all that npm downloads for it in `npm-cache` and `project.tar`. */
export async function fetchApp({ name, spec }: RealApp): Promise<string> {
  const dir = join(testCache, `app-${spec}`);
  await exclusively(name, FETCH, dir, spec);
  return dir;
}
