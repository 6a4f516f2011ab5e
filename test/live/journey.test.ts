import { expect, test } from "vitest";
import { faultsOf, press, sizes, usePeople } from "../app/support.ts";
import { coloursIn, screenBox, useDesktop } from "../screen/support.ts";
import { sees } from "../support/browser.ts";
import { callerOf, connectAdapter, envFor } from "../support/mcp.ts";
import { eventually } from "../support/service.ts";
import { newMember } from "../teams/support.ts";
import { hasCursor, received, screenOf, showSignIn, showsColour } from "./support.ts";

const service = useDesktop();
const open = usePeople();
const permissions = ["clipboard-read", "clipboard-write"];

test.each(Object.entries(sizes))(
  "on a %s, a person takes over to type a password, unseen, and the agent gets the box back with their note",
  async (name, size) => {
    const box = await screenBox(service, { name: "billing" });
    const { id } = box;
    await showSignIn(box);
    const { mcp, close } = await connectAdapter({ ...envFor(service), PSBX_TOOL_TIMEOUT_SEC: "300" });
    const agent = { call: callerOf({ callTool: (request) => mcp.callTool(request, { timeout: 300_000 }) }), close };
    await agent.call("sandbox_shot", { id, record: "start" });
    const teammate = await open(await newMember(service, "member"), `/boxes/${id}/screen`);
    await showsColour(teammate, "00f");
    const page = await open(service, "/", { ...size, permissions });

    const asking = agent.call("sandbox_takeover", { id, note: `Sign in to the bank on your ${name}, please` });
    await page.getByRole("link", { name: `Sign in to the bank on your ${name}` }).click();
    await showsColour(page, "00f");
    await sees(teammate, "Somebody has taken over");
    expect(await screenOf(teammate).count()).toBe(0);
    expect((await agent.call("sandbox_status", { id })).status).toBe("takeover");
    await expect(agent.call("sandbox_shot", { id })).rejects.toThrow("A person holds the screen");
    const acting = agent.call("sandbox_act", { id, actions: [] });
    const running = box.exec("until [ -e done ]; do sleep 0.1; done");

    if (name === "phone") {
      await screenOf(page).tap();
      await hasCursor(box);
      await press(page, "Keyboard");
      expect(await page.evaluate("document.activeElement.inputMode")).toBe("text");
      // As a phone's keyboard does: text, and no keys.
      for (const text of ["Tr0ub4", "dor&é"]) await page.keyboard.insertText(text);
    } else {
      await screenOf(page).click();
      await hasCursor(box);
      await page.keyboard.type("Tr0ub4dor&éx");
      await page.keyboard.press("Backspace");
    }
    await page.keyboard.insertText("密碼");
    await showsColour(page, "f00");
    await page.evaluate("navigator.clipboard.writeText('-貼り付け')");
    await (name === "phone" ? press(page, "Paste") : page.keyboard.press("Control+v"));
    await box.sh("touch done");
    expect((await running).media).toBeUndefined();
    await page.keyboard.press("Enter");
    await received(box, "Tr0ub4dor&é密碼-貼り付け");
    await showsColour(page, "0f0");

    await page.getByLabel("Note").fill("Signed in. 請繼續");
    await page.reload();
    await showsColour(page, "0f0");
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
      // Colours take a moment to follow the scheme.
      await eventually(async () => expect(await faultsOf(page)).toEqual([]));
    }
    expect(await Promise.race([acting, asking, "both wait"])).toBe("both wait");
    await press(page, "Hand back");
    expect(await asking).toMatchObject({ outcome: "returned", note: "Signed in. 請繼續", takeoverUrl: page.url() });
    expect((await acting).title).toContain("got Tr0ub4dor");
    await sees(page, "The agent has the screen again");
    expect(await faultsOf(page)).toEqual([]);
    await showsColour(teammate, "0f0");

    // The page was red only while the password stood in it.
    const { path } = await agent.call("sandbox_shot", { id, record: "stop" });
    expect(await coloursIn(box.sh, path, 50, 400)).toEqual(["00f", "0f0"]);
    expect((await box.exec("timeout 5 xclip -o -selection clipboard")).stdout).toBe("");
    expect((await agent.call("sandbox_status", { id })).status).toBe("ready");
    await agent.call("sandbox_stop", { id, purge: true });
    await agent.close();
  },
);

