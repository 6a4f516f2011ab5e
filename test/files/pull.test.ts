import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DESCRIBE, useFiles } from "./support.ts";

const world = useFiles();
const { project } = world;
const pull = (path: string, localPath: string, extract?: boolean) =>
  world.agent.call("sandbox_pull", { id: world.box.id, path, localPath, extract });

test("a folder's contents arrive exactly, and links stay links", async () => {
  const p = project();
  await world.box.sh(`mkdir ${p.dest}; cd ${p.dest}; mkdir -p 'a b/漢字' hollow; : > empty; echo x > ./-dash; echo y > $'\\xe9'
    head -c 25000000 /dev/urandom > 'a b/漢字/big'; echo r > run; chmod 755 run; ln -s /etc/passwd out; ln -s nowhere dangling`);
  expect(await pull(`/work/${p.dest}/`, p.local)).toEqual({
    ok: true,
    localPath: p.local,
    extracted: true,
    files: 7,
    bytes: 25000024,
  });
  expect(p.here(DESCRIBE)).toBe(await p.there(DESCRIBE));
});

test("a file goes to a name or into a folder, and a folder can come as a tar.gz", async () => {
  const p = project({ plain: "" });
  await world.box.sh("mkdir -p /tmp/out; echo hi > /tmp/out/r.txt");
  const places = { "": "/r.txt", "/new/": "/new/r.txt", "/deep/name.md": "/deep/name.md" };
  for (const [given, meant] of Object.entries(places)) {
    expect(await pull("/tmp/out/r.txt", p.local + given)).toMatchObject({
      localPath: p.local + meant,
      bytes: 3,
      extracted: false,
    });
    expect(readFileSync(p.local + meant, "utf8")).toBe("hi\n");
  }
  await pull("/tmp/out", p.local, false);
  expect(p.here("tar -tzf out.tar.gz")).toBe("out/\nout/r.txt\n");
  await expect(pull("/tmp/out", join(p.local, "plain"))).rejects.toThrow(/not a folder/);
  await expect(pull("nothing", join(p.local, "x/y"))).rejects.toMatchObject({ code: "not_found" });
  await expect(pull("/etc/passwd", p.local)).rejects.toMatchObject({ code: "invalid_argument" });
  expect(existsSync(join(p.local, "x"))).toBe(false);
});

test("local work survives: nothing is deleted or written through a link, and what is replaced is saved", async () => {
  const outside = project({ f: "outside" });
  const p = project(
    { mine: "mine", both: "mine", same: "same", "folder/keep": "mine", ".git/config": "mine" },
    `ln -s ${outside.local} linked; ln -s ${outside.local}/f filelink; truncate -s 20M large`,
  );
  await world.box.sh(`mkdir ${p.dest}; cd ${p.dest}; mkdir linked .git; printf same > same
    for name in both large folder linked/f filelink .git/config; do printf box > $name; done`);
  const result = await pull(p.dest, p.local);
  expect(result).toMatchObject({
    ok: false,
    replaced: ["both", "filelink", "large"],
    skipped: [".git", "folder", "linked"],
  });
  expect(p.here("cat mine both folder/keep .git/config filelink")).toBe("mineboxminemine" + "box");
  expect(outside.here("ls -A; cat f")).toBe("f\noutside");
  expect(readFileSync(join(result.savedIn ?? "", "both"), "utf8")).toBe("mine");
  expect(statSync(join(result.savedIn ?? "", "large")).size).toBe(20 * 2 ** 20);
});
