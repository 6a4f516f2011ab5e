import { readFileSync } from "node:fs";
import { join } from "node:path";
import { crc32, deflateSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import type { ArgumentsOf } from "../../tools/index.ts";
import { COMMIT_ALL, DESCRIBE, useFiles, write } from "./support.ts";

const world = useFiles();
const { project } = world;
const files = (args: Omit<ArgumentsOf<"sandbox_files">, "id">) =>
  world.agent.call("sandbox_files", { id: world.box.id, ...args });

function blackPng(width: number): Buffer {
  const number = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const chunk = (type: string, data: Buffer) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([number(data.length), body, number(crc32(body))]);
  };
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.concat([number(width), number(1), Buffer.from([8, 0, 0, 0, 0])])),
    chunk("IDAT", deflateSync(Buffer.alloc(width + 1))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

describe("sandbox_get", () => {
  const get = (path: string) => world.agent.call("sandbox_get", { id: world.box.id, path });

  test("a file comes as it is, and a folder as a tar.gz with itself on top", async () => {
    const p = project({ "-d/漢 字.txt": "text" });
    await p.sync();
    const file = await get(`${p.dest}/-d/漢 字.txt`);
    expect([file.bytes, file.archive, await (await fetch(file.url)).text()]).toEqual([4, false, "text"]);
    const folder = await get(`/work/${p.dest}/-d/`);
    write(p.local, { "got.tgz": Buffer.from(await (await fetch(folder.url)).arrayBuffer()) });
    expect([folder.archive, p.here("tar -tzf got.tgz --quoting-style=literal")]).toEqual([true, "-d/\n-d/漢 字.txt\n"]);
  });

  test("only a small image is shown inline", async () => {
    const p = project({ "small.png": blackPng(1568), "wide.png": blackPng(1569), "text.png": "no" });
    await p.sync();
    for (const [name, kinds] of Object.entries({ small: ["text", "image"], wide: ["text"], text: ["text"] })) {
      const call = { name: "sandbox_get", arguments: { id: world.box.id, path: `${p.dest}/${name}.png` } };
      expect((await world.agent.mcp.callTool(call)).content.map(({ type }) => type)).toEqual(kinds);
    }
  });

  test("a missing path, a pipe, an endless device and a path outside are refused at once", async () => {
    await world.box.sh("mkfifo /tmp/pipe; ln -s /dev/zero /tmp/zero");
    await expect(get("nothing")).rejects.toMatchObject({ code: "not_found" });
    for (const path of ["/tmp/pipe", "/tmp/zero", "/etc/passwd", "../etc"]) {
      await expect(get(path)).rejects.toMatchObject({ code: "invalid_argument" });
    }
  });
});

describe("sandbox_files", () => {
  test("write, list and read, with a long file read page by page", async () => {
    const content = Array.from({ length: 9000 }, (_, n) => `línea ${n}\n`).join("");
    await files({ action: "write", path: "w/deep/long.txt", content });
    await world.box.sh("ln -s deep w/link; printf 'a\\0b' > w/binary");
    expect((await files({ action: "list", path: "w" })).entries).toEqual([
      { name: "binary", type: "file", bytes: 3 },
      { name: "deep", type: "folder" },
      { name: "link", type: "link", target: "deep" },
    ]);
    const pages: string[] = [];
    for (let line: number | undefined = 1; line; ) {
      const page = await files({ action: "read", path: "w/link/long.txt", line });
      pages.push(page.content ?? "");
      line = page.nextLine;
    }
    expect([pages.length > 1, pages.join("")]).toEqual([true, content]);
    await expect(files({ action: "read", path: "w/binary" })).rejects.toThrow(/not UTF-8 text/);
    await expect(files({ action: "write", path: "w/deep", content })).rejects.toThrow(/is a folder/);
    await expect(files({ action: "write", path: "w/binary/x", content })).rejects.toThrow(/A file stands/);
    await expect(files({ action: "write", path: "w/x" })).rejects.toThrow(/content: required/);
  });

  test("a line longer than a page is cut between characters, and is not taken for text if it is none", async () => {
    await files({ action: "write", path: "line", content: `${"漢".repeat(11_000)}\nnext` });
    expect(await files({ action: "read", path: "line" })).toMatchObject({ content: "漢".repeat(10_922), nextLine: 2 });
    await world.box.sh("truncate -s 40K zeros");
    await expect(files({ action: "read", path: "zeros" })).rejects.toThrow(/not UTF-8 text/);
  });

  test("read, list and get take what their limits say, and no more", async () => {
    await world.box.sh("mkdir -p limits/many; cd limits; touch many/{1..1000}; yes | head -c 32M > most");
    expect((await files({ action: "read", path: "limits/most" })).content?.length).toBe(2 ** 15);
    expect((await files({ action: "list", path: "limits/many" })).truncated).toBeUndefined();
    await world.box.sh(`cd limits; touch many/more; echo >> most; truncate -s ${4 * 2 ** 30 + 1} huge`);
    await expect(files({ action: "read", path: "limits/most" })).rejects.toMatchObject({ code: "too_large" });
    expect(await files({ action: "list", path: "limits/many" })).toMatchObject({
      entries: { length: 1000 },
      truncated: true,
    });
    await expect(world.agent.call("sandbox_get", { id: world.box.id, path: "limits/huge" })).rejects.toThrow(
      /huge is over 4 GiB/,
    );
    await world.box.sh("rm -r limits");
  });

  test("an edit changes one place and keeps line ends, odd bytes and the mode", async () => {
    await world.box.sh("printf '\\xe9\\r\\none\\r\\ntwo\\r\\ntwo\\r\\n' > e.sh; chmod 750 e.sh");
    const edit = (old: string, text: string) => files({ action: "edit", path: "e.sh", old, new: text });
    await expect(edit("two", "x")).rejects.toThrow(/more than once/);
    await expect(edit("three", "x")).rejects.toThrow(/does not hold/);
    await edit("one\ntwo", "$&\n1");
    await edit("1", "1\n2");
    expect(await world.box.sh("cat -v e.sh; stat -c %a e.sh")).toBe("M-i^M\n$&^M\n1^M\n2^M\ntwo^M\n750\n");
  });

  test("a search takes its query as text, leaves out what is ignored, and is bounded", async () => {
    await world.box.sh(`mkdir -p s/node_modules; cd s; echo out > .gitignore; seq 1000 > numbers
      echo '--a.b(' | tee out node_modules/x 'é:1' >/dev/null; echo 'axb' > other
      { head -c 3000000 /dev/zero | tr '\\0' z; echo; echo zz; } > min`);
    const search = (query: string, more = {}) => files({ action: "search", path: "s", query, ...more });
    expect((await search("--a.b(")).matches).toEqual([{ path: "s/é:1", line: 1, text: "--a.b(" }]);
    expect((await search("^a\\wb", { regex: true })).matches).toEqual([{ path: "s/other", line: 1, text: "axb" }]);
    expect((await search("zz")).matches?.map(({ line, text }) => [line, text.length])).toEqual([
      [1, 300],
      [2, 2],
    ]);
    expect((await search("a.b", { path: "s/out" })).matches).toHaveLength(1);
    expect(await search("1")).toMatchObject({ truncated: true, matches: { length: 200 } });
    await expect(search("axb\n")).rejects.toThrow(/line end/);
    await expect(search("(", { regex: true })).rejects.toMatchObject({ code: "invalid_argument" });
  });

  test.each([
    ["in git", `${COMMIT_ALL}; echo uncommitted >> edited`],
    ["outside git", ""],
  ])("a diff %s holds only what the box changed, and git apply takes it", async (_, script) => {
    const p = project(
      { ".gitignore": "*.log\n", edited: "1\n", "gone/f": "x\n", "é x": "a\r\n", run: "", swap: "s\n" },
      script,
    );
    await p.sync();
    expect((await files({ action: "diff", path: p.dest })).patch).toBe("");
    await p.there(`echo box >> edited; rm -r gone swap; printf 'b\\r\\n' >> 'é x'; chmod +x run; mkdir new swap; echo n > swap/n
      printf '\\0\\xff' > new/binary; ln -s edited link; touch out.log`);
    const { patch = "" } = await files({ action: "diff", path: p.dest });
    write(world.scratch, { "box.patch": patch });
    p.here("git apply ../box.patch; touch out.log");
    expect(p.here(DESCRIBE)).toBe(await p.there(DESCRIBE));
    expect((await files({ action: "diff", path: `${p.dest}/new` })).patch?.match(/^diff .*/gm)).toHaveLength(1);
    p.here("rm out.log");
    expect((await p.sync()).changedOnBox).toEqual([]);
    await p.there("seq 100000 > edited; echo more >> big");
    const { patchPath } = await files({ action: "diff", path: p.dest });
    expect(await world.box.sh(`tail -1 ${patchPath}`)).toBe("+100000\n");
  });

  test("a diff still has its originals after many syncs have been cleared out, and names a file too large for it", async () => {
    const p = project({ small: "1\n" }, "head -c 2M /dev/zero > large");
    for (let round = 0; round < 5; round++) {
      p.here("for n in $(seq 20); do head -c 1M /dev/urandom > blob$n; done");
      await p.sync();
    }
    await p.there("echo 2 > small; echo x >> large");
    expect(await files({ action: "diff", path: p.dest })).toMatchObject({
      patch: expect.stringContaining("-1\n+2\n"),
      omitted: ["large"],
    });
    expect(Number(await world.box.sh("du -sm /var/lib/sbx/sync | cut -f1"))).toBeLessThan(80);
  });
});

test("a stop names what the box changed, and nothing that is ignored or came from another sync", async () => {
  const [p, inner] = [project({ ".gitignore": "*.log", a: "1", b: "1", c: "1" }, COMMIT_ALL), project({ i: "1" })];
  const box = await world.service.box();
  await p.sync({ id: box.id, dest: "." });
  await inner.sync({ id: box.id, dest: "lib" });
  await box.sh("echo 2 > a; rm b; touch c new x.log lib/new; mkdir lib/node_modules; touch lib/node_modules/m");
  expect((await world.agent.call("sandbox_stop", { id: box.id })).unsavedWork).toEqual(["a", "b", "new", "lib/new"]);
});

describe("the upload route", () => {
  async function upload(query: string, body: Buffer, key = world.service.key) {
    const url = `${world.service.url}/v1/boxes/${world.box.id}/sync?${query}`;
    const response = await fetch(url, { method: "POST", body, headers: { authorization: `Bearer ${key}` } });
    return { status: response.status, ...((await response.json()) as object) };
  }
  const packed = (p: ReturnType<typeof project>, command: string) => {
    p.here(`${command} > ../upload`);
    return readFileSync(join(world.scratch, "upload"));
  };

  test("a tar.gz is unpacked exactly, with fresh times", async () => {
    const p = project(
      { [`${"long/".repeat(40)}漢字`]: "a", empty: "" },
      "head -c 2M /dev/urandom > big; chmod 775 big; ln big hard; ln -s big link; touch -d 2001-01-01 empty",
    );
    expect(await upload(`dest=${p.dest}&repo=app`, packed(p, "tar -czf - ."))).toMatchObject({
      status: 200,
      ok: true,
      files: 5,
    });
    expect(await p.there(`${DESCRIBE}; find . -mmin +10`)).toBe(p.here(DESCRIBE));
  });

  test("an archive's own links lead nothing out of dest, not even what is saved from their way", async () => {
    const p = project({ file: "x" }, "ln -s /work/outside link; ln file hard");
    await world.box.sh("mkdir outside; echo kept > outside/secret");
    const add = (from: string, to: string) => `tar -rf all.tar --transform 's,^${from}$,${to},S' ${from}`;
    const entries = [add("link", "a"), add("file", "a/b"), add("file", "a/b/c"), add("link", "d")];
    const hard = "tar -rf all.tar --transform 's,^file$,d/secret,RS' file hard";
    expect(await upload(`dest=${p.dest}`, packed(p, `${entries.join("; ")}; ${hard}; gzip < all.tar`))).toMatchObject({
      status: 200,
      skipped: ["hard"],
    });
    expect(await p.there("cat a/b/c; ls -A ../outside")).toBe("xsecret\n");
  });

  test("a sparse file and a name that is not UTF-8 are refused, not lost or garbled", async () => {
    const p = project({}, "truncate -s 1M holes; echo x >> holes; touch $'caf\\xe9'");
    for (const [command, cause] of Object.entries({
      "tar -czSf - holes": /holes.*SparseFile/,
      "tar -czSf - --format=posix holes": /holes.*sparse/,
      "tar -czf - caf*": /not UTF-8/,
    })) {
      expect(await upload(`dest=${p.dest}`, packed(p, command))).toMatchObject({ error: expect.stringMatching(cause) });
    }
  });

  test("a cut archive, a stray path, other bytes and a wrong key are refused, and leave no half file", async () => {
    const p = project({ "in/a": "1" }, "head -c 1M /dev/urandom > big");
    const whole = packed(p, "tar -czf - big");
    const bad = [
      whole.subarray(0, 500_000),
      packed(p, "tar -czPf - -C in ../big"),
      Buffer.alloc(2000, "text"),
      Buffer.alloc(0),
    ];
    for (const body of bad) expect(await upload(`dest=${p.dest}`, body)).toMatchObject({ code: "invalid_argument" });
    expect(await upload("dest=../x", whole)).toMatchObject({ status: 400 });
    expect(await upload(`dest=${p.dest}`, whole, "wrong")).toMatchObject({ status: 401 });
    expect(await p.there("find . /work/.sbx/incoming -type f; test ! -e ../big")).toBe("");
  });
});

test("git clean in /work takes neither the diff's originals nor the record of what was synced", async () => {
  const [p, { id, sh }] = [project({ a: "1\n", b: "1\n" }, COMMIT_ALL), await world.service.box()];
  await p.sync({ id, dest: "." });
  await sh("git clean -fdxq; echo 2 > a");
  await world.service.client.call("sandbox_stop", { id });
  await world.service.client.call("sandbox_start", { restore: id });
  expect((await world.agent.call("sandbox_files", { id, action: "diff" })).patch).toContain("-1\n+2\n");
  p.here("rm b");
  expect(await p.sync({ id, dest: "." })).toMatchObject({ deleted: 1, changedOnBox: ["a"] });
});