test("the screen on a box's page comes back after a restart, and takes CJK text in quick pieces", async () => {
  const box = await screenBox(service, { name: "billing" });
  await showSignIn(box);
  const page = await open(service, `/boxes/${box.id}/screen`, sizes.desktop);
  await showsColour(page, "00f");
  await service.kill();
  await sees(page, "Reconnecting");
  await service.start();
  await showsColour(page, "00f");
  await screenOf(page).click();
  await hasCursor(box);
  const method = await page.context().newCDPSession(page);
  for (const text of ["n", "に", "にほん"]) {
    await method.send("Input.imeSetComposition", { text, selectionStart: text.length, selectionEnd: text.length });
  }
  const words = ["日本", "語", "と", " and ", "中文", "😀", "한글"];
  for (const word of words) await page.keyboard.insertText(word);
  await page.keyboard.press("Enter");
  await received(box, words.join(""));
  await eventually(async () => expect(await box.sh("xclip -o -selection clipboard 2>&1; true")).toMatch(/^Error/));
  expect(await faultsOf(page)).toEqual([]);
  await page.keyboard.press("Shift+Escape");
  expect(await page.evaluate("document.activeElement.tagName")).toBe("BODY");

  await page.setViewportSize(sizes.phone.viewport);
  await press(page, "Actual size");
  const scaleOf = (canvas: HTMLCanvasElement) => canvas.clientWidth / canvas.width;
  await eventually(async () => expect(await screenOf(page).evaluate(scaleOf)).toBe(1));
  expect(await faultsOf(page)).toEqual([]);

  const viewer = await open(await newMember(service, "viewer"), `/boxes/${box.id}/screen`);
  await sees(viewer, "View only");
  await showsColour(viewer, "0f0");
});

test("the terminal keeps its scrollback through a reload, and answers none of its old questions", async () => {
  const { id } = await service.box({ name: "billing" });
  const page = await open(service, `/boxes/${id}/terminal`, sizes.desktop);
  await sees(page, "/work#");
  await page.locator(".live-terminal").click();
  await page.keyboard.type(
    "ls --color /; printf '\\e[c'; read -sd c; printf '端末\\e[38;2;200;0;0m%s\\e[0m\\n' $((6*7))\n",
  );
  await sees(page, "端末42");
  await page.reload();
  const coloured = page.locator(".xterm-rows span", { hasText: /^42$/ });
  await eventually(async () =>
    expect(await coloured.evaluate((span) => getComputedStyle(span).color)).toBe("rgb(200, 0, 0)"),
  );
  await page.locator(".live-terminal").click();
  await page.keyboard.type("echo again$((1+1))\n");
  await sees(page, "again2");
  expect(await faultsOf(page)).toEqual([]);
  await page.keyboard.type("exit\n");
  await press(page, "Start a new one");
  await eventually(async () => expect(await page.locator(".xterm-rows").innerText()).toMatch(/^[^\n]*\/work#\s*$/));

  const phone = await open(service, `/boxes/${id}/terminal`, { ...sizes.phone, colorScheme: "dark" });
  await sees(phone, "/work#");
  await phone.locator(".live-terminal").tap();
  await phone.keyboard.type("ls --color /; echo began$((1+1)); sleep 999\n");
  await sees(phone, "began2");
  await press(phone, "Ctrl+C");
  await sees(phone, "^C");
  expect(await faultsOf(phone)).toEqual([]);
});
