import { describe, expect, test } from "vitest";
import { eventually, useService } from "../support/service.ts";
import { actor, asPerson, newMember } from "../teams/support.ts";
import { HARNESSES, PUPPET, puppetBox } from "./support.ts";

const service = useService(["--idle-sec", "2", "--harnesses", HARNESSES]);
const { client } = service;

describe.concurrent("turns", () => {
  test("messages run in order, and one that is sent twice under an id runs once", async () => {
    const { send, act, sh } = await puppetBox(client);
    const note = (word: string) => `await until("go"); fs.appendFileSync("order", "${word} "); say("did ${word}")`;
    const first = await send(note("a"));
    const twins = await Promise.all([1, 2, 3].map(() => send(note("b"), { requestId: "twin" })));
    expect(new Set(twins.map(({ turnId }) => turnId)).size).toBe(1);
    await expect(send(note("other"), { requestId: "twin" })).rejects.toMatchObject({ code: "conflict" });
    const dropped = await send(note("never"));
    expect(await send(note("c"))).toMatchObject({ state: "working", status: "queued", queued: 3 });
    expect(await act("cancel", { turnId: dropped.turnId })).toMatchObject({ status: "cancelled", state: "working" });
    await sh("touch go");
    expect(await act("wait")).toMatchObject({ state: "idle", status: "done", reply: "did c" });
    expect((await act("wait", { turnId: first.turnId })).reply).toBe("did a");
    expect(await sh("cat order")).toBe("a b c ");
  });

  test("cancel ends the turn, its question and the queue, and the session goes on", async () => {
    const { run, send, act, sh } = await puppetBox(client);
    await run(`fs.writeFileSync("got", await ask("Delete it")); return { stopReason: "cancelled" }`);
    await send(`fs.writeFileSync("queued", "")`);
    expect(await act("cancel", { waitSec: 50 })).toMatchObject({ state: "idle", status: "cancelled", pending: [] });
    expect(await sh("cat got; ls")).toBe("cancelledgot\n");
    expect((await run(`say("still here")`)).reply).toBe("still here");
  });

  test("after a cancel nothing more is allowed, and a tool call that it cut short is not shown as running", async () => {
    const { id, send, act, sh } = await puppetBox(client, { permissions: "allow" });
    await send(`update({ sessionUpdate: "tool_call", toolCallId: "a", title: "Build", status: "in_progress" });
      const ending = cancelled(); sh("touch begun"); await ending; fs.writeFileSync("got", await ask("Deploy"))`);
    await eventually(() => sh("test -e begun"));
    await act("cancel", { waitSec: 50 });
    expect(await sh("cat got")).toBe("cancelled");
    const person = await asPerson(actor(service.url, service.key));
    expect(await person.callUnchecked("agent_read", { id })).toMatchObject({
      turns: [{ entries: [{ status: "cancelled" }, { status: "cancelled" }] }],
    });
  });

  test("a harness that ignores its limit is killed with all that it started", async () => {
    const { run, sh } = await puppetBox(client, { turnSec: 4 });
    const result = await run(`sh("setsid sleep 987 & sleep 987")`);
    expect(result).toMatchObject({ status: "timed_out", error: expect.stringContaining("turnSec") });
    await eventually(() => sh(`! grep -qs '^sleep.98[7]' /proc/*/cmdline`));
  });

  test("a silent turn keeps its box awake; one that waits for a person lets it freeze, and its clock stops", async () => {
    const [working, asking] = await Promise.all([puppetBox(client), puppetBox(client)]);
    await working.send("await cancelled()");
    const { pending } = await asking.run(`say(await ask("Run it", { rawInput: { command: "rm -r build" } }))`);
    expect(pending).toMatchObject([{ kind: "permission", title: "Run it", detail: "command: rm -r build" }]);
    const askedAt = Date.now();
    await eventually(async () => expect(await asking.status()).toBe("frozen"));
    expect(await working.status()).toBe("ready");
    const waitedSec = (Date.now() - askedAt) / 1000;
    const { reply, usage } = await asking.act("answer", { option: "allow", waitSec: 50 });
    expect(reply).toBe("o1");
    const { createdAt = "" } = await client.call("sandbox_status", { id: asking.id });
    expect((usage?.workSec ?? Number.NaN) + waitedSec).toBeLessThan((Date.now() - Date.parse(createdAt)) / 1000 + 0.1);
  });

  test("an idle harness is closed, and the next message takes up its session without the replay", async () => {
    const { run, sh } = await puppetBox(client, { idleSec: 1 });
    const who = `say(session().id + " " + process.pid)`;
    const [session, pid] =
      `${(await run(`sh("setsid sleep 500 >/dev/null 2>&1 & echo $! > server"); ${who}`)).reply}`.split(" ");
    await eventually(() => sh(`! kill -0 ${pid}`));
    await sh("kill -0 $(cat server)");
    expect((await run(who)).reply).toMatch(new RegExp(`^${session} (?!${pid}$)\\d+$`));
  });

  test("a crash, an error and a wrong command each fail one turn, with the cause", async () => {
    const { run, id } = await puppetBox(client);
    const crashed = await run(`say("half"); console.error("out of cheese"); process.exit(7)`);
    expect(crashed).toMatchObject({ state: "failed", error: expect.stringMatching(/code 7.*out of cheese/) });
    expect((await run(`throw new Error("401 from the model")`)).error).toContain("401 from the model");
    expect(await run(`return { stopReason: "max_tokens" }`)).toMatchObject({ status: "failed" });
    expect(await run(`return { stopReason: "out_of_cheese" }`)).toMatchObject({ status: "failed" });
    expect(await run(`sh("rm -rf /work/.sbx"); say("fine")`)).toMatchObject({ state: "idle", reply: "fine" });
    const start = (more: object) =>
      client.call("sandbox_agent", { id, action: "start", prompt: "x", waitSec: 50, ...more });
    expect((await start({ cmd: "no-such-harness" })).error).toContain("no-such-harness: command not found");
    expect((await start({ cmd: PUPPET, cwd: "nowhere" })).error).toContain("/work/nowhere is not a folder");
    const later = `sed 's/protocolVersion: 1/protocolVersion: 9/' /tmp/puppet.cjs > /tmp/later.cjs; node /tmp/later.cjs`;
    expect((await start({ cmd: later })).error).toContain("version 9 of ACP");
    expect((await start({ harness: "broken" })).error).toMatch(/Installing never-there failed.*no such package/);
    await expect(client.call("sandbox_agent", { id, action: "wait" })).rejects.toThrow(/agentId: name one of/);
  });

  test("stopping the box ends its turns, and a restored box takes the session up", async () => {
    const { id, run, send, act } = await puppetBox(client);
    const { reply } = await run("say(session().id)");
    await run(`await ask("Go on?")`);
    await client.call("sandbox_stop", { id });
    expect(await act("wait")).toMatchObject({ state: "idle", status: "cancelled", pending: [] });
    await expect(send("say('x')")).rejects.toMatchObject({ code: "box_stopped" });
    await client.call("sandbox_start", { restore: id });
    expect((await run("say(session().id)")).reply).toBe(reply);
  });

  test("allow answers permissions once each, but leaves plans and questions to somebody", async () => {
    const { run, act } = await puppetBox(client, { permissions: "allow" });
    const plan = { kind: "switch_mode", content: [{ type: "content", content: { type: "text", text: "1. Do it" } }] };
    const form = {
      mode: "form",
      message: "Which database?",
      requestedSchema: {
        properties: { db: { type: "string", enum: ["pg", "sqlite"] }, n: { type: "integer" } },
        required: ["db"],
      },
    };
    const asked = await run(`const got = [await ask("Edit"), await ask("Ready?", ${JSON.stringify(plan)})];
      say(JSON.stringify([...got, await request("elicitation/create", ${JSON.stringify(form)})]))`);
    expect(asked.pending).toMatchObject([{ kind: "plan", detail: "1. Do it" }]);
    const deny = { option: "deny", requestId: "first", waitSec: 50 };
    for (const _repeat of [1, 2]) expect((await act("answer", deny)).pending).toMatchObject([{ kind: "question" }]);
    const late = act("answer", { questionId: asked.pending?.[0]?.questionId, option: "allow" });
    await expect(late).rejects.toThrow(/has answered it otherwise/);
    await expect(act("answer", { values: { db: "oracle" } })).rejects.toThrow(/values.db: give one of pg/);
    const { reply } = await act("answer", { values: { db: "pg", n: "3" }, waitSec: 50 });
    expect(JSON.parse(`${reply}`)).toEqual(["o1", "o2", { action: "accept", content: { db: "pg", n: 3 } }]);
  });

  test("tokens and cost roll up by turn, box and the member who sent it", async () => {
    const { key } = await client.call("account_create", { name: "Spenders" });
    const owner = actor(service.url, key);
    const member = await newMember(owner, "member", "Second");
    const [priced, reporting] = await Promise.all([
      puppetBox(owner.client, { harness: "own", model: "m-1" }),
      puppetBox(owner.client),
    ]);
    // Its input includes what the cache served.
    const usage = { inputTokens: 3000, cachedReadTokens: 1000, outputTokens: 500, totalTokens: 3500 };
    const spend = `say(process.env.CHOSEN); return { usage: ${JSON.stringify(usage)} }`;
    const spent = { inputTokens: 2000, cachedTokens: 1000, outputTokens: 500, costUsd: 0.01 };
    expect(await priced.run(spend)).toMatchObject({ reply: "m-1", usage: spent });
    await member.call("sandbox_agent", { id: priced.id, action: "send", prompt: spend, waitSec: 50 });
    expect(await priced.sh("cat installs")).toBe("once\n");
    const total = (amount: number) =>
      `update({ sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount: ${amount}, currency: "USD" } })`;
    await reporting.run(total(0.5));
    expect((await reporting.run(total(0.75))).usage?.costUsd).toBe(0.25);
    const all = await owner.call("agent_usage", {});
    expect(all.total).toMatchObject({ turns: 4, outputTokens: 1000, costUsd: 0.77 });
    expect(Object.fromEntries(all.boxes.map(({ id, costUsd }) => [id, costUsd]))).toEqual({
      [priced.id]: 0.02,
      [reporting.id]: 0.75,
    });
    expect((await member.call("agent_usage", {})).members).toMatchObject([{ name: "Second", turns: 1, ...spent }]);
    expect((await owner.call("agent_usage", { month: "2020-01" })).members).toEqual([]);
  });

  test("no harness starts with a key that would enter the box, or a model that it cannot reach", async () => {
    const owner = actor(service.url, (await client.call("account_create", { name: "Keys" })).key);
    const { id } = await owner.call("sandbox_start", { egress: { allow: [] } });
    const start = () =>
      owner.call("sandbox_agent", { id, action: "start", harness: "codex", baseUrl: "https://host.internal:9" });
    await expect(start()).rejects.toMatchObject({ hint: expect.stringContaining("secret-set OPENAI_API_KEY") });
    await owner.call("secret_set", { name: "OPENAI_API_KEY", value: "a-model-key" });
    await expect(start()).rejects.toThrow(/not bound to host.internal:9/);
    await owner.call("secret_set", { name: "OPENAI_API_KEY", value: "a-model-key", hosts: ["host.internal:9"] });
    await expect(start()).rejects.toThrow(/egress.allow does not list/);
    expect((await owner.call("sandbox_secrets", { id })).names).toEqual([]);
  });

  test("changes come out as a patch and as a branch, and leave the repository as it was", async () => {
    const { act, sh } = await puppetBox(client, { cwd: "repo" });
    const commit = "git -c user.name=a -c user.email=a@example.com commit -q";
    await sh(`git init -q --bare /tmp/remote; git clone -q /tmp/remote repo; cd repo; echo one > a; git add a; ${commit} -m a
      git push -q origin HEAD; echo two >> a; ${commit} -am b; echo new > 'b c'`);
    const before = await sh("cd repo; git status --short; git rev-parse HEAD");
    expect((await act("diff")).patch).toMatch(/\+two\n.*\+new\n$/s);
    const first = await act("push", { branch: "fix", prompt: "It's $(done)" });
    expect((await act("push", { branch: "fix" })).commit).toBe(first.commit);
    expect(await sh("cd repo; git status --short; git rev-parse HEAD")).toBe(before);
    await sh("echo newer > 'repo/b c'");
    await act("push", { branch: "fix", prompt: "More" });
    expect(await sh("cd /tmp/remote; git log --format=%s fix; git show 'fix:b c'")).toBe(
      "More\nIt's $(done)\nb\na\nnewer\n",
    );
    // With no remote, from where it stood when the agent came.
    await sh(`git init -q alone; cd alone; for year in 2020 2099; do
      echo $year >> a; git add a; GIT_COMMITTER_DATE=$year-01-01T00:00Z ${commit} -m $year; done`);
    const both = await Promise.all([act("diff", { cwd: "alone" }), act("diff")]);
    expect(both.map(({ patch }) => patch?.match(/^\+\w+$/gm))).toEqual([["+2099"], ["+newer"]]);
    await expect(act("push", { branch: "a..b" })).rejects.toThrow(/no name for a branch/);
    await expect(act("push", { cwd: "/tmp" })).rejects.toThrow(/no git repository/);
  });
});

