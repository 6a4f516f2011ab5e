// A stand-in for the service passes on what a boxd that lies might say.
import { once } from "node:events";
import { readdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, createServer as createNetServer } from "node:net";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { encodeFrames, type Frame } from "../../sync/frames.ts";
import { FILE, FOLDER, LINK } from "../../sync/stamps.ts";
import { connectAdapter, envFor } from "../support/mcp.ts";
import { scratchDir } from "../support/service.ts";
import { COMMIT_ALL, peakMiB, plainGit, sh, write } from "./support.ts";

const scratch = scratchDir("lies");
const box = { frames: [] as Iterable<Frame<unknown>>, kind: "folder", received: "", lanes: "" };
const server = createServer(async (request, response) => {
  if (request.method === "GET") {
    const bytes = encodeFrames(Readable.from(box.frames), false);
    if (box.lanes) response.setHeader("X-Psbx-Lanes", box.lanes);
    return void Readable.from(bytes).pipe(response.setHeader("X-Psbx-Kind", box.kind));
  }
  box.received += await buffer(request);
  response.end(JSON.stringify({ generation: "2", sentFiles: 0, deleted: 0, changedOnBox: [], notes: [] }));
});
let agent: Awaited<ReturnType<typeof connectAdapter>>;

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  agent = await connectAdapter({ ...envFor({ url, key: "k" }), ...plainGit, TMPDIR: scratch });
});
afterAll(async () => {
  await agent.close();
  server.close();
  rmSync(scratch, { recursive: true });
});

const file = (path: string, mode = FILE | 0o644, content = "lie") => ({
  head: { path, mode, at: 0, hash: "" },
  data: [Buffer.from(content)],
});

function pull(localPath: string, frames: Iterable<Frame<unknown>>, kind = "folder") {
  Object.assign(box, { frames, kind });
  return agent.call("sandbox_pull", { id: "box", path: "x", localPath });
}

function sync(localPath: string, ...heads: unknown[]) {
  box.frames = heads.map((head) => ({ head }));
  return agent.call("sandbox_sync", { id: "box", localPath, dest: "x" });
}

// First, since it reads the most memory that the adapter has ever had.
test("what a box sends beside a pull's lane cannot fill the adapter's memory", async () => {
  const lanes = createNetServer((lane) => Readable.from(encodeFrames(Readable.from([file("f")]), false)).pipe(lane));
  await once(lanes.listen(join(scratch, "lanes.sock")), "listening");
  box.lanes = scratch;
  const flood = Array(400).fill(file("flood", FILE, "x".repeat(2 ** 20)));
  const { files } = await pull(join(scratch, "beside"), flood).finally(() => {
    box.lanes = "";
    lanes.close();
  });
  expect(files).toBe(1);
  expect(peakMiB(agent.pid)).toBeLessThan(300);
});

test("a pull writes nothing above localPath, through the box's own link, or into .git", async () => {
  const local = write(join(scratch, "above"), { "inside/.git/config": "mine", "beside/f": "mine" });
  const strays = ["link/f", "../beside/f", `${local}/beside/f`, "a/../../beside/f", ".git/config", ".GIT/config"];
  const frames = [file("link", LINK, "../beside"), file("link", FOLDER, ""), ...strays.map((path) => file(path))];
  expect((await pull(join(local, "inside"), [...frames, file("setuid", FILE | 0o4755)])).ok).toBe(false);
  expect(sh(local, "cat beside/* inside/.git/*; stat -c %a inside/setuid")).toBe("minemine755\n");
  expect(readdirSync(join(local, "inside")).sort()).toEqual([".git", "link", "setuid"]);
});

test("a pull refuses a wide name, a device, half a file, another file and an oversized frame, and leaves nothing", async () => {
  const local = join(scratch, "refused");
  const half = { ...file("half"), head: { path: "half", mode: FILE | 0o644, at: 0 } };
  for (const frames of [[file("\u012e\u012e/f")], [file("disk", 0o060666)], [half], [half, file("other")]]) {
    await expect(pull(local, frames)).rejects.toThrow(/something other/);
  }
  await expect(pull(local, [file("other")], "file")).rejects.toThrow(/something other/);
  await expect(pull(local, [file("f", FILE, "x".repeat(2 ** 20 + 1))])).rejects.toMatchObject({ code: "too_large" });
  expect(readdirSync(local)).toEqual([]);
});

test("a pull makes no folder that its limits have not counted", async () => {
  const local = join(scratch, "deep");
  expect((await pull(local, [file(`${"a/".repeat(1000)}f`)])).ok).toBe(false);
  expect(readdirSync(local)).toEqual([]);
});

test("names that a pull only skips cannot fill the adapter's memory", async () => {
  function* endless() {
    for (let count = 0; ; count++) yield file(`../${count}`.padEnd(4096, "x"));
  }
  await expect(pull(join(scratch, "names"), endless())).rejects.toThrow(/256 MiB of names/);
});

test("whatever a box claims to hold or to have lost, a sync sends only what it would have, and changes nothing here", async () => {
  const local = write(join(scratch, "claims"), {
    "in/.gitignore": ".env",
    "in/.env": "hunter2",
    "in/a": "meant",
    beside: "hunter2",
  });
  const localPath = join(local, "in");
  sh(
    localPath,
    `${COMMIT_ALL}; git checkout -qb private; echo hunter2 > p; git add p; git commit -qm p; git checkout -q main`,
  );
  const paths = [".env", "../beside", join(local, "beside"), ".git/config", "p"];
  const repos = [{ path: "", stateId: "", commits: [sh(localPath, "git rev-parse private").trim()], hasMoved: true }];
  await sync(localPath, { generation: "1", repos }, [...paths, ...paths.map((path) => [path, FILE, 7, "x"])]);
  expect(box.received).toContain("meant");
  expect(box.received).not.toContain("hunter2");
  expect(sh(local, "cat beside in/.env")).toBe("hunter2hunter2");
});

test("a sync refuses an option of git's in place of a commit, a path without end, and an empty answer", async () => {
  const localPath = write(join(scratch, "odd"), { a: "1" });
  const repos = [{ path: "", stateId: "", commits: ["--all"], hasMoved: false }];
  for (const heads of [[{ generation: "1", repos }], [{ generation: "1", repos: [] }, ["a/".repeat(3000)]], []]) {
    await expect(sync(localPath, ...heads)).rejects.toThrow(/something other/);
  }
});
