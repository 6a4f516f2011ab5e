import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import sharp from "sharp";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import type { Submission } from "../../tools/reports.ts";
import { column } from "../operating/support.ts";
import { get, navigation } from "../previews/support.ts";
import { ageRecords } from "../signin/support.ts";
import { connectHttp } from "../support/mcp.ts";
import { eventually, useService } from "../support/service.ts";
import { actor, asPerson } from "../teams/support.ts";
import { type Agent, ask, coloursOf, plainBox, png, put, withPictures } from "./support.ts";

/** An OpenAI-compatible endpoint. */
const speech = { isDown: false, givesTimes: true, heard: [] as object[] };
const endpoint = createServer(async (request, response) => {
  const headers = { "content-type": request.headers["content-type"] ?? "" };
  const form = await new Response(await buffer(request), { headers }).formData();
  const [file, isTimed] = [form.get("file") as File, form.get("response_format") === "verbose_json"];
  if (speech.isDown || (isTimed && !speech.givesTimes)) return response.writeHead(speech.isDown ? 503 : 400).end();
  const {
    url,
    headers: { authorization },
  } = request;
  speech.heard.push({ url, authorization, model: form.get("model"), name: file.name, size: file.size });
  const segments = [
    { start: 0, end: 2, text: " Look here." },
    { start: 6, end: 8, text: " And here." },
  ];
  response.end(JSON.stringify({ text: "Look here. And here.", segments: isTimed ? segments : undefined }));
});
await once(endpoint.listen(0, "127.0.0.1"), "listening");

const base = `http://127.0.0.1:${(endpoint.address() as AddressInfo).port}/v1/`;
const service = useService(["--transcribe-url", base], { PARALLELSANDBOX_TRANSCRIBE_KEY: "sk-speech" });
let agent: Agent;
let id: string;
let count = 0;

beforeAll(async () => {
  agent = await connectHttp(service);
  ({ id } = await plainBox(service));
});
afterAll(() => Promise.all([agent.close(), endpoint.close()]));

const review = () => ask(agent, { id, what: `Round ${++count}` });
const picture = async (colour: string, width?: number) => new Blob([await png(colour, width)], { type: "image/png" });
const voice = new Blob([Buffer.from("\x1a\x45\xdf\xa3 a voice", "latin1")], { type: "audio/webm" });
const recording = { id: "rec_1", durationSec: 9, audio: "voice", frames: [], speech: [] };
const pin = (atSec: number): Submission["marks"][number] => ({
  kind: "pin",
  text: "",
  area: { x: 1, y: 1, width: 0, height: 0 },
  target: {},
  during: { recordingId: "rec_1", atSec },
});

