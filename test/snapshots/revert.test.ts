import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { revertedPaths } from "../../server/snapshots/rules.ts";
import type { ArgumentsOf } from "../../tools/index.ts";
import { TestService, useService } from "../support/service.ts";
import { codeOf, newAccount } from "../teams/support.ts";
import { describeFiles, oddFiles, snapshotsOf } from "./support.ts";

const service = useService();
const { snapshot, save, purge } = snapshotsOf(service);
const services = [{ name: "web", port: 8000, cmd: "python3 -m http.server 8000" }];

test("a revert of all brings back the disk and the services, even of a wrecked box, and runs no command twice", async () => {
  const { id, sh, exec } = await service.box({ services });
  await sh(oddFiles);
  const [before, snapshotId] = [await sh(describeFiles), await save(id)];
  const wreck = () => exec("touch ran; rm -rf tree /srv /etc/apt /usr/bin/python3*", { execId: "wreck" });
  await wreck();
  await snapshot({ action: "revert", id, snapshotId });
  await wreck();
  expect(await sh(describeFiles)).toBe(before);
  expect(await sh("curl -s web:8000/gone/file")).toBe("g\n");
});

test("a revert of paths touches nothing else, and restarts nothing", async () => {
  const { id, sh } = await service.box({ services });
  await sh(oddFiles);
  const server = await sh("pgrep -x python3");
  const listing = "find tree /srv/tree -printf '%p %y %m %U %n %l\\n' | sort | cat -v; cat swap/file";
  const [before, snapshotId] = [await sh(listing), await save(id)];
  await sh("rm -r tree/deep /srv swap; echo x >tree/added; ln -s gone swap; echo new | tee later other >gone/file");
  const paths = ["tree", "./tree/deep", "/srv/tree/", "swap", "later"];
  const { reverted } = await snapshot({ action: "revert", id, snapshotId, paths });
  expect(reverted).toEqual(["/work/tree", "/srv/tree", "/work/swap", "/work/later"]);
  expect(await sh(listing)).toBe(before);
  expect(await sh("test ! -e later && test swap/file -nt other && cat other gone/file")).toBe("new\nnew\n");

  await snapshot({ action: "revert", id, snapshotId, paths: ["other"] });
  await snapshot({ action: "revert", id, snapshotId, paths: ["."] });
  expect(await sh("ls; curl -s web:8000/gone/file")).toBe("gone\nswap\ntree\ng\n");
  expect(await sh("pgrep -x python3")).toBe(server);
});

test("a call that is refused names the cause, and changes nothing", async () => {
  const { id, sh } = await service.box();
  await sh("mkdir folder; echo old | tee file >folder/file");
  const snapshotId = await save(id);
  await sh("echo new >file; mv folder moved; ln -s moved folder");
  const revert = { action: "revert", id, snapshotId } as const;
  const refusals: [ArgumentsOf<"sandbox_snapshot">, RegExp][] = [
    [{ ...revert, paths: ["file", "typo"] }, /typo is neither/],
    [{ ...revert, paths: ["file", "folder/file"] }, /a link or a file is on the way/],
    [{ ...revert, paths: ["file", "/"] }, /overlaps/],
    [{ ...revert, paths: ["file", "/usr/bin"] }, /needs \/usr\/bin\/find/],
    [{ ...revert, paths: ["file", "/usr/lib"] }, /needs \/usr\/lib\//],
    [{ ...revert, paths: [] }, /paths/],
    [{ ...revert, snapshotId: "snap-unknown" }, /no snapshot/],
    [{ action: "revert", id }, /snapshotId: required/],
    [{ id, snapshotId }, /the action save does not take it/],
    [{}, /id: required/],
  ];
  for (const [args, cause] of refusals) await expect(snapshot(args)).rejects.toThrow(cause);
  await expect(service.box({ from: "a name" })).rejects.toThrow("no snapshot a name");
  expect(await sh("cat file")).toBe("new\n");
});

test("a snapshot outlives its box and the service, and its deletion harms no fork", async () => {
  const parent = await service.box();
  await parent.sh("echo kept >note");
  const snapshotId = await save(parent.id, "seeded");
  await purge(parent.id);
  await service.kill();
  await service.start();
  const list = async () => (await snapshot({ action: "list", id: parent.id })).snapshots;
  expect(await list()).toMatchObject([{ snapshotId, name: "seeded", boxId: parent.id }]);
  const { id, sh } = await service.box({ from: snapshotId });
  await snapshot({ action: "delete", snapshotId });
  expect(await list()).toEqual([]);
  await service.client.call("sandbox_stop", { id });
  await service.client.call("sandbox_start", { restore: id });
  expect(await sh("cat note")).toBe("kept\n");
});

test("an account's snapshots are limited, and deleting one makes room", async () => {
  const { call } = await newAccount(service);
  const { id } = await call("sandbox_start", {});
  const saveOne = (name: number) => codeOf(call("sandbox_snapshot", { id, name: String(name) }));
  const outcomes = await Promise.all(Array.from({ length: 102 }, (_, index) => saveOne(index)));
  expect(outcomes.filter((code) => code !== "ok")).toEqual(["over_limit", "over_limit"]);
  const { snapshots = [] } = await call("sandbox_snapshot", { action: "list" });
  await call("sandbox_snapshot", { action: "delete", snapshotId: snapshots[0]?.snapshotId });
  expect(await saveOne(0)).toBe("ok");
});

test("neither snapshots nor a line of forks can hold more than five disks' worth", async () => {
  const small = await new TestService(["--box-disk-gib", "0.01", "--pool", "0"]).start();
  onTestFinished(small.close);
  let box = await small.box();
  const [saves, forks]: [string[], string[]] = [[], []];
  await box.sh("head -c 8M /dev/zero >/srv/first");
  while (saves.length < 7) saves.push(await codeOf(snapshotsOf(small).snapshot({ id: box.id })));
  expect(saves.join(" ")).toBe("ok ok ok ok ok ok over_limit");
  while (forks.length < 7) {
    const forking = small.box({ from: box.id }).then(async (fork) => {
      box = fork;
      // Outside /work, since a fork shares those files for any user.
      await fork.sh(`head -c 8M /dev/zero >/srv/${forks.length}`);
    });
    forks.push(await codeOf(forking));
  }
  expect(forks).toEqual(saves);
});

test("no spelling of a path reaches a reserved place or repeats another", () => {
  const name = fc.constantFrom("", ".", "..", "work", ".sbx", "proc", "var", "lib", "sbx", "a", "ab");
  const path = fc.array(name, { minLength: 1, maxLength: 5 }).map((names) => names.join("/"));
  const property = fc.property(fc.array(path, { minLength: 1, maxLength: 3 }), (given) => {
    let paths: string[];
    try {
      paths = revertedPaths(given);
    } catch (error) {
      return void expect(error).toMatchObject({ code: "invalid_argument" });
    }
    expect(paths).not.toEqual([]);
    for (const one of paths) {
      expect(one).not.toMatch(/^\/(var(\/lib)?)?$|^\/(proc|(work\/)?\.sbx|var\/lib\/sbx)(\/|$)|\/\.{0,2}(\/|$)/);
      expect(paths.filter((other) => `${other}/`.startsWith(`${one}/`))).toEqual([one]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
