import { once } from "node:events";
import { expect, test } from "vitest";
import { ASK_AGAIN, SHELL_EXITED } from "../../tools/live.ts";
import { screenBox, useDesktop } from "../screen/support.ts";
import { eventually } from "../support/service.ts";
import { actor, asPerson, newMember } from "../teams/support.ts";
import { GREETING, openSocket, received, showSignIn } from "./support.ts";

const service = useDesktop();
const person = async (role: "member" | "viewer") => asPerson(await newMember(service, role));
const urlOf = (id: string, what: string) => `${service.url}/v1/boxes/${id}/${what}`;

const pointerAt = (x: number) => Buffer.from([5, 0, 0, x, 0, 7]);
const ASK_FOR_CORNER = Buffer.from([3, 0, 0, 0, 0, 0, 1, 0, 1, 0]);
const CORNER_BYTES = 256 * 256 * 4;

test("only a member's input reaches the screen, and a guest gets no clipboard and no view after the link", async () => {
  const { id, sh } = await service.box();
  const { reviewId, shareUrl } = await service.client.call("sandbox_review", { id, open: "box", waitSec: 0 });
  const [member, viewer] = [await person("member"), await person("viewer")];
  async function movePointer(url: string, headers: Record<string, string>, x: number) {
    const view = await openSocket(url, headers);
    view.socket.send(Buffer.concat([GREETING, pointerAt(x), ASK_FOR_CORNER]));
    // The display answers in order, so it has had the move if it ever will.
    await eventually(() => expect(view.bytes().length).toBeGreaterThan(CORNER_BYTES));
    return { ...view, hasMoved: () => sh("xdotool getmouselocation").then((place) => place.startsWith(`x:${x} `)) };
  }
  for (const [index, url] of [urlOf(id, "screen"), `${shareUrl}/screen`].entries()) {
    const moved = await movePointer(url, member.headers, 10 + index);
    await eventually(async () => expect(await moved.hasMoved()).toBe(true));
    expect(await (await movePointer(url, viewer.headers, 20)).hasMoved()).toBe(false);
  }
  const guest = await movePointer(`${shareUrl}/screen`, {}, 30);
  expect([guest.told, await guest.hasMoved()]).toEqual([{ state: "live", mayInput: false }, false]);

  await sh("printf copied-in-the-box | xclip -selection clipboard >/dev/null 2>&1");
  await eventually(async () => expect(await sh("xclip -o -selection clipboard")).toBe("copied-in-the-box"));
  const before = guest.bytes().length;
  guest.socket.send(ASK_FOR_CORNER);
  await eventually(() => expect(guest.bytes().length).toBeGreaterThan(before + CORNER_BYTES));
  expect(guest.bytes().includes("copied-in-the-box")).toBe(false);

  await service.client.call("review_revoke", { reviewId });
  expect(await guest.closed).toBe(ASK_AGAIN);
  await expect(openSocket(`${shareUrl}/screen`)).rejects.toThrow("410");
  const { headers } = actor(service.url, service.key);
  await expect(openSocket(urlOf(id, "screen"), headers)).rejects.toThrow("403");
  await expect(openSocket(urlOf(id, "terminal"), viewer.headers)).rejects.toThrow("403");
});

test("a stalled browser gets each paste once and in order with keys, and no viewer or guest can paste", async () => {
  const box = await screenBox(service);
  await showSignIn(box);
  await box.act([{ action: "click", x: 640, y: 400 }]);
  const { shareUrl } = await service.client.call("sandbox_review", { id: box.id, open: "box", waitSec: 0 });
  const screen = urlOf(box.id, "screen");
  const viewer = await openSocket(screen, (await person("viewer")).headers);
  for (const { socket } of [viewer, await openSocket(`${shareUrl}/screen`)]) {
    socket.send("觀眾");
    socket.ping();
    await once(socket, "pong");
  }

  const { socket, closed } = await openSocket(screen, (await person("member")).headers);
  const key = (keysym: number) => Buffer.from([1, 0].flatMap((down) => [4, down, 0, 0, 0, 0, keysym >> 8, keysym]));
  const [a, backspace, enter] = [key(0x61), key(0xff08), key(0xff0d)];
  // With a program's text on the clipboard, the display is apt to fetch a paste before anything has asked for it.
  await box.sh("printf copied | xclip -selection clipboard >/dev/null 2>&1");
  await eventually(async () => expect(await box.sh("xclip -o -selection clipboard")).toBe("copied"));
  await box.sh("p=$(pgrep -f 'type=[r]enderer'); kill -STOP $p; (sleep 3.5; kill -CONT $p) >/dev/null 2>&1 &");
  for (const input of [GREETING, a, "密", "碼", "é", backspace, "😀", a, "ñ", enter]) socket.send(input);
  await received(box, "a密碼😀añ");
  socket.send("x".repeat(250_000));
  socket.ping();
  expect(await Promise.race([once(socket, "pong").then(() => "open"), closed])).toBe("open");
  socket.send("x".repeat(250_001));
  expect(await closed).toBe(1009);
});

