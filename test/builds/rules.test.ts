import { mkdirSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { membersOf } from "../../boxd/builds/inputs/packages.ts";
import { Survey } from "../../boxd/builds/inputs/survey.ts";
import { receivePack } from "../../boxd/builds/pack/receive.ts";
import { placeOf, unpackBatch } from "../../boxd/builds/pack/unpack.ts";
import { batchesOf } from "../../boxd/builds/pack/write.ts";
import { absolute, checkOut } from "../../boxd/builds/places.ts";
import type { Step } from "../../boxd/protocol/builds.ts";
import { keyOf } from "../../server/builds/key.ts";
import { run, scratchDir } from "../support/service.ts";

const scratch = scratchDir("builds");
afterAll(() => rmSync(scratch, { recursive: true }));
const seeded = { seed: 8, numRuns: 40 };

type Files = Record<string, string | Uint8Array>;
const top = join(scratch, "repo");
const dir = join(top, "app");

function write(files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
}

function lay(files: Files): void {
  rmSync(top, { recursive: true, force: true });
  mkdirSync(dir, { recursive: true });
  write(files);
}

const digestOf = (step: Partial<Step> = {}) =>
  new Survey({ dir, cmd: "make", out: [`${dir}/out`], exclude: [], ...step }, "", join(scratch, "records")).digest;

/** Whether a step on these files depends on the one at `path`. */
function reads(step: Partial<Step>, files: Files, path: string): boolean {
  lay({ [path]: "", ...files });
  const before = digestOf(step);
  write({ [path]: `${files[path] ?? ""}\n` });
  return digestOf(step) !== before;
}

const name = fc.constantFrom("a", "b", ".c", "d e", "[id]", "é", "line\nbreak");
const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => `${names.join("/")}.f`);
const tree = fc.dictionary(path, fc.constantFrom("", "x", "y"), { maxKeys: 4, noNullPrototype: true });

test("two trees have one digest only if they are equal, whatever their times", () => {
  const digestOfTree = (files: Files, inputs?: string[]) => {
    lay({ ...files, "always.f": "" });
    utimesSync(join(dir, "always.f"), 1, Object.keys(files).length);
    return digestOf({ inputs });
  };
  const sorted = (files: Files) => JSON.stringify(Object.entries(files).sort());
  fc.assert(
    fc.property(tree, tree, fc.constantFrom(undefined, ["**/*.f"]), (a, change, inputs) => {
      const b = { ...change, ...a, ...change };
      expect(digestOfTree(a, inputs) === digestOfTree(b, inputs)).toBe(sorted(a) === sorted(b));
    }),
    seeded,
  );
});

test("two builds have one key only if all their parts are equal", () => {
  const word = fc.constantFrom("", "a", "a b", '","');
  const parts = fc.record({ accountId: word, toolchains: word, cmd: word, digest: word, A: word, B: word });
  fc.assert(
    fc.property(
      parts,
      parts,
      fc.constantFrom("accountId", "toolchains", "cmd", "digest", "A", "B"),
      (a, other, field) => {
        const b = { ...a, [field]: other[field] };
        const first = keyOf({ ...a, id: "box1" }, { ...a, env: { A: a.A, B: a.B, SBX_URL_WEB: "web-box1" } }, a.digest);
        const second = keyOf(
          { ...b, id: "box2" },
          { ...b, env: { SBX_URL_WEB: "web-box2", B: b.B, A: b.A } },
          b.digest,
        );
        expect(first === second).toBe(a[field] === b[field]);
      },
    ),
    { ...seeded, numRuns: 300 },
  );
  const keyIn = (id: string) => keyOf({ id, accountId: "a", toolchains: "" }, { cmd: "echo $SBX_BOX_ID", env: {} }, "");
  expect(keyIn("box1")).not.toBe(keyIn("box2"));
});

