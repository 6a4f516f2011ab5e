import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Client } from "../../sdk/client.ts";
import { launchBrowser } from "../support/browser.ts";
import { eventually, TestService } from "../support/service.ts";
import { colourAt, coloursIn, download, screenBox, useDesktop } from "./support.ts";

const service = useDesktop();

const toggle = `<input autofocus><body style=background:red onkeydown="document.body.style.background = event.key === 'b' ? 'blue' : 'lime'">`;
const goto = { action: "goto", url: "localhost:8000" } as const;

test("a command that changes the screen keeps a screenshot and a recording, and one that does not keeps none", async () => {
  const box = await screenBox(service, { name: "Paint", goal: "Try 100% of the colours" });
  expect((await box.exec("true")).media).toBeUndefined();
  expect(await box.sh("ps -eo comm")).not.toMatch(/Xtigervnc|openbox|chromium/);
  expect((await box.exec("xdotool getdisplaygeometry; sleep 1")).media).toBeUndefined();
  await box.serve({ "index.html": toggle });
  await box.act([goto]);
  // The caret goes on blinking.
  await eventually(async () => expect((await box.exec("sleep 1.5")).media).toBeUndefined());

  const { media = [] } = await box.exec("xdotool key b; sleep 1", { note: "Turn it Blue" });
  expect(media.map(({ kind }) => kind)).toEqual(["screenshot", "recording"]);
  expect(await colourAt(await download(media[0]?.url), 300, 500)).toBe("00f");
  expect(await coloursIn(box.sh, "$(ls .sbx/shots/*.mp4 | tail -1)", 300, 500)).toEqual(["f00", "00f"]);

  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.setContent(`<video muted autoplay src="${media[1]?.url}"></video>`);
  await page.waitForFunction("document.querySelector('video').ended");
  expect(await page.evaluate("document.querySelector('video').videoWidth")).toBe(1280);

  // With nowhere to keep evidence, the display and its windows stay.
  const display = await box.sh("rm -r .sbx/shots; touch .sbx/shots; pgrep Xtigervnc");
  expect(await box.sh("xdotool key g; sleep 1; pgrep Xtigervnc")).toBe(display);

  await service.client.call("sandbox_stop", { id: box.id, purge: true });
  const { steps } = await service.client.call("sandbox_media", { query: "turn it blue" });
  expect(steps).toMatchObject([{ boxId: box.id, boxName: "Paint", note: "Turn it Blue", media: [{}, {}] }]);
  expect(await colourAt(await download(steps[0]?.media[0]?.url), 300, 500)).toBe("00f");
});

test("a command that outlasts its call leaves its evidence when it ends", async () => {
  const box = await screenBox(service);
  const response = await fetch(`${service.url}/v1/tools/sandbox_exec`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${service.key}`,
      "content-type": "application/json",
      "x-psbx-tool-wait-sec": "1",
    },
    body: JSON.stringify({
      id: box.id,
      cmd: "/.sbx/boxd/desktop/run xev >/dev/null & until [ -e go ]; do sleep 0.1; done",
    }),
  });
  expect(await response.json()).toMatchObject({ stillRunning: true });
  await eventually(() => box.shot({ target: "window" }));
  await box.sh("touch go");
  await eventually(async () =>
    expect((await service.client.call("sandbox_media", { query: "xev" })).steps).toMatchObject([{ media: [{}, {}] }]),
  );
});

test("the list pages without gaps, takes its query as plain text, and is the account's alone", async () => {
  const box = await screenBox(service);
  for (const note of ["50% one", "500 two", "50% three"]) await box.shot({ note });
  const list = (more: object) => service.client.call("sandbox_media", { boxId: box.id, ...more });
  const notesOf = async (more: object) => (await list(more)).steps.map(({ note }) => note);
  const { nextCursor, steps } = await list({ limit: 2 });
  expect(await notesOf({ cursor: nextCursor })).toEqual(["50% one"]);
  expect(await notesOf({ query: "50%" })).toEqual(["50% three", "50% one"]);
  expect(await notesOf({ since: steps[1]?.at, until: steps[1]?.at })).toEqual(["500 two"]);
  await expect(list({ until: "soon" })).rejects.toThrow(/^until: /);
  const { key } = await service.client.call("account_create", { name: "Other" });
  const other = new Client(async () => ({ url: service.url, key }));
  expect((await other.call("sandbox_media", { boxId: box.id })).steps).toEqual([]);
});

test("media past their age are deleted, and their URLs die", async () => {
  const own = new TestService(["--media-days", "0.00003"]);
  onTestFinished(own.close);
  const { url = "" } = await (await screenBox(await own.start())).shot();
  await eventually(async () => expect((await fetch(url)).status).toBe(410));
  expect((await own.client.call("sandbox_media", {})).steps).toEqual([]);
  await eventually(() => expect(readdirSync(join(own.data, "files/downloads"))).toEqual([]));
});

test("past an account's room, its oldest media go first", async () => {
  const size = (await download((await (await screenBox(service)).shot()).url)).length;
  const own = new TestService(["--media-gib", String((2.5 * size) / 2 ** 30)]);
  onTestFinished(own.close);
  const box = await screenBox(await own.start());
  const shots = [];
  for (let index = 0; index < 5; index++) shots.push(await box.shot({ note: `${index}` }));
  await eventually(async () =>
    expect((await own.client.call("sandbox_media", {})).steps.map(({ note }) => note)).toEqual(["4", "3"]),
  );
  expect((await fetch(shots[0]?.url ?? "")).status).toBe(410);
});

test("a secret in a step is masked before it is stored, so no query finds it", async () => {
  const value = "correct-horse-battery";
  await service.client.call("secret_set", { name: "PHRASE", value });
  const box = await screenBox(service);
  await box.shot({ note: `Typed ${value}` });
  const found = async (query: string) => (await service.client.call("sandbox_media", { boxId: box.id, query })).steps;
  expect(await found("horse")).toEqual([]);
  expect(await found("typed")).toMatchObject([{ note: "Typed [secret:PHRASE]" }]);
});
