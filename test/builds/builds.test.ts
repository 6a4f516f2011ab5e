import { readdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { ArgumentsOf } from "../../tools/index.ts";
import { shellWord } from "../../tools/shell-word.ts";
import { eventually, run, useService } from "../support/service.ts";
import { newAccount } from "../teams/support.ts";

const service = useService(["--build-cache-gib", "0.01"]);

type Step = Partial<ArgumentsOf<"sandbox_build">>;
const STAMP = "mkdir dist; cat src/a > dist/a; cat /proc/sys/kernel/random/uuid > dist/run";
/** Says that it runs, and waits for the test's word. */
const HOLD = "touch /tmp/runs; until [ -e /tmp/go ]; do sleep 0.02; done";
const UNTIL_IT_RUNS = "until [ -e /tmp/runs ]; do sleep 0.02; done";

/** A box with a small project in a folder of this name. */
async function project(dir: string, start: ArgumentsOf<"sandbox_start"> = {}) {
  const box = await service.box(start);
  await box.sh(`mkdir -p ${dir}/src; echo one > ${dir}/src/a`);
  return {
    id: box.id,
    sh: (cmd: string) => box.sh(`cd ${dir}; ${cmd}`),
    build: (step: Step = {}) =>
      service.client.call("sandbox_build", { id: box.id, dir, cmd: STAMP, out: ["dist"], ...step }),
  };
}
const pair = (dir: string) => Promise.all([project(dir), project(dir)]);
const [RAN, REUSED, NOT_KEPT] = [
  { exitCode: 0, reused: false, cached: true },
  { exitCode: 0, reused: true, cached: true },
  { reused: false, cached: false },
];

test("another box gets an ordinary, exact copy, and writing to it leaves the cache alone", async () => {
  const [a, b] = await pair("exact");
  const cmd = `${STAMP}; cd dist; mkdir -m 700 empty; head -c 2500000 /dev/urandom > big; chmod 4755 big; ln big twin
    ln -s ../src/a link; touch -d 2001-01-01 $'odd\\xff\\nname'; chown 7:8 a; echo made; touch ~/tool`;
  const step = { cmd, out: ["./dist/", "~/tool"] };
  const listing =
    "find dist ~/tool -printf '%p %y %m %n %U:%G %Ts %l\\n' | sort | cat -v; cat dist/{a,big,run} | md5sum";
  expect(await a.build(step)).toMatchObject({ ...RAN, stdout: "made\n" });
  await b.sh("mkdir dist; echo mine > dist/leftover");
  expect(await b.build(step)).toMatchObject(REUSED);
  expect(await b.sh(listing)).toBe(await a.sh(listing));
  expect(await b.sh("cat /work/.sbx/builds/replaced/*-dist/leftover")).toBe("mine\n");

  const inode = await b.sh("stat -c %i dist");
  expect(await b.build(step)).toMatchObject(REUSED);
  expect(await b.sh("stat -c %i dist; touch -r dist/a /tmp/time; echo two > dist/a; touch -r /tmp/time dist/a")).toBe(
    inode,
  );
  expect(await b.build(step)).toMatchObject(REUSED);
  expect(await b.sh("cat dist/a")).toBe("one\n");

  await b.sh("echo spoilt | tee dist/a dist/big; mv dist moved; rm -rf moved");
  expect(await b.build(step)).toMatchObject(REUSED);
  expect(await b.sh(listing)).toBe(await a.sh(listing));
});

const LARGE = `${STAMP}; cd dist; mkdir -m 500 empty; head -c 1100000 /dev/urandom > big; chmod 6755 big; ln big twin
  ln -s /etc link; touch -d 2001-01-01 $'odd\\xff'`;
const LISTING = `find dist -printf '%p %y %m %U:%G %Ts %l\\n' | sort | cat -v
  stat -c %h dist/twin; cat dist/{a,big,run} | md5sum`;

test("boxes that share one copy each have an ordinary folder, also after a second one, a restore and a fork", async () => {
  const [a, b, c] = await Promise.all([project("shared"), project("shared"), project("shared")]);
  expect(await a.build({ cmd: LARGE })).toMatchObject(RAN);
  expect(await Promise.all([b, c].map((box) => box.build({ cmd: LARGE })))).toMatchObject([REUSED, REUSED]);
  const [listing, inode] = [await a.sh(LISTING), await b.sh("stat -c %i dist/big")];
  expect(inode === (await c.sh("stat -c %i dist/big"))).toBe(process.getuid?.() === 0);
  expect(await b.sh(`${LISTING}; ls -A /work`)).toBe(`${listing}.sbx\nshared\n`);
  await b.sh(`echo spoilt > dist/big; python3 -c 'import os; os.rename("dist", "../moved")'; rm -rf /work/*`);
  expect(await c.sh(LISTING)).toBe(listing);

  // This one also takes the first one's place on the shelf.
  const second = { cmd: "mkdir more; head -c 1100000 /dev/urandom > more/big", out: ["more"], inputs: ["src"] };
  expect(await a.build(second)).toMatchObject(RAN);
  expect(await c.build(second)).toMatchObject(REUSED);
  await service.client.call("sandbox_stop", { id: c.id });
  await service.box({ restore: c.id });
  const fork = await service.box({ from: c.id });
  const both = `cd /work/shared; ${LISTING}; md5sum more/big`;
  for (const box of [c, fork]) expect(await box.sh(both)).toBe(await a.sh(both));
});

test("a program at work in the folder sees the output arrive, and its box gets a copy made ahead", async () => {
  const [a, b] = await pair("ahead");
  expect(await a.build({ cmd: LARGE })).toMatchObject(RAN);
  await b.sh("sleep 600 >/dev/null 2>&1 & echo $! > /tmp/pid");
  const saved = join(service.data, "machines/saved");
  const inodesOnShelf = async () =>
    (await run("find", [saved, "-maxdepth", "4", "-path", "*/.sbx-landing-*/0", "-printf", "%i\\n"])).stdout;
  await eventually(async () => {
    const inodes = await inodesOnShelf();
    await b.sh("rm -rf dist");
    expect(await b.build({ cmd: LARGE })).toMatchObject(REUSED);
    expect(inodes).toContain(await b.sh("stat -c %i dist"));
  });
  expect(await b.sh(`cd /; exec env -C /proc/$(cat /tmp/pid)/cwd bash -c ${shellWord(LISTING)}`)).toBe(
    await a.sh(LISTING),
  );
});

test("a hit parts no program outside /work from its lock or its socket there", async () => {
  const holders = [
    ["flock /work/thing sleep 600", "! flock -n /work/thing true"],
    [
      `python3 -c 'import socket, time; s = socket.socket(1); s.bind("/work/thing"); s.listen(); time.sleep(600)'`,
      `python3 -c 'import socket; socket.socket(1).connect("/work/thing")'`,
    ],
  ];
  const a = await project("held");
  expect(await a.build({ cmd: LARGE })).toMatchObject(RAN);
  for (const [hold, check] of holders) {
    const b = await project("held");
    await b.sh(`cd /; ${hold} >/dev/null 2>&1 &`);
    await eventually(() => b.sh(`test -e /work/thing && ${check}`));
    expect(await b.build({ cmd: LARGE })).toMatchObject(REUSED);
    expect.soft(await b.sh(`${check} && echo still; :`), hold).toBe("still\n");
  }
});

test("an input, a variable, a secret or a tool that differs is a miss, and a time or an excluded file is not", async () => {
  const a = await project("misses");
  const build = (step: Step = {}) => a.build({ exclude: ["*.log"], ...step });
  await a.sh("mkdir dist; touch dist/leftover");
  expect(await build()).toMatchObject(RAN);
  expect(await a.sh("ls dist; touch src/a x.log")).toBe("a\nrun\n");
  expect(await build()).toMatchObject(REUSED);
  expect(await build({ env: { MODE: "other" } })).toMatchObject(RAN);
  for (const change of [
    "echo two > src/a",
    "echo true > /usr/local/bin/tool",
    "echo >> /var/lib/dpkg/status",
    "echo export FLAG=1 > /etc/profile.d/flag.sh",
  ]) {
    await a.sh(change);
    expect(await build(), change).toMatchObject(RAN);
  }
  await service.client.call("secret_set", { name: "BUILD_TOKEN", value: "a-long-secret-value" });
  expect(await (await project("misses", { secrets: ["BUILD_TOKEN"] })).build()).toMatchObject(RAN);
});

test("another account never gets what this one kept", async () => {
  expect(await (await project("private")).build()).toMatchObject(RAN);
  const { call } = await newAccount(service, "strangers");
  const { id } = await call("sandbox_start", {});
  await call("sandbox_exec", { id, cmd: "mkdir -p private/src; echo one > private/src/a" });
  expect(await call("sandbox_build", { id, dir: "private", cmd: STAMP, out: ["dist"] })).toMatchObject(RAN);
});

test("a step that fails, or whose output is in doubt, is not kept", async () => {
  const a = await project("doubts");
  await a.sh("mkdir dist; echo earlier > dist/a");
  expect(await a.build({ cmd: "echo no >&2; exit 3" })).toMatchObject({ ...NOT_KEPT, exitCode: 3, stderr: "no\n" });
  expect(await a.sh("cat dist/a")).toBe("earlier\n");
  for (const [cmd, why] of [
    ["true", "no folder or file dist"],
    [`${STAMP}; echo two > src/a; echo one > src/a`, "src/a changed while it ran"],
    [`${STAMP}; mkdir -p extra/deep`, "extra changed while it ran"],
    [`${STAMP}; hostname > dist/host`, "holds this box's id"],
    [`${STAMP}; mkfifo dist/pipe`, "is a pipe"],
    [`${STAMP}; sleep 60 &`, "left a process running"],
    [`${STAMP}; head -c 12M /dev/zero > dist/big`, "--build-cache-gib"],
  ] as const) {
    expect(await a.build({ cmd })).toMatchObject({ ...NOT_KEPT, exitCode: 0, hint: expect.stringContaining(why) });
  }
  expect(await a.build({ cmd: "sleep 60", timeoutSec: 0.5 })).toMatchObject({ ...NOT_KEPT, timedOut: true });
});

test("a path that would cost sources, or inputs that match nothing, are refused before anything runs", async () => {
  const a = await project("refusals");
  await a.sh("git init -q; git add src; ln -s /etc link");
  for (const [step, words] of [
    [{ out: ["."] }, "holds dir itself"],
    [{ out: ["src"] }, "git tracks src/a"],
    [{ out: [".git"] }, "own records"],
    [{ out: ["link/apt"] }, "/etc/apt is not inside"],
    [{ dir: "absent" }, "not a folder"],
    [{ inputs: ["scr/**"] }, "matches scr/**"],
  ] as [Step, string][]) {
    await expect(a.build(step)).rejects.toMatchObject({
      code: "invalid_argument",
      message: expect.stringContaining(words),
    });
  }
  expect(await a.sh("ls . src")).toBe(".:\nlink\nsrc\n\nsrc:\na\n");
});

test("a workspace's install survives an edit of its sources, with every package's node_modules", async () => {
  const [a, b] = await pair("workspace");
  const files = `mkdir -p packages/{x,y}; echo '{"workspaces":["packages/*"]}' > package.json
    echo '{"name":"x","version":"1.0.0"}' > packages/x/package.json; echo '{"name":"y","version":"1.0.0"}' > packages/y/package.json
    cat > package-lock.json <<< '{"lockfileVersion":3,"packages":{"":{"workspaces":["packages/*"]},
      "node_modules/x":{"resolved":"packages/x","link":true},"node_modules/y":{"resolved":"packages/y","link":true},
      "packages/x":{"version":"1.0.0"},"packages/y":{"version":"1.0.0"}}}'`;
  await Promise.all([
    a.sh(files),
    b.sh(`${files}; echo 'console.log(7)' > packages/x/index.js; mkdir -p packages/y/node_modules/stale`),
  ]);
  const step = { cmd: "npm ci --offline --no-audit", out: ["node_modules"] };
  expect(await a.build(step)).toMatchObject(RAN);
  expect(await b.build(step)).toMatchObject(REUSED);
  expect(await b.sh(`node -e 'require("x")'; ls packages/y`)).toBe("7\npackage.json\n");
});

test("equal builds run once, and a waiter takes over when the runner's box goes", async () => {
  const [first, ...others] = await Promise.all([project("once"), project("once"), project("once")]);
  const cmd = `${HOLD}; ${STAMP}`;
  const doomed = first.build({ cmd }).catch((error) => error.code);
  await first.sh(UNTIL_IT_RUNS);
  await Promise.all(others.map((box) => box.sh("touch /tmp/go")));
  const waiting = Promise.all(others.map((box) => box.build({ cmd, execId: "waiter" })));
  for (const { id } of others) await eventually(() => service.client.call("sandbox_procs", { id, bgId: "waiter" }));
  await service.client.call("sandbox_stop", { id: first.id });
  expect(await doomed).toBe("box_stopped");
  expect((await waiting).map(({ reused }) => reused).sort()).toEqual([false, true]);
  expect(new Set(await Promise.all(others.map((box) => box.sh("cat dist/run")))).size).toBe(1);
});

test("a build that outlasts the wait goes on as a command does, and is kept", async () => {
  const [a, b] = await pair("slow");
  const step = { dir: "slow", cmd: `${HOLD}; ${STAMP}`, out: ["dist"], execId: "slow" };
  const impatient = (id: string) =>
    fetch(`${service.url}/v1/tools/sandbox_build`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${service.key}`,
        "content-type": "application/json",
        "x-psbx-tool-wait-sec": "1",
      },
      body: JSON.stringify({ id, ...step }),
    }).then((response) => response.json());
  expect(await impatient(a.id)).toMatchObject({ stillRunning: true });
  await a.sh(UNTIL_IT_RUNS);
  expect(await impatient(b.id)).toMatchObject({ stillRunning: true });
  await eventually(() => service.client.call("sandbox_procs", { id: b.id, bgId: "slow" }));
  await a.sh("touch /tmp/go");
  const { procs } = await service.client.call("sandbox_procs", { id: b.id, action: "wait", bgId: "slow" });
  expect(procs).toMatchObject([{ cmd: step.cmd, exitCode: 0, logTail: "[Restored from the cache.]\n" }]);
  expect(await a.build(step)).toMatchObject(RAN);
  expect(await b.sh("cat dist/run")).toBe(await a.sh("cat dist/run"));
});

test("the least recently used goes first, and a damaged pack is built again", async () => {
  const a = await project("cap");
  const build = (name: string) => a.build({ cmd: `mkdir dist; head -c 4M /dev/zero > dist/${name}` });
  for (const name of ["x", "y", "x", "z"]) await build(name);
  expect(await build("x")).toMatchObject(REUSED);
  expect(await build("y")).toMatchObject(RAN);

  const blobs = join(service.data, "files/builds");
  for (const blob of readdirSync(blobs)) truncateSync(join(blobs, blob), 2 ** 21);
  await a.sh("rm -r dist");
  expect(await build("y")).toMatchObject(RAN);
  expect(await a.sh("wc -c < dist/y")).toBe("4194304\n");
});

test("a build finishes although the service is killed, and does not run twice", async () => {
  const a = await project("restart");
  const step = { cmd: `${HOLD}; echo ran >> /tmp/count; ${STAMP}`, execId: "survivor" };
  const cut = a.build(step).catch(() => {});
  await a.sh(UNTIL_IT_RUNS);
  await service.kill();
  await service.start();
  await a.sh("touch /tmp/go");
  await cut;
  expect(await a.build(step)).toMatchObject({ ...NOT_KEPT, exitCode: 0 });
  expect(await a.sh("cat /tmp/count dist/a")).toBe("ran\none\n");
});
