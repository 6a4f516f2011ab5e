import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { Script } from "node:vm";
import { shortHash, unlessGone } from "./files.ts";
import { koffiAddon } from "./koffi.ts";
import type { Machine } from "./machine.ts";

const asFunction = "(function (exports, require, module, __filename, __dirname) {";

/** Runs main.cjs from the host's bytecode, which another Node ignores. boxd's chunks find it under its own name. */
const loader = `const filename = __dirname + "/main.cjs", { readFileSync } = require("fs"), { Script } = require("vm");
const source = "${asFunction}" + readFileSync(filename, "utf8") + "\\n})";
const script = new Script(source, { filename, cachedData: readFileSync(__dirname + "/main.bytecode") });
require.cache[filename] = module;
script.runInThisContext()(exports, require, module, filename, __dirname);`;

/** A copy of boxd named by its content, so that a rebuild or an upgrade never changes a running box. */
export function copyBoxd(boxdDir: string, copiesDir: string): string {
  const names = readdirSync(boxdDir, { recursive: true, encoding: "utf8" }).sort();
  const files = new Map(
    names
      .filter((name) => statSync(join(boxdDir, name)).isFile())
      .map((name) => [name, readFileSync(join(boxdDir, name))]),
  );
  files.set("koffi.node", readFileSync(koffiAddon())).set("load.cjs", Buffer.from(loader));
  const copy = join(copiesDir, shortHash(process.version, ...[...files].flat()));
  if (existsSync(copy)) return copy;
  files.set("main.bytecode", new Script(`${asFunction}${files.get("main.cjs")}\n})`).createCachedData());
  const part = `${copy}.part`;
  rmSync(part, { recursive: true, force: true });
  for (const [name, content] of files) {
    const path = join(part, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { flush: true });
    // The box's root is a stranger to these files, whatever the umask.
    for (const opened of [path, dirname(path)]) chmodSync(opened, 0o755);
  }
  renameSync(part, copy);
  return copy;
}

/** Keeps `current`, and those that machines were booted with and may be running on. */
export function removeOtherCopies(current: string, machines: Machine[]): void {
  const links = machines.filter((machine) => machine.launch()).map((machine) => machine.path("boxd"));
  const inUse = new Set(
    [current, ...links.map((link) => unlessGone(() => readlinkSync(link)) ?? "")].map((path) => basename(path)),
  );
  for (const name of readdirSync(dirname(current)))
    if (!inUse.has(name)) rmSync(join(dirname(current), name), { recursive: true });
}
