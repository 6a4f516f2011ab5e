import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { BrowserContextOptions, Frame, Locator, Page } from "playwright-core";
import sharp from "sharp";
import { expect } from "vitest";
import type { Picture } from "../../tools/define.ts";
import type { ArgumentsOf, OutputOf } from "../../tools/index.ts";
import type { ReportContents, Submission } from "../../tools/reports.ts";
import { violationsIn } from "../support/axe.ts";
import { press } from "../support/browser.ts";
import type { connectHttp } from "../support/mcp.ts";
import { eventually, type TestService } from "../support/service.ts";

export type Agent = Awaited<ReturnType<typeof connectHttp>>;

export const sizes = {
  desktop: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 390, height: 844 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true },
} satisfies Record<string, BrowserContextOptions>;

/** A result with its image blocks, as the agent's model gets it. */
export async function withPictures<Name extends "sandbox_review" | "sandbox_report">(
  { mcp }: Agent,
  name: Name,
  args: ArgumentsOf<Name>,
) {
  const { content, isError } = await mcp.callTool({ name, arguments: { ...(args as object) } }, { timeout: 120_000 });
  const [json, ...pictures] = content as unknown as [{ text: string }, ...Picture[]];
  if (isError) throw new Error(json.text);
  return { ...(JSON.parse(json.text) as OutputOf<Name> & Partial<ReportContents>), pictures };
}

/** Opens a review. `answer` is the agent's wait for it. */
export async function ask(agent: Agent, args: ArgumentsOf<"sandbox_review">) {
  const { reviewId, shareUrl } = await agent.call("sandbox_review", { ...args, waitSec: 0 });
  async function answer(): ReturnType<typeof withPictures<"sandbox_review">> {
    const result = await withPictures(agent, "sandbox_review", { reviewId });
    return result.outcome === "timed_out" ? answer() : result;
  }
  return { reviewId, shareUrl, answer };
}

/** The overlay's frame, once it can be used. */
export async function panelOf(page: Page): Promise<Frame> {
  const frame = await eventually(() => page.frame({ url: /\/r\/\w+\/panel/ }) ?? Promise.reject(new Error("No panel")));
  await frame.getByRole("heading", { level: 1 }).waitFor();
  return frame;
}

export async function boxOf(locator: Locator) {
  const box = await locator.boundingBox();
  if (!box) throw new Error(`${locator} does not show.`);
  return { ...box, middle: [box.x + box.width / 2, box.y + box.height / 2] as [number, number] };
}

/** Takes a tool, and moves a finger, or the mouse where there is no touch screen, through the points. */
export async function markWith(page: Page, panel: Frame, tool: string, points: [number, number][]): Promise<void> {
  const marks = await panel.getByLabel(/^Comment on mark/).count();
  await press(panel, tool);
  await panel.getByRole("application").hover({ position: { x: 5, y: 5 } });
  const [x = 0, y = 0] = points[0] ?? [];
  if (await page.evaluate("navigator.maxTouchPoints")) {
    const input = await page.context().newCDPSession(page);
    await input.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [{ x, y }] });
    for (const [x, y] of points.slice(1)) {
      await input.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: [{ x, y }] });
    }
    await input.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  } else {
    await page.mouse.move(x, y);
    await page.mouse.down();
    for (const point of points.slice(1)) await page.mouse.move(...point);
    await page.mouse.up();
  }
  await panel.getByLabel(`Comment on mark ${marks + 1}`).waitFor();
}

export const around = ({ x, y, width, height }: Awaited<ReturnType<typeof boxOf>>): [number, number][] => [
  [x - 12, y - 10],
  [x + width + 12, y - 10],
  [x + width + 12, y + height + 10],
  [x - 12, y + height + 10],
];

/** Tells whether a picture has a colour within `reach` of a point of a page that was `width` wide. */
export async function coloursOf(picture: Picture | undefined, width: number) {
  const image = sharp(Buffer.from(picture?.data ?? "", "base64")).resize(width);
  const pixels = await image.removeAlpha().raw().toBuffer();
  return (colour: number[], [x, y]: [number, number], reach = 0): boolean => {
    const steps = Array.from({ length: 2 * reach + 1 }, (_, step) => step - reach);
    const places = steps.flatMap((dx) => steps.map((dy) => 3 * (Math.round(y + dy) * width + Math.round(x + dx))));
    return places.some((at) => colour.every((value, channel) => Math.abs((pixels[at + channel] ?? 999) - value) < 30));
  };
}
export const INK = [0xd8, 0x1b, 0x4a];

/** With PSBX_SCREENSHOTS naming a folder, it also leaves a picture there. */
export async function expectAccessible(place: Frame, name: string): Promise<void> {
  const folder = process.env.PSBX_SCREENSHOTS;
  if (folder) await place.page().screenshot({ path: join(folder, `${name}.png`), scale: "css" });
  expect(await violationsIn(place)).toEqual([]);
}

interface Sending {
  id?: string;
  files?: Record<string, Blob>;
  headers?: Record<string, string>;
}

/** Sends a report as the page does. */
export async function put(
  shareUrl: string,
  report: Partial<Submission>,
  { files = {}, headers, ...given }: Sending = {},
) {
  const body = new FormData();
  body.set(
    "report",
    JSON.stringify({ outcome: "report", text: "", marks: [], attachments: [], recordings: [], ...report }),
  );
  for (const [name, file] of Object.entries(files)) body.set(name, file);
  const id = given.id ?? `rpt_${randomBytes(10).toString("hex")}`;
  const response = await fetch(`${shareUrl}/reports/${id}`, { method: "PUT", body, headers });
  return { id, status: response.status, ...((await response.json()) as { error?: string }) };
}

export const png = (background: string, width = 40, height = 30) =>
  sharp({ create: { width, height, channels: 3, background } })
    .png()
    .toBuffer();

/** A page with a strict policy, and no viewport of its own. */
const STRICT = `const files = {
  "/a.css": ["text/css", "h1 { margin: 40px; padding: 40px; background: #1e3ca0; color: #fff }"],
  "/a.svg": ["image/svg+xml", '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'],
  "/data": ["application/json", "{}"],
};
const page = '<!doctype html><html lang="en"><title>Plain</title><link rel="stylesheet" href="/a.css"><h1>Plain</h1>' +
  '<img src="/a.svg" alt=""><label>Password <input type="password"></label>';
require("node:http").createServer((request, response) => {
  const [type, body] = files[request.url] ?? ["text/html", page];
  const policy = "default-src 'none'; style-src 'self'; img-src 'self'";
  response.writeHead(200, { "Content-Type": type, "Content-Security-Policy": policy }).end(body);
}).listen(8000)`;

export async function plainBox(service: TestService) {
  const box = await service.box();
  await box.exec('exec node -e "$SOURCE"', { env: { SOURCE: STRICT }, readyPort: 8000 });
  return box;
}