test("no out, and no path in a pack, leads outside its place", () => {
  const wild = fc.array(fc.constantFrom("..", ".", "", "~", "0", "work", "app", "etc", ".git"), { maxLength: 5 });
  const attempt = (work: () => unknown) => {
    try {
      return String(work());
    } catch {
      return undefined;
    }
  };
  fc.assert(
    fc.property(wild, (names) => {
      const out = attempt(() => checkOut("/work/app", absolute("/work/app", names.join("/"))));
      if (out) expect(out).toMatch(/^(?!\/work\/app$)\/(work|root)(\/(~|0|work|app|etc))+$/);
      const place = attempt(() => placeOf(["/stage"], ["0", ...names].join("/")));
      if (place) expect(`${join(place)}/`).toMatch(/^\/stage\//);
    }),
    { ...seeded, numRuns: 1000 },
  );
});

test("a pack arrives exactly in chunks of any size, and never when it is cut or altered", async () => {
  const unpacker = { ask: async (_job: string, room: ArrayBufferLike, stages: string[]) => unpackBatch(room, stages) };
  const stage = join(scratch, "stage");
  async function receive(pack: Buffer, size: number) {
    rmSync(stage, { recursive: true, force: true });
    async function* chunks() {
      for (let at = 0; at < pack.length; at += at < 40 ? 1 + (size % 20) : size) {
        yield pack.subarray(at, at + (at < 40 ? 1 + (size % 20) : size));
      }
    }
    return receivePack(chunks(), [stage], [unpacker, unpacker]);
  }
  const length = fc.constantFrom(0, 1, 2 ** 20 - 1, 2 ** 20, 2 ** 20 + 1, 2 ** 21);
  await fc.assert(
    fc.asyncProperty(tree, length, fc.integer({ min: 1000, max: 2 ** 21 }), async (files, length, size) => {
      lay({ ...files, large: Buffer.alloc(length, "0123456") });
      const pack = Buffer.concat([...batchesOf({ out: [dir], until: Number.POSITIVE_INFINITY })]);
      expect(await receive(pack, size)).toBe(true);
      await run("diff", ["-r", dir, stage]);
      const at = size % pack.length;
      expect(await receive(pack.subarray(0, at), size)).toBe(false);
      pack.writeUInt8(pack.readUInt8(at) ^ 1, at);
      expect(await receive(pack, size)).toBe(false);
    }),
    { ...seeded, numRuns: 15 },
  );
});

const npm = (manifest: object = {}): Files => ({ "package.json": JSON.stringify(manifest), "package-lock.json": "{}" });
const uv = (more = ""): Files => ({
  "pyproject.toml": `[project]\nname = "a"\n${more}`,
  "uv.lock": 'source = { editable = "." }',
});
const PIP = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt";
const PNPM = { ...npm(), "pnpm-workspace.yaml": "packages:\r\n  # ours\r\n  - 'libs/*'\r\n  - tools/**\r\n" };

test.for(["\n", "\r\n", "\r"])("a workspace's packages are found when its lines end in %j", (end) => {
  lay({ "pnpm-workspace.yaml": ["packages:", "  # ours", "  - libs/*", ""].join(end), "libs/a/package.json": "{}" });
  expect(membersOf(dir)).toEqual([`${dir}/libs/a`]);
});

test.for<[string, Files, string]>([
  ["npm ci", { ...npm(), "package.json": "\ufeff{}\r\n" }, ".npmrc"],
  ["  npm  ci --omit=dev --no-audit\n", npm({ dependencies: { a: "^1", b: "github:x/y" } }), "../.npmrc"],
  ["npm ci --ignore-scripts", npm({ scripts: { prepare: "husky" } }), "package-lock.json"],
  ["npm ci", { ...npm({ workspaces: ["p/*"] }), "p/a/package.json": '{"bin":"cli.js"}' }, "p/a/cli.js"],
  ["npm ci", npm(), "prisma/schema.prisma"],
  ["CI=1 pnpm install --frozen-lockfile", { ...PNPM, "libs/a/package.json": "{}" }, "libs/a/package.json"],
  ["pnpm i", npm({ pnpm: { patchedDependencies: { a: "./fixes/a.patch" } } }), "fixes/a.patch"],
  ["yarn", npm(), ".yarn/releases/yarn.cjs"],
  [
    PIP,
    {
      "requirements.txt": "-r deps/base.txt\r\n",
      "deps/base.txt": "a[x]>=1 ; os_name == 'posix' # why\r\nb==2 \\\n --hash=sha256:0",
    },
    "deps/base.txt",
  ],
  ["uv sync --frozen", uv('[build-system]\nbuild-backend = "hatchling.build"'), "uv.lock"],
  ["poetry install --no-root", { "pyproject.toml": "[tool.poetry]", "poetry.lock": "#" }, "poetry.lock"],
  [
    "bundle install --path vendor/bundle",
    { Gemfile: 'gem "a", require: false', "Gemfile.lock": "GEM\n  remote: https://gems.example/" },
    ".bundle/config",
  ],
  ["cargo fetch --locked", { "Cargo.lock": "#" }, "crates/a/Cargo.toml"],
  ["go mod download", { "go.mod": "module a" }, "go.sum"],
])("%j depends on its manifests and not on sources", ([cmd, files, manifest]) => {
  expect([reads({ cmd }, files, "src/main"), reads({ cmd }, files, manifest)]).toEqual([false, true]);
});

test.for<[string, Files]>([
  ["npm ci && npm run build", npm()],
  ["npm ci; make", npm()],
  ["npm ci --prefix src", npm()],
  ["npm install ./src", npm()],
  ["NODE_OPTIONS=--require=./src/main npm ci", npm()],
  ["npm install", { "package.json": "{}" }],
  ["npm ci", npm({ scripts: { postinstall: "node src/main" } })],
  ["npm ci", npm({ dependencies: { a: "file:src" } })],
  ["npm ci", npm({ dependencies: { a: "./src" } })],
  ["pnpm install", { ...PNPM, "tools/deep/a/package.json": '{"scripts":{"prepare":"tsc"}}' }],
  ["pnpm install", { ...npm(), ".pnpmfile.cjs": "1" }],
  [PIP, { "requirements.txt": "-e ." }],
  [PIP, { "requirements.txt": "a @ file:///a" }],
  [PIP, { "requirements.txt": "a-1.0-py3-none-any.whl" }],
  ["pip install .", {}],
  ["uv sync --no-editable", uv()],
  ["uv sync", uv('dynamic = ["version"]')],
  ["uv sync", uv('[build-system]\nbuild-backend = "maturin"')],
  ["bundle install", { Gemfile: "gemspec", "Gemfile.lock": "#" }],
  ["go mod download", { "go.mod": "replace a => ../a" }],
])("%j on %j is in doubt, and depends on sources", ([cmd, files]) => {
  expect(reads({ cmd }, files, "src/main")).toBe(true);
});

test("a step depends on what its folder points to, and not on a neighbour", () => {
  expect(reads({}, {}, "../other/a")).toBe(false);
  expect(reads({}, {}, ".env")).toBe(true);
  expect(reads({}, {}, "../tsconfig.base.json")).toBe(true);
  expect(reads({}, { "Cargo.toml": 'path = "../b"', "../b/Cargo.toml": 'path = "../c"' }, "../c/lib.rs")).toBe(true);
  expect(reads({ inputs: ["a"] }, { a: "" }, "package-lock.json")).toBe(true);
  expect(reads({ inputs: ["../other/**"] }, {}, "../other/a")).toBe(true);
  expect(reads({ inputs: ["./src/", "!src/*.md"] }, {}, "src/a.md")).toBe(false);
  expect(reads({ inputs: ["app/[id]/*.ts", "a"] }, { a: "" }, "app/[id]/page.ts")).toBe(true);
  lay({ "../shared/a": "one" });
  symlinkSync("../shared", join(dir, "link"));
  symlinkSync(".", join(dir, "loop"));
  const before = digestOf();
  write({ "../shared/a": "two" });
  expect(digestOf()).not.toBe(before);
});
