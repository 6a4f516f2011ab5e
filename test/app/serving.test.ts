import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import type { News } from "../../tools/app.ts";
import { sees } from "../support/browser.ts";
import { eventually, useService } from "../support/service.ts";
import { newAccount } from "../teams/support.ts";
import { addSleepingBoxes } from "./crowd.ts";
import { clientOf, usePeople } from "./support.ts";

const service = useService();
const open = usePeople();

async function cookieOf(endpoint: { url: string; key: string }): Promise<string> {
  const cookies = await (await open(endpoint)).context().cookies();
  return cookies.map(({ name, value }) => `${name}=${value}`).join("; ");
}

function listen(headers: Record<string, string>) {
  const socket = new WebSocket(`${service.url.replace("http", "ws")}/v1/app/live`, { headers });
  const news: News[] = [];
  socket.on("message", (data) => news.push(JSON.parse(String(data))));
  return { socket, news, boxes: () => news.flatMap(({ boxes = [] }) => boxes) };
}

describe("the page", () => {
  test("a stranger signs in first, and is then brought to the page that they asked for", async () => {
    const response = await fetch(`${service.url}/boxes/sbx-any/changes`, { redirect: "manual" });
    expect(response.headers.get("location")).toBe("/signin?next=%2Fboxes%2Fsbx-any%2Fchanges");
  });

  test("it allows no inline script and no framing, and a name with markup stays text", async () => {
    const name = `"><script>alert(1)</script> $& <b>`;
    const { key } = await service.client.call("member_add", { name });
    const page = await open({ url: service.url, key });
    const policy = (await page.reload())?.headers()["content-security-policy"];
    expect(policy).toMatch(/default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
    expect(policy).not.toContain("unsafe");
    await sees(page, name);
  });

  test("the inbox's first load is under 150 KB gzipped, its font included", async () => {
    const page = await open(await newAccount(service));
    await sees(page, "Connect your first agent");
    const urls = await page.evaluate<string[]>(
      `document.fonts.ready.then(() => performance.getEntriesByType("resource").map(({ name }) => name))`,
    );
    expect(urls.join()).toMatch(/\.woff2/);
    let bytes = (await (await page.request.get(page.url())).body()).length;
    for (const url of new Set(urls)) {
      const { headers } = await fetch(url, { headers: { "accept-encoding": "gzip" } });
      expect(headers.get("cache-control")).toContain("immutable");
      bytes += Number(headers.get("content-length") ?? Number.NaN);
    }
    expect(bytes).toBeLessThan(150_000);
  });

  test("nothing outside the built files is served", async () => {
    for (const name of ["..%2Findex.html", "..%2F..%2Fserver%2Fmain.js", "missing.js"]) {
      expect((await fetch(`${service.url}/assets/${name}`)).status).toBe(404);
    }
  });

  test("start, list and status give the box's page", async () => {
    const { client } = await newAccount(service);
    const { id, appUrl } = await client.call("sandbox_start", {});
    expect(appUrl).toBe(`${service.url}/boxes/${id}`);
    expect((await client.call("sandbox_list", {})).boxes[0]?.appUrl).toBe(appUrl);
    expect((await client.call("sandbox_status", { id })).appUrl).toBe(appUrl);
  });
});

describe("the live socket", () => {
  test("neither a key nor another site's page may open it", async () => {
    await expect(service.client.call("app_overview", {})).rejects.toMatchObject({ code: "forbidden" });
    const cookie = await cookieOf(service);
    const others = [
      { authorization: `Bearer ${service.key}` },
      { cookie, origin: "http://preview.localhost" },
      { cookie },
    ];
    for (const headers of others as Record<string, string>[]) {
      await expect(once(listen(headers).socket, "open")).rejects.toThrow(/40[13]/);
    }
  });

  test("it sends only the boxes that changed, and nothing of another account", async () => {
    const account = await newAccount(service);
    const [quiet, busy] = [
      await account.client.call("sandbox_start", {}),
      await account.client.call("sandbox_start", {}),
    ];
    const { socket, news, boxes } = listen({ cookie: await cookieOf(account), origin: service.url });
    await eventually(() => expect(boxes()).toHaveLength(2));
    const foreign = await service.box();
    await foreign.sh("true");
    await account.client.call("sandbox_exec", { id: busy.id, cmd: "echo last" });
    await eventually(() => expect(boxes().at(-1)?.lastStep?.summary).toBe("echo last"));
    expect(boxes().filter(({ id }) => id === quiet.id)).toHaveLength(1);
    expect(JSON.stringify(news)).not.toContain(foreign.id);
    await account.client.call("sandbox_stop", { id: quiet.id, purge: true });
    await eventually(() => expect(news.flatMap(({ gone = [] }) => gone)).toEqual([quiet.id]));
    socket.close();
  });

  test("a removed member's page is cut off, and asks them to sign in", async () => {
    const { id, key } = await service.client.call("member_add", { name: "Leaver" });
    const page = await open({ url: service.url, key }, "/boxes");
    await page.getByRole("heading", { name: "Boxes", exact: true }).waitFor();
    await service.client.call("member_remove", { id });
    await page.waitForURL("**/signin?next=%2Fboxes");
    await expect(clientOf({ url: service.url, key }).call("whoami", {})).rejects.toMatchObject({
      code: "unauthorized",
    });
  });

  test("eight tabs all stay live, though a browser allows six plain connections", async () => {
    const account = await newAccount(service);
    const first = await open(account);
    const tabs = [first];
    while (tabs.length < 8) {
      tabs.push(await first.context().newPage());
      await tabs.at(-1)?.goto(service.url);
    }
    await account.client.call("sandbox_start", { name: "seen-everywhere" });
    for (const tab of tabs) await sees(tab, "seen-everywhere");
    expect(await first.getByText("Connect your first agent").count()).toBe(0);
  });

  test("a page says that the service is away, and catches up when it is back", async () => {
    const account = await newAccount(service);
    const { id } = await account.client.call("sandbox_start", {});
    const page = await open(account, `/boxes/${id}`);
    await sees(page, "Started");
    await service.kill();
    await sees(page, "Connection lost");
    await service.start();
    await account.client.call("sandbox_exec", { id, cmd: "echo after the restart" });
    await sees(page, "echo after the restart");
    expect(await page.getByText("Connection lost").count()).toBe(0);
  });
});

test("of 500 boxes a page draws only those near the view, and finds any of them", async () => {
  const account = await newAccount(service);
  await addSleepingBoxes(service, (await account.client.call("sandbox_start", {})).id, 499);
  const page = await open(account, "/boxes");
  await sees(page, "500 open");
  const drawn = await page.locator(".tile").count();
  expect(drawn).toBeLessThan(100);
  await page.keyboard.press("End");
  await page.locator(".tile").nth(drawn).waitFor();
  await page.getByLabel("Search boxes").fill(" ORDER 498 ");
  await expect.poll(() => page.locator(".tile h2").allInnerTexts(), { timeout: 30_000 }).toEqual(["task-498"]);
});