/** The service keeps pictures of its own for each review's card, so only files of this size are counted. */
function keptFilesOf(size: number): number {
  const folder = join(service.data, "files/downloads");
  const sizes = readdirSync(folder).map((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size);
  return sizes.filter((one) => one === size).length;
}

test("a report that is sent twice at once, and again after it ended its link, is one report", async () => {
  const { shareUrl, answer } = await review();
  const a = await picture("teal", 333);
  const send = () => put(shareUrl, { text: "Once", attachments: ["a"] }, { id: `rpt_${"a".repeat(20)}`, files: { a } });
  expect((await Promise.all([send(), send()])).map(({ status }) => status)).toContain(200);
  expect(await send()).toMatchObject({ status: 200 });
  expect((await answer()).fromHuman).toMatchObject([{ text: "Once", author: "Guest", signedIn: false }, {}]);
  expect(keptFilesOf(a.size)).toBe(1);
  expect(await put(shareUrl, { text: "Twice" })).toMatchObject({ status: 410, error: "This review is over." });
  const other = await review();
  expect(await put(other.shareUrl, { text: "Mine" }, { id: `rpt_${"a".repeat(20)}` })).toMatchObject({ status: 409 });
});

test("a member can answer at the link for members, which lets no guest answer", async () => {
  const { reviewId, answer } = await review();
  const link = `${service.url}/r/${reviewId}`;
  expect(await put(link, { text: "Guessed" })).toMatchObject({ status: 410 });
  const { headers } = await asPerson(actor(service.url, service.key));
  expect(await put(link, { text: "Passed on" }, { headers })).toMatchObject({ status: 200 });
  expect((await answer()).fromHuman).toMatchObject([{ text: "Passed on", signedIn: true }]);
});

test("no key, no made-up pass and no page of the preview can answer", async () => {
  const { shareUrl, reviewId } = await review();
  const { credentialId, member } = await service.client.call("whoami", {});
  const preview = (await get(shareUrl)).headers.location ?? "";
  for (const headers of [
    { authorization: `Bearer ${service.key}` },
    { "x-psbx-pass": `${member.id}.${credentialId}.${"A".repeat(43)}` },
    { origin: new URL(preview).origin },
  ] as Record<string, string>[]) {
    expect(await put(shareUrl, { text: "Ship it" }, { headers })).toMatchObject({ status: 403 });
  }
  const headers = { ...navigation, "x-psbx-key": service.key };
  expect((await get(new URL("/", preview).href, { headers })).body).not.toContain("/__psbx/review/");
  expect((await get(new URL("/__psbx/review/panel", preview).href, { headers })).status).toBe(404);
  expect(await agent.call("sandbox_review", { reviewId, waitSec: 0 })).toMatchObject({ outcome: "timed_out" });
});

test("a guest's cookie opens the round's port alone, and only until the link is revoked", async () => {
  const { shareUrl, reviewId } = await review();
  const entered = await get((await get(shareUrl)).headers.location ?? "");
  const [page, cookie] = [entered.headers.location ?? "", entered.headers["set-cookie"]?.[0]?.split(";")[0]];
  expect((await get(page, { headers: { ...navigation, cookie } })).body).toContain("/__psbx/review/page.js");
  expect((await get(page.replace("8000", "8001"), { headers: { cookie } })).status).toBe(401);
  await service.client.call("review_revoke", { reviewId });
  expect((await get(page, { headers: { cookie } })).status).toBe(401);
  expect((await get(shareUrl)).status).toBe(410);
  expect(await put(shareUrl, { text: "Late" })).toMatchObject({ status: 410 });
});

test("no cache may keep what a link answers, which depends on who asks", async () => {
  const { shareUrl } = await review();
  const opened = await get(shareUrl);
  const entered = await get(opened.headers.location ?? "");
  const headers = { cookie: entered.headers["set-cookie"]?.[0]?.split(";")[0] };
  const panel = await get(new URL("/__psbx/review/panel", entered.headers.location).href, { headers });
  const answers = [opened, panel, await get(`${shareUrl}/round`)];
  expect(answers.map(({ status, headers }) => `${status} ${headers["cache-control"]}`)).toEqual([
    "303 no-store",
    "302 no-store",
    "200 no-store",
  ]);
});

test("the files that came with a report go with their design", async () => {
  const nodes = [{ id: "api", label: "API" }];
  const { shareUrl, designId } = await service.client.call("sandbox_architecture", { topic: "Doomed", nodes });
  const a = await picture("navy", 555);
  await put(shareUrl, { attachments: ["a"] }, { files: { a } });
  const query = `select id from downloads where bytes = ${a.size} and keptUntil > ${Date.now()}`;
  const kept = () => column(service.data, query);
  expect(kept()).toHaveLength(1);
  await service.client.call("design_delete", { designId });
  expect(kept()).toEqual([]);
});

test("a bad report is refused by its cause, leaves no file behind, and leaves the round open", async () => {
  const { shareUrl, answer } = await review();
  const a = await picture("olive", 777);
  const page = (type: string) => new Blob(["<svg onload='alert(1)'/>"], { type });
  const cases: [Partial<Submission>, Record<string, Blob>, RegExp][] = [
    [{ text: " \n" }, {}, /is empty/],
    [{ text: "x".repeat(10_001) }, {}, /^text: /],
    [{ attachments: ["a", "b"] }, { a }, /is missing/],
    [{ attachments: ["a"] }, { a, b: a }, /stray file/],
    [{ attachments: ["a", "b"] }, { a, b: voice }, /stray file/],
    [{ attachments: ["a", "b"] }, { a, b: page("image/png") }, /is not the image\/png/],
    [{ attachments: ["a", "b"] }, { a, b: page("image/svg+xml") }, /is of the type image\/svg/],
  ];
  for (const [report, files, cause] of cases) {
    expect(await put(shareUrl, report, { files })).toMatchObject({ status: 400, error: expect.stringMatching(cause) });
  }
  expect((await put(shareUrl, { text: "x".repeat(4 * 2 ** 20) })).error).toContain("over 4 MiB");
  const url = `${shareUrl}/reports/rpt_${"b".repeat(20)}`;
  expect((await fetch(url, { method: "PUT", body: "{}" })).status).toBe(400);
  const huge = request(url, { method: "PUT", headers: { "content-length": 200 * 2 ** 20 + 1 } }).on("error", () => {});
  huge.flushHeaders();
  expect((await once(huge, "response"))[0].statusCode).toBe(413);
  huge.destroy();
  expect(keptFilesOf(a.size)).toBe(0);
  await put(shareUrl, { outcome: "done" });
  expect(await answer()).toMatchObject({ outcome: "done" });
});

test("an upload that breaks off leaves no file behind", async () => {
  const { shareUrl } = await review();
  const [a, body] = [await picture("plum", 555), new FormData()];
  body.set(
    "report",
    JSON.stringify({ outcome: "report", text: "", marks: [], attachments: ["a", "b"], recordings: [] }),
  );
  for (const name of ["a", "b"]) body.set(name, a);
  const whole = new Response(body);
  const bytes = Buffer.from(await whole.arrayBuffer());
  const headers = { "content-type": whole.headers.get("content-type") ?? "", "content-length": bytes.length };
  const upload = request(`${shareUrl}/reports/rpt_${"c".repeat(20)}`, { method: "PUT", headers }).on("error", () => {});
  upload.write(bytes.subarray(0, -100));
  await eventually(() => expect(keptFilesOf(a.size)).toBe(1));
  upload.destroy();
  await eventually(() => expect(keptFilesOf(a.size)).toBe(0));
});

test("a large picture is shrunk for the model, and a broken one never reaches it", async () => {
  const { shareUrl, answer } = await review();
  const large = await picture("red", 3000);
  const files = { large, broken: large.slice(0, 60, "image/png") };
  await put(shareUrl, { attachments: ["large", "broken"] }, { files });
  const { pictures, images, warning } = await answer();
  expect(pictures).toHaveLength(1);
  expect((await sharp(Buffer.from(pictures[0]?.data ?? "", "base64")).metadata()).width).toBe(1568);
  expect(warning).toContain("1 of 2 pictures");
  expect((await (await fetch(images?.[0]?.url ?? "")).blob()).size).toBe(large.size);
});

test("a recording's frame is the one that showed at that second, and it is no other account's to read", async () => {
  const { shareUrl } = await review();
  const frames = [
    { atSec: 0.2, file: "red" },
    { atSec: 4, file: "blue" },
  ];
  const files = { voice, red: await picture("red"), blue: await picture("blue") };
  const recordings = [{ ...recording, frames, speech: [{ startSec: 0, endSec: 1, text: "Hello" }] }];
  const { id: reportId } = await put(shareUrl, { recordings }, { files });
  for (const [at, colour] of [
    [0, [255, 0, 0]],
    [3.9, [255, 0, 0]],
    [4, [0, 0, 255]],
    [9, [0, 0, 255]],
  ] as [number, number[]][]) {
    const { pictures } = await withPictures(agent, "sandbox_report", { reportId, recordingId: "rec_1", at });
    expect((await coloursOf(pictures[0], 40))(colour, [5, 5]), `at ${at}`).toBe(true);
  }
  await expect(agent.call("sandbox_report", { reportId, recordingId: "x" })).rejects.toMatchObject({
    hint: expect.stringContaining("rec_1"),
  });
  expect(speech.heard, "what the browser wrote down goes to no endpoint").toEqual([]);
  const stranger = await connectHttp({
    url: service.url,
    ...(await service.client.call("account_create", { name: "Other" })),
  });
  await expect(stranger.call("sandbox_report", { reportId })).rejects.toMatchObject({ code: "not_found" });
  await stranger.close();
});

test("the operator's endpoint transcribes once, and while it is down the report and its audio still arrive", async () => {
  const { shareUrl, answer } = await review();
  speech.isDown = true;
  const { id: reportId } = await put(
    shareUrl,
    { marks: [pin(5.5), pin(1)], recordings: [recording] },
    { files: { voice } },
  );
  const first = await answer();
  expect(first.transcripts).toMatchObject([{ source: "none", warning: expect.stringContaining("answered 503") }]);
  expect((await (await fetch(first.recordings?.[0]?.audioUrl ?? "")).blob()).size).toBe(voice.size);
  speech.isDown = false;
  const segments = [
    { startSec: 0, endSec: 2, text: "Look here.", marks: [2] },
    { startSec: 6, endSec: 8, text: "And here.", marks: [1] },
  ];
  for (const _ of [1, 2]) {
    const { transcripts } = await agent.call("sandbox_report", { reportId });
    expect(transcripts).toEqual([{ recordingId: "rec_1", source: "service", segments }]);
  }
  const asked = { url: "/v1/audio/transcriptions", authorization: "Bearer sk-speech", model: "whisper-1" };
  expect(speech.heard).toEqual([{ ...asked, name: "voice.webm", size: voice.size }]);
});

test("a model that gives no times still gives its text", async () => {
  const { shareUrl } = await review();
  speech.givesTimes = false;
  const { id: reportId } = await put(shareUrl, { recordings: [recording] }, { files: { voice } });
  const { transcripts } = await agent.call("sandbox_report", { reportId });
  expect(transcripts?.[0]?.segments).toEqual([{ startSec: 0, endSec: 9, text: "Look here. And here." }]);
});

test("a report at each of its limits arrives whole, and one past any is refused by name", async () => {
  const { shareUrl, answer } = await review();
  const fullest = (more: Partial<Record<keyof Submission, number>> = {}) => ({
    text: "x".repeat(10_000 + (more.text ?? 0)),
    marks: Array(50 + (more.marks ?? 0)).fill(pin(1)),
    attachments: Array(30 + (more.attachments ?? 0)).fill("a"),
    recordings: Array(5 + (more.recordings ?? 0)).fill({
      ...recording,
      speech: [{ startSec: 0, endSec: 1, text: "Hi" }],
    }),
  });
  const files = { a: await picture("teal"), voice };
  for (const field of Object.keys(fullest())) {
    const refused = await put(shareUrl, fullest({ [field]: 1 }), { files });
    expect(refused).toMatchObject({ status: 400, error: expect.stringContaining(field) });
  }
  expect(await put(shareUrl, fullest(), { files })).toMatchObject({ status: 200 });
  // The text, each mark, one for the pictures, and each recording.
  expect((await answer()).fromHuman).toHaveLength(1 + 50 + 1 + 5);
});

test("a round takes 8 uploads at once, of 200 MiB each, and another when one has broken off", async () => {
  const { shareUrl } = await review();
  const headers = { "content-type": "multipart/form-data; boundary=b", "content-length": 200 * 2 ** 20 };
  const uploads = Array.from({ length: 9 }, () => {
    const upload = request(`${shareUrl}/reports/rpt_${"d".repeat(20)}`, { method: "PUT", headers });
    upload.on("error", () => {}).flushHeaders();
    onTestFinished(() => void upload.destroy());
    return upload;
  });
  const [{ statusCode, req: refused }] = await Promise.race(uploads.map((upload) => once(upload, "response")));
  expect([statusCode, (await put(shareUrl, { text: "Mine" })).status]).toEqual([429, 429]);
  uploads.find((upload) => upload !== refused)?.destroy();
  await eventually(async () => expect((await put(shareUrl, { text: "Mine" })).status).toBe(200));
});

test("8 pictures are inline, and a report's files are gone after 30 days while its words stay", async () => {
  const attachments = Array(9).fill("a");
  const { id: reportId } = await put(
    (await review()).shareUrl,
    { attachments },
    { files: { a: await picture("red") } },
  );
  async function readAt(days: number) {
    const createdAt = Date.now() - Math.round(days * 86_400_000);
    ageRecords(service, `update reports set createdAt = ${createdAt} where id = '${reportId}'`);
    return withPictures(agent, "sandbox_report", { reportId });
  }
  expect(await readAt(29.99)).toMatchObject({ pictures: { length: 8 }, images: { length: 9 } });
  expect(await readAt(30.01)).toMatchObject({
    images: [],
    fromHuman: [{}],
    warning: expect.stringContaining("30 days"),
  });
});
