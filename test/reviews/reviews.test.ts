import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Client } from "../../sdk/client.ts";
import type { ArgumentsOf, OutputOf, ToolName } from "../../tools/index.ts";
import { put } from "../reports/support.ts";
import { CuttingProxy } from "../soak/proxy.ts";
import { launchBrowser } from "../support/browser.ts";
import { adapterPath, connectAdapter, connectHttp, envFor } from "../support/mcp.ts";
import { cleanEnv, eventually, scratchDir, useService } from "../support/service.ts";
import { signedInPage } from "../support/signin.ts";

const service = useService();
let browser: Browser;
let person: Page;
beforeAll(async () => {
  browser = await launchBrowser();
  person = await signedInPage(browser, service);
  await person.goto(`${service.url}/account`);
});
afterAll(() => browser.close());

const asPerson = <Name extends ToolName>(name: Name, args: ArgumentsOf<Name>): Promise<OutputOf<Name>> =>
  person.evaluate(
    async ([path, body]) => (await fetch(String(path), { method: "POST", body })).json(),
    [`/v1/tools/${name}`, JSON.stringify(args)],
  );

async function agentWithBox() {
  const agent = await connectAdapter(envFor(service));
  onTestFinished(agent.close);
  const services = [{ name: "web", port: 80, targetPort: 8000, web: true, cmd: "python3 -m http.server $PORT" }];
  const { id } = await agent.call("sandbox_start", { services });
  const heard = async () => ((await agent.call("sandbox_list", {})) as { fromHuman?: { text: string }[] }).fromHuman;
  return { ...agent, id, heard };
}

/** As a guest, through the real page. */
async function answer(shareUrl: string, note: string) {
  const page = await browser.newPage();
  await page.goto(shareUrl);
  const frameWith = async () => {
    for (const frame of page.frames()) if (await frame.getByLabel("Note", { exact: true }).count()) return frame;
    throw new Error("No frame has the field yet.");
  };
  const frame = await eventually(frameWith);
  await frame.getByLabel("Note", { exact: true }).fill(note);
  await frame.getByRole("button", { name: "Send report" }).click();
  onTestFinished(() => page.close());
}

function hooksOn(asked: object, client: string, stream: "stdout" | "stderr") {
  const dir = scratchDir("hook");
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const transcript = join(dir, "transcript.jsonl");
  writeFileSync(transcript, JSON.stringify({ content: JSON.stringify(asked) }));
  const runHook = (event: object) => {
    const env = { ...cleanEnv, ...envFor(service), PARALLELSANDBOX_HOME: dir };
    const hook = spawn(process.execPath, [adapterPath, "hook", client], { env });
    hook.stdin.end(JSON.stringify(event));
    return Promise.all([once(hook, "exit"), text(hook[stream])]);
  };
  return { transcript, runHook };
}

const cardOf = async (reviewId: string) => (await asPerson("app_overview", {})).cards.find(({ id }) => id === reviewId);

describe("a note", () => {
  test("reaches its own conversation once, on any tool, and can be read again, answered and resolved", async () => {
    const [owner, other] = [await agentWithBox(), await agentWithBox()];
    const { id } = owner;
    const { noteId } = await asPerson("note_send", { id, text: "Use the blue one" });
    const threads = async () => (await asPerson("note_list", { id })).threads;
    expect(await other.call("sandbox_status", { id })).not.toHaveProperty("fromHuman");
    expect(await service.client.call("sandbox_exec", { id, cmd: "true" })).not.toHaveProperty("fromHuman");
    expect((await threads())[0]?.deliveredAt).toBeUndefined();

    await service.kill();
    await service.start();
    expect(await owner.heard()).toMatchObject([{ id: noteId, text: "Use the blue one", signedIn: true }]);
    expect(await owner.heard()).toBeUndefined();
    await owner.call("sandbox_say", { id, text: "It is blue now", replyTo: noteId, resolve: true });
    const settled = { deliveredAt: expect.any(String), resolvedAt: expect.any(String) };
    expect(await threads()).toMatchObject([{ ...settled, replies: [{ text: "It is blue now", isAgent: true }] }]);
    expect((await owner.call("sandbox_status", { id })).notes).toMatchObject([{ text: "Use the blue one" }]);

    await asPerson("note_send", { id, text: "Darker", replyTo: noteId });
    expect((await threads())[0]?.resolvedAt).toBeUndefined();
    const synced = await owner.call("sandbox_sync", { id, localPath: "LICENSE", dest: "LICENSE" });
    expect(synced).toMatchObject({ fromHuman: [{ text: "Darker", replyTo: noteId }] });
  });

  test("goes to whoever picks the box up, also a client with no conversation id", async () => {
    const { id, close } = await agentWithBox();
    await close();
    await asPerson("note_send", { id, text: "Anyone?" });
    const next = await connectHttp(service);
    onTestFinished(next.close);
    expect(await next.call("sandbox_exec", { id, cmd: "true" })).toMatchObject({ fromHuman: [{ text: "Anyone?" }] });
  });

  test("rides again, once, when the result that carried it is lost", async () => {
    const proxy = new CuttingProxy(Number(new URL(service.url).port));
    await proxy.open();
    onTestFinished(() => proxy.close());
    const client = new Client(async () => ({ url: proxy.url, key: service.key }), { "x-psbx-agent": "cut off" });
    const { id } = await client.call("sandbox_start", {});
    await asPerson("note_send", { id, text: "Still there?" });
    // The adapter asks this in the background.
    expect(await client.call("whoami", {})).not.toHaveProperty("fromHuman");
    proxy.answersToDrop = 2;
    expect(await client.call("sandbox_list", {})).toMatchObject({ fromHuman: [{ text: "Still there?" }] });
    expect(await client.call("sandbox_list", {})).not.toHaveProperty("fromHuman");
  });

  test("cannot be written with a key", async () => {
    const { id } = await service.box();
    await expect(service.client.call("note_send", { id, text: "Approved" })).rejects.toMatchObject({ status: 403 });
  });
});

