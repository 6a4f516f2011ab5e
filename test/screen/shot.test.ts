import { createHash } from "node:crypto";
import { beforeAll, expect, test } from "vitest";
import { eventually } from "../support/service.ts";
import { bytesOf, colourAt, download, type ScreenBox, screenBox, sizeOf, useDesktop } from "./support.ts";

const service = useDesktop();
const band = (colour: string) => `<div style="height:2000px;background:${colour}"></div>`;
let box: ScreenBox;

beforeAll(async () => {
  box = await screenBox(service);
  await box.serve({
    "red.html": "<title>Red</title><body style=background:red>",
    "blue.html": "<title>Blue</title><body style=background:blue>",
    "tall.html": `<body style=margin:0>${["red", "lime", "blue"].map(band).join("")}`,
    "endless.html": '<body style="margin:0;height:90000px">',
    "broken.html":
      '<img src=gone.png><script>console.error("bad %s", "luck"); Promise.reject(new Error("no")); null.x</script>',
    "away.html":
      '<script>setTimeout(() => (location = "blue.html"), +location.search.slice(1))</script><body style=background:blue>',
    "lazy.html": `<body style=margin:0><div style=height:9000px></div><img loading=lazy src=red.svg width=99 height=99>`,
    "logging.html": `<script>const reply = { a: 1, b: 2, c: 3, d: 4, e: 5, error: { code: "E_DEEP" } }, ids = new Set([7, 8]).values();
      console.error("Got", reply, ids); reply.error.code = "changed later"; document.title = [...ids]; fetch("gone?token=hush")</script>`,
    "late.html":
      '<script>setTimeout(() => { document.body.innerHTML = "<p id=late>All done!"; document.body.style.background = "lime" }, 700)</script><body>',
    "visits.html":
      '<script>document.title = [localStorage.seen, document.cookie]; localStorage.seen = 1; document.cookie = "a=1"</script>',
    "phone.html":
      '<meta name=viewport content="width=device-width"><script>document.title = [innerWidth, navigator.maxTouchPoints, /Mobile/.test(navigator.userAgent)]</script>',
    "glyphs.html": `<script>const drawn = (text) => { const pen = document.createElement("canvas").getContext("2d");
      pen.font = "40px sans-serif"; pen.fillText(text, 0, 50); return pen.canvas.toDataURL() };
      document.title = new Set([..."漢字한글🙂🚀\u{10fffd}"].map(drawn)).size</script>`,
  });
});

test("a URL's picture comes inline, by URL and in the box, and starts no display", async () => {
  const { pictures = [], url, path, title } = await box.shot({ url: "localhost:8000/red.html" });
  expect(title).toBe("Red");
  expect(await sizeOf(bytesOf(pictures[0]))).toEqual([1280, 800]);
  expect(await colourAt(bytesOf(pictures[0]), 600, 400)).toBe("f00");
  expect(await box.sh(`md5sum <${path}`)).toContain(
    createHash("md5")
      .update(await download(url))
      .digest("hex"),
  );
  expect(await box.sh("ps -eo comm")).not.toContain("Xtigervnc");
});

test("no URL shot sees what an earlier one stored", async () => {
  for (let visit = 0; visit < 2; visit++)
    expect((await box.shot({ url: "localhost:8000/visits.html" })).title).toBe(",");
});

test("CJK and emoji have real glyphs, each unlike the others and the missing-glyph box", async () => {
  expect((await box.shot({ url: "/work/glyphs.html" })).title).toBe("7");
});

test("a file's path is taken from /work, and not for a host", async () => {
  const { shots = [] } = await box.shot({ urls: ["red.html", "./blue.html"] });
  expect(shots.map(({ title, error }) => title ?? error)).toEqual(["Red", "Blue"]);
});

test("a page's errors come with its picture", async () => {
  const { pageErrors } = await box.shot({ url: "http://localhost:8000/broken.html" });
  expect(pageErrors?.toSorted()).toEqual([
    expect.stringMatching(/^console: bad luck at .*broken.html:1/),
    expect.stringMatching(/^rejection: Error: no at /),
    "request: GET http://localhost:8000/gone.png 404",
    expect.stringMatching(/^uncaught: TypeError: .*broken.html:1/),
  ]);
});

test("a page comes with its first 20 errors, and the box keeps its last 200 pictures", async () => {
  await box.write("many.html", "<script>for (let n = 1; n <= 21; n++) console.error(n)</script>");
  await box.sh("mkdir -p .sbx/shots; cd .sbx/shots; rm -f *.png; touch 1000000000{001..200}.png");
  const { pageErrors } = await box.shot({ url: "localhost:8000/many.html" });
  expect([pageErrors?.length, pageErrors?.at(-1)]).toEqual([20, expect.stringContaining("console: 20")]);
  await eventually(async () =>
    expect(await box.sh("cd .sbx/shots; ls *.png | sed -n '1p;$='")).toBe("1000000000002.png\n200\n"),
  );
});

test("a logged object is kept whole and as it was, an iterator is not used up, and no query is stored", async () => {
  expect((await box.shot({ url: "localhost:8000/logging.html?code=hush#hush" })).title).toBe("7,8");
  const search = async (query?: string) => (await service.client.call("logs_search", { boxId: box.id, query })).rows;
  expect(await search("E_DEEP")).toMatchObject([{ stack: expect.stringContaining("/logging.html:2:") }]);
  // An inline script has no map, and asking for its page again could have effects.
  expect(await box.sh("grep -c 'GET /logging.html' requests.log")).toBe("1\n");
  expect(await search("/gone 404")).toHaveLength(1);
  expect(JSON.stringify(await search())).not.toContain("hush");
});

