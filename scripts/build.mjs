import { execFile } from "node:child_process";
import { chmodSync, cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "rolldown";
import { isolatedDeclarationSync } from "rolldown/experimental";
import { buildApp } from "../app/build.mjs";
import { sourceStamp } from "./stamp.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const { dependencies, bin } = JSON.parse(readFileSync("package.json", "utf8"));
// What the service needs at its start is bundled, which takes a third off that time. zod is installed only for the SDK's types.
// So is the S3 client, whose later releases leave Node 20.
const external = Object.keys(dependencies).filter((name) => name !== "zod");
const isDependency = (id) => external.some((name) => id === name || id.startsWith(`${name}/`));

const program = (name, input = {}, output = {}) =>
  build({
    input: { main: `${name}/main.ts` },
    platform: "node",
    // The UMD builds of some libraries hide their imports from a bundler.
    resolve: { mainFields: ["module", "main"] },
    ...input,
    output: { dir: `dist/${name}`, format: "esm", ...output },
  });

/** For other people's pages. */
const script = (name, input, format) =>
  build({ input, transform: { target: "es2020" }, output: { file: `dist/browser/${name}.js`, format, minify: true } });

const threads = ["sqlite-thread", "map-thread"].map((name) => [name, `server/logs/threads/${name}.ts`]);
threads.push(["drawing-thread", "server/designs/drawing-thread.ts"]);

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  buildApp(),
  program("server", { input: { main: "server/main.ts", ...Object.fromEntries(threads) }, external: isDependency }),
  script("log-sdk", "app/log-sdk/index.ts", "esm"),
  script("preview-logs", "app/in-preview/logs.ts", "iife"),
  script("preview-scene", "app/in-preview/scene.ts", "iife"),
  script("overlay", "app/overlay/main.ts", "iife"),
  script("overlay-snapshot", "app/overlay/snapshot.ts", "esm"),
  // These start often, so they carry their libraries and never search node_modules.
  program("adapter", {}, { minify: true }),
  program("cli", {}, { minify: true }),
  program("sdk", { input: { index: "sdk/index.ts" } }),
  promisify(execFile)(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "sdk"]),
  // CommonJS spares every box the start of Node's ES module loader.
  program("boxd", { external: /\.node$/ }, { format: "cjs", entryFileNames: "main.cjs", chunkFileNames: "[name].cjs" }),
  program("boxd", { input: "boxd/builds/thread.ts" }, { format: "cjs", entryFileNames: "build-thread.cjs" }),
  program("boxd", { input: "boxd/files/writer-thread.ts" }, { format: "cjs", entryFileNames: "writer-thread.cjs" }),
  program("boxd", { input: "boxd/builds/copy.ts" }, { format: "cjs", entryFileNames: "build-copy.cjs" }),
  program(
    "boxd",
    { input: "boxd/agents/driver/main.ts" },
    { format: "cjs", entryFileNames: "agent.cjs", minify: true },
  ),
  program("boxd", { input: "boxd/gate/main.ts", external: /\.node$/ }, { format: "cjs", entryFileNames: "gate.cjs" }),
  program("boxd", { input: "boxd/devices/window/main.ts" }, { format: "cjs", entryFileNames: "device.cjs" }),
  // The desktop carries playwright-core.
  program(
    "boxd",
    { input: "boxd/screen/browser/main.ts", external: "playwright-core" },
    { format: "cjs", entryFileNames: "browser.cjs" },
  ),
]);
for (const name of ["bin", "desktop"]) cpSync(`boxd/screen/${name}`, `dist/boxd/${name}`, { recursive: true });
cpSync("boxd/devices/bin", "dist/boxd/bin", { recursive: true });
cpSync("boxd/devices/files", "dist/boxd/devices", { recursive: true });
cpSync("boxd/engine/bin", "dist/boxd/bin", { recursive: true });
cpSync("boxd/engine/scripts", "dist/boxd/engine", { recursive: true });
const sdkTypes = isolatedDeclarationSync("index.ts", readFileSync("app/log-sdk/index.ts", "utf8"));
writeFileSync("dist/browser/log-sdk.d.ts", sdkTypes.code);
for (const path of Object.values(bin)) chmodSync(path, 0o755);
writeFileSync("dist/stamp", sourceStamp());