test("turns that end or ask while the service is down are there when it is back, and none runs twice", async () => {
  const [ending, asking, cut] = await Promise.all([puppetBox(client), puppetBox(client), puppetBox(client)]);
  const begin = `fs.appendFileSync("runs", "x"); await until("/tmp/go");`;
  // The boxes learn of the service's end from the connection that it was serving.
  const watch = `node -e 'const c = require("net").connect(80, "parallelsandbox.internal"); c.on("error", () => {}).on("close", () => fs.writeFileSync("/tmp/go", "")).once("data", () => console.log("held")).write("GET / HTTP/1.1\\r\\nHost: a\\r\\n\\r\\n")'`;
  await ending.send(`say("before, "); ${begin} say("after")`);
  await asking.send(`${begin} say(await ask("May I?"))`);
  await cut.send(`${begin} if (fs.readFileSync("runs", "utf8") === "x") throw new Error("reset"); say("carried on")`);
  for (const { id, sh } of [ending, asking, cut]) {
    await eventually(() => sh("test -e runs"));
    await client.call("sandbox_exec", { id, cmd: watch, readyLog: "held" });
  }
  await service.kill();
  await service.start();
  expect(await ending.act("wait")).toMatchObject({ status: "done", reply: "before, after" });
  expect((await asking.act("wait")).pending).toMatchObject([{ title: "May I?" }]);
  expect((await asking.act("answer", { prompt: "no", waitSec: 50 })).reply).toBe("o2");
  expect(await cut.act("wait")).toMatchObject({ status: "done", reply: "carried on" });
  expect([await ending.sh("cat runs"), await asking.sh("cat runs")]).toEqual(["x", "x"]);
});