test("the link of a page's review does not show the screen", async () => {
  const { id } = await service.box();
  const { shareUrl } = await service.client.call("sandbox_review", { id, port: 8000, waitSec: 0 });
  await expect(openSocket(`${shareUrl}/screen`)).rejects.toThrow("404");
});

test("a member's key cannot see or steer the shell that they have in the app", async () => {
  const [{ id }, member] = [await service.box(), await newMember(actor(service.url, service.key), "member")];
  const inApp = await openSocket(urlOf(id, "terminal"), (await asPerson(member)).headers);
  inApp.type("typed=private; echo set$((1+1))\n");
  await inApp.shows("set2");
  const byKey = await openSocket(urlOf(id, "terminal"), member.headers);
  byKey.type('echo "<$typed>"\n');
  await byKey.shows("<>");
  expect(String(byKey.bytes())).not.toContain("private");
});

test("a member who is made a viewer loses the terminal at once", async () => {
  const [{ id }, member] = [await service.box(), await newMember(service, "member")];
  const shell = await openSocket(urlOf(id, "terminal"), (await asPerson(member)).headers);
  await service.client.call("member_update", { id: member.id, role: "viewer" });
  expect(await shell.closed).toBe(1006);
});

test("the terminal is a real one with a command's PATH and secrets, which are masked also when split", async () => {
  await service.client.call("secret_set", { name: "TOKEN", value: "quiet-value-123" });
  const { id, sh } = await service.box({ secrets: ["TOKEN"] });
  await sh("echo 'PATH=/opt/tool/bin:$PATH' >/etc/profile.d/tool.sh");
  const { headers } = await person("member");
  const shell = await openSocket(urlOf(id, "terminal?cols=100&rows=30"), headers);
  shell.type('echo "$PATH|$SBX_BOX_ID|$PWD|$TOKEN|$(stty size </dev/tty)"\n');
  await shell.shows(`${await sh('printf %s "$PATH"')}|${id}|/work|[secret:TOKEN]|30 100`);
  shell.type('printf %s "$TOKEN" | head -c 9; sleep 0.3; printf %s "$TOKEN" | tail -c 6; echo =split\n');
  await shell.shows("[secret:TOKEN]=split");
  shell.socket.send(JSON.stringify({ cols: 61, rows: 17 }));
  shell.type("until [ \"$(stty size)\" = '17 61' ]; do sleep 0.05; done; echo later-$((5*5))-value\n");
  await shell.shows("later-25-value");
  // The first letter of the secret is echoed like any other.
  shell.type("#q");
  await shell.shows("#q");

  await service.client.call("secret_set", { name: "LATER", value: "later-25-value" });
  shell.type("\n");
  expect(await shell.closed).toBe(ASK_AGAIN);
  const again = await openSocket(urlOf(id, "terminal"), headers);
  await again.shows("[secret:LATER]");
  expect(String(again.bytes())).toMatch(/\[secret:TOKEN\]=split/);
  expect(String(again.bytes())).not.toMatch(/quiet|later-25/);
  const other = await openSocket(urlOf(id, "terminal"), (await person("member")).headers);
  expect(other.told).toMatchObject({ hasScrollback: false });

  again.type("sleep 999 & echo last$((1+1)); exit\n");
  expect(await again.closed).toBe(SHELL_EXITED);
  expect(String(again.bytes())).toContain("last2");
});

test("a flood of output can be interrupted, and input that nothing reads halts no command and is not lost", async () => {
  const { id, sh } = await service.box();
  const { headers } = await person("member");
  const shell = await openSocket(urlOf(id, "terminal"), headers);
  shell.type("yes\n");
  await eventually(() => expect(shell.bytes().length).toBeGreaterThan(500_000));
  shell.type("\x03");
  await eventually(async () => expect(await sh("cat /proc/[0-9]*/comm 2>/dev/null; true")).not.toMatch(/^yes$/m));
  shell.socket.close();

  const again = await openSocket(urlOf(id, "terminal"), headers);
  again.type("stty raw -echo; echo raw$((1+1)); until [ -e go ]; do sleep 0.1; done; head -c 500000 | wc -c\n");
  await again.shows("raw2");
  again.type("x".repeat(500_000));
  await sh("touch go");
  await again.shows("500000\n");
  expect(again.bytes().length).toBeLessThan(300_000);
  again.socket.send("resize, please");
  expect(await again.closed).toBe(1008);
});