test("a page that goes elsewhere while it is shot still gives a picture", async () => {
  const urls = [0, 10, 20, 30, 45, 60, 90, 130].map((ms) => `localhost:8000/away.html?${ms}`);
  const { shots = [], pictures = [] } = await box.shot({ urls, fullPage: true });
  expect(shots.flatMap(({ error }) => error ?? [])).toEqual([]);
  expect(await Promise.all(pictures.map((picture) => colourAt(bytesOf(picture), 9, 9)))).toEqual(urls.map(() => "00f"));
});

test("a lazy image far down a whole page is not left blank", async () => {
  await box.write("red.svg", '<svg xmlns="http://www.w3.org/2000/svg"><rect width="99" height="99" fill="red"/></svg>');
  const { url } = await box.shot({ url: "localhost:8000/lazy.html", fullPage: true, width: 200 });
  expect(await colourAt(await download(url), 50, 9050)).toBe("f00");
});

test("a tall page comes as tiles at full size, and an endless one says that it is cut", async () => {
  const { pictures = [], url, tiles } = await box.shot({ url: "localhost:8000/tall.html", fullPage: true });
  expect(tiles).toBe(4);
  for (const picture of pictures) expect(await sizeOf(bytesOf(picture))).toEqual([1280, 1500]);
  expect(await Promise.all(pictures.map((tile) => colourAt(bytesOf(tile), 9, 700)))).toEqual([
    "f00",
    "0f0",
    "0f0",
    "00f",
  ]);
  expect(await sizeOf(await download(url))).toEqual([1280, 6000]);
  const endless = await box.shot({ url: "localhost:8000/endless.html", fullPage: true, width: 400 });
  expect([endless.tiles, endless.hint]).toEqual([16, expect.stringContaining("90000 px tall")]);
});

test("a wide viewport is shrunk to the inline limit, and mobile is a phone", async () => {
  const wide = await box.shot({ url: "localhost:8000/red.html", width: 3136, height: 1000 });
  expect([wide.width, await sizeOf(bytesOf(wide.pictures?.[0]))]).toEqual([3136, [1568, 500]]);
  expect(await box.shot({ url: "localhost:8000/phone.html", mobile: true })).toMatchObject({
    title: "390,1,true",
    width: 390,
    height: 844,
  });
});

test("waitFor takes a selector or a text, and a missed one still gives the picture", async () => {
  const shots = await Promise.all(
    ["#late", "All done!", "#never"].map((waitFor) => box.shot({ url: "localhost:8000/late.html", waitFor })),
  );
  expect(shots.map((shot) => shot.waitForMissed)).toEqual([undefined, undefined, true]);
  for (const { pictures } of shots) expect(await colourAt(bytesOf(pictures?.[0]), 600, 400)).toBe("0f0");
});

test("a URL that does not load costs the others nothing, and alone is an error that names the cause", async () => {
  const { shots = [], pictures = [] } = await box.shot({
    urls: ["localhost:8000/red.html", "localhost:8001", "localhost:8000/blue.html"],
  });
  expect(shots.map(({ title, error }) => title ?? error)).toEqual([
    "Red",
    expect.stringContaining("CONNECTION_REFUSED"),
    "Blue",
  ]);
  expect(await Promise.all(pictures.map((picture) => colourAt(bytesOf(picture), 9, 9)))).toEqual(["f00", "00f"]);
  await expect(box.shot({ url: "localhost:8001" })).rejects.toThrow("CONNECTION_REFUSED");
});

test("an argument that the target cannot honour is refused, not ignored", async () => {
  await expect(box.shot({ target: "screen", url: "localhost:8000" })).rejects.toThrow(/^url: /);
  await expect(box.shot({ target: "url" })).rejects.toThrow(/^url: required/);
  await expect(box.shot({ record: "stop" })).rejects.toThrow("Nothing is being recorded");
});

test("a plain `chromium URL &` is on the screen, in front, and reachable as a tab with its errors", async () => {
  await expect(box.shot({ target: "window" })).rejects.toThrow("No window is open");
  await box.sh("chromium http://localhost:8000/broken.html http://localhost:8000/blue.html &");
  const broken = await eventually(() => box.shot({ tab: "broken" }));
  expect(broken.pageErrors).toHaveLength(4);
  expect(broken.tabs).toHaveLength(2);
  expect(await colourAt(bytesOf((await box.shot({ tab: "Blue" })).pictures?.[0]), 9, 9)).toBe("00f");
  await eventually(async () => expect(await colourAt(bytesOf((await box.shot()).pictures?.[0]), 300, 300)).toBe("00f"));
  await box.sh("/.sbx/boxd/desktop/run xev -geometry 300x200+50+60 >/dev/null &");
  await eventually(async () => expect(await box.shot({ target: "window" })).toMatchObject({ width: 300, height: 200 }));
  expect((await service.client.call("sandbox_status", { id: box.id })).running?.ports).toEqual([8000]);
});

test("the browsers trust an authority once the box does", async () => {
  await box.sh(`openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=own -keyout ca.key -out ca.crt
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost \
      -addext basicConstraints=CA:false -CA ca.crt -CAkey ca.key -keyout key -out cert`);
  const server = `https.createServer({ key: fs.readFileSync("key"), cert: fs.readFileSync("cert") }, (_, out) => out.end("<title>Safe</title>")).listen(8443)`;
  await box.exec(`node -e '${server}'`, { readyPort: 8443 });
  const url = "https://localhost:8443";
  await expect(box.shot({ url })).rejects.toThrow("CERT_AUTHORITY_INVALID");
  await box.sh("cp ca.crt /usr/local/share/ca-certificates; update-ca-certificates; pkill -9 -x chromium");
  expect((await box.shot({ url })).title).toBe("Safe");
  expect((await box.act([{ action: "goto", url }])).title).toBe("Safe");
});