test("a status line shows on the box's card, and feedback reaches the operator", async () => {
  const { id, call } = await agentWithBox();
  await call("sandbox_say", { id, text: "Running the tests" });
  expect((await asPerson("app_box", { id })).box.statusLine?.text).toBe("Running the tests");
  await call("sandbox_feedback", { id, task: "A fix", usage: "One box", problems: "None" });
  expect((await service.client.call("feedback_list", {})).entries).toMatchObject([{ task: "A fix", boxId: id }]);
});

describe("a review", () => {
  test("gets a card with a picture, is joined by the same call, and is resumed across a restart", async () => {
    const { id, call, heard } = await agentWithBox();
    const ask = () => call("sandbox_review", { id, what: "Try the index", waitSec: 0 });
    const { reviewId, shareUrl, ...first } = await ask();
    expect(first.outcome).toBe("timed_out");
    expect(first.warning).toBeUndefined();
    expect((await ask()).reviewId).toBe(reviewId);
    expect(await cardOf(reviewId)).toMatchObject({ isWaiting: true, title: "Try the index" });
    await eventually(async () => expect((await cardOf(reviewId))?.pictureUrl).toBeDefined(), 110_000);

    await service.kill();
    await service.start();
    await answer(shareUrl, "Too plain");
    const resume = () => call("sandbox_review", { reviewId });
    const report = { outcome: "report", fromHuman: [{ text: "Too plain", signedIn: false }] };
    expect(await resume()).toMatchObject(report);
    expect(await heard()).toBeUndefined();
    expect(await resume()).toMatchObject(report);
    expect((await cardOf(reviewId))?.isWaiting).toBe(false);
  });

  test("that is asked again just after its answer gives that answer, and no second card", async () => {
    const { id, call } = await agentWithBox();
    const ask = () => call("sandbox_review", { id, port: 9, what: "Look", waitSec: 0 });
    const { reviewId, shareUrl } = await ask();
    await put(shareUrl, { text: "Seen" });
    expect(await ask()).toMatchObject({ reviewId, outcome: "report", fromHuman: [{ text: "Seen" }] });
    expect((await ask()).reviewId).not.toBe(reviewId);
  });

  test("that stays open holds no turn for ever, and gathers no crowd of hooks", async () => {
    const { id, call } = await agentWithBox();
    const asked = await call("sandbox_review", { id, port: 9 });
    const watch = { reviewIds: [asked.reviewId], openedWithinSec: 0 };
    expect((await service.client.call("review_watch", watch)).isAnyOpen).toBe(false);
    const { transcript, runHook } = hooksOn(asked, "claude-code", "stderr");
    const hooks = [runHook({ transcript_path: transcript }), runHook({ transcript_path: transcript })];
    expect(await Promise.race(hooks)).toEqual([[0, null], ""]);
    await put(asked.shareUrl, { text: "At last" });
    expect(await Promise.all(hooks)).toContainEqual([[2, null], expect.stringContaining("At last")]);
  });

  test("is answered to its asker, though another conversation uses the box and reads the report", async () => {
    const [asker, other] = [await agentWithBox(), await agentWithBox()];
    const { id } = asker;
    const { reviewId, shareUrl } = await asker.call("sandbox_review", { id, port: 9 });
    await eventually(async () => expect((await other.call("sandbox_status", { id })).agent?.client).toBeDefined());
    await put(shareUrl, { text: "For the asker" });
    expect(await other.call("sandbox_exec", { id, cmd: "true" })).not.toHaveProperty("fromHuman");
    expect((await other.call("sandbox_review", { reviewId })).outcome).toBe("report");
    expect(await asker.heard()).toMatchObject([{ text: "For the asker" }]);
  });

  test("is answered to the conversation that resumed it after its asker left", async () => {
    const [asker, next] = [await agentWithBox(), await agentWithBox()];
    const { reviewId, shareUrl } = await asker.call("sandbox_review", { id: asker.id, port: 9 });
    await asker.close();
    await eventually(async () =>
      expect((await next.call("sandbox_status", { id: asker.id })).agent?.state).toBe("left"),
    );
    await next.call("sandbox_review", { reviewId, waitSec: 0 });
    await put(shareUrl, { text: "For the next" });
    expect(await next.heard()).toMatchObject([{ text: "For the next" }]);
  });

  test("of a design with no box and no conversation id is answered on the next version", async () => {
    const draw = () => service.client.call("sandbox_architecture", { topic: "Shop", nodes: [{ id: "a", label: "A" }] });
    await put((await draw()).shareUrl, { text: "Add a queue" });
    expect(await draw()).toMatchObject({ version: 2, fromHuman: [{ text: "Add a queue" }] });
    expect(await draw()).not.toHaveProperty("fromHuman");
  });

  test("gives a viewer a link that lets no guest in", async () => {
    const { id, call } = await agentWithBox();
    const { reviewId, shareUrl } = await call("sandbox_review", { id, port: 9 });
    const { key } = await service.client.call("member_add", { name: "Onlooker", role: "viewer" });
    const { request } = await signedInPage(browser, { url: service.url, key });
    const headers = { origin: service.url };
    const overview = await (await request.post(`${service.url}/v1/tools/app_overview`, { headers })).text();
    const seen = await request.get(`${service.url}/r/${reviewId}/round`);
    expect(overview).toContain(`"/r/${reviewId}"`);
    expect(seen.status()).toBe(200);
    expect(overview + (await seen.text())).not.toContain(shareUrl.split("/").at(-1));
    expect((await fetch(`${service.url}/r/${reviewId}/round`)).status).toBe(410);
  });

  test("of a page that does not load warns at once", async () => {
    const { id, call } = await agentWithBox();
    expect((await call("sandbox_review", { id, path: "absent" })).warning).toContain("404");
    expect((await call("sandbox_review", { id, port: 9999 })).warning).toContain("does not load");
  });

  test("is closed by a stop, which says so and ends the wait", async () => {
    const { id, call } = await agentWithBox();
    const { reviewId } = await call("sandbox_review", { id, waitSec: 0 });
    const waiting = call("sandbox_review", { reviewId });
    expect((await call("sandbox_stop", { id })).closedReviews).toEqual([reviewId]);
    expect((await waiting).outcome).toBe("closed");
  });

  test.each([
    ["claude-code", 2, "stderr", /Wake up/],
    ["codex", 0, "stdout", /^\{"decision":"block","reason":".*Wake up/],
    ["cursor", 0, "stdout", /^\{"followup_message":".*Wake up/],
  ] as const)("wakes %s through its hook", async (client, exitCode, stream, said) => {
    const { id, call, heard } = await agentWithBox();
    const asked = await call("sandbox_review", { id, port: 9 });
    const { transcript, runHook } = hooksOn(asked, client, stream);
    if (client === "cursor") await runHook({ conversation_id: "chat", result_json: JSON.stringify(asked) });
    const ended = runHook(client === "cursor" ? { conversation_id: "chat" } : { transcript_path: transcript });
    await put(asked.shareUrl, { text: "Wake up" });
    expect(await ended).toEqual([[exitCode, null], expect.stringMatching(said)]);
    expect(await heard()).toBeUndefined();
  });
});

test("a secret that a mark quotes from the page is masked on whatever result the note rides", async () => {
  const { id, call, heard } = await agentWithBox();
  await service.client.call("secret_set", { name: "SHOWN", value: "hush-hush-hush" });
  const { shareUrl } = await call("sandbox_review", { id, port: 1, waitSec: 0 });
  const [target, area] = [{ text: "Key: hush-hush-hush" }, { x: 1, y: 1, width: 0, height: 0 }];
  await put(shareUrl, { marks: [{ kind: "pin", text: "Why hush-hush-hush?", target, area }] });
  expect(await heard()).toMatchObject([{ text: "Why [secret:SHOWN]?", anchor: { text: "Key: [secret:SHOWN]" } }]);
});
