import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { connectAdapter, connectHttp, envFor } from "../support/mcp.ts";
import { useService } from "../support/service.ts";
import { shop } from "./diagrams.ts";
import { checkout } from "./drafts.ts";

const service = useService();
const draft = (topic: string, ...elements: object[]) =>
  service.client.call("sandbox_draft", { topic, boards: [{ phones: [{ elements }] }] });
const text = (words: string) => ({ type: "text", text: words });
const statusOf = async (url: string) => (await fetch(url, { redirect: "manual" })).status;
const svgOf = async ({ shareUrl, version }: { shareUrl: string; version: number }) =>
  (await fetch(`${shareUrl}/design/${version}/1.svg`)).text();
const id = { name: "id", type: "uuid", note: "The key" };

async function countPixels(picture: { data: string } | undefined, is: (red: number, blue: number) => boolean) {
  const pixels = await sharp(Buffer.from(picture?.data ?? "", "base64"))
    .raw()
    .toBuffer();
  let count = 0;
  for (let at = 0; at < pixels.length; at += 3) if (is(pixels[at] ?? 0, pixels[at + 2] ?? 0)) count++;
  return count;
}

describe("pictures", () => {
  test("an agent gets an image for each board, through the adapter", async () => {
    const agent = await connectAdapter(envFor(service));
    const boards = [...checkout.boards, { phones: [{}] }];
    const { content } = await agent.mcp.callTool({ name: "sandbox_draft", arguments: { ...checkout, boards } });
    expect(content.map(({ type }) => type)).toEqual(["text", "image", "image"]);
    await agent.close();
  });

  test("only what is new is red in a draft, and blue in a diagram", async () => {
    const isRed = (red: number, blue: number) => red - blue > 150;
    expect(await countPixels((await draft("old", text("Pay"))).pictures[0], isRed)).toBe(0);
    expect(await countPixels((await draft("new", { ...text("Pay"), new: true })).pictures[0], isRed)).toBeGreaterThan(
      30,
    );
    const blueIn = async (isNew: boolean) => {
      const nodes = [{ id: "a", label: "API", new: isNew }];
      const { pictures } = await service.client.call("sandbox_architecture", { topic: "blue", nodes });
      return countPixels(pictures[0], (red, blue) => blue - red > 150);
    };
    expect(await blueIn(false)).toBe(0);
    expect(await blueIn(true)).toBeGreaterThan(30);
  });

  test("the same input gives the same picture, also after a restart, which the design outlives", async () => {
    const first = await service.client.call("sandbox_architecture", shop);
    const sketch = await draft("same", text("漢字 한글 🙂"));
    await service.kill();
    await service.start();
    expect((await draft("same", text("漢字 한글 🙂"))).pictures).toEqual(sketch.pictures);
    const second = await service.client.call("sandbox_architecture", shop);
    expect(second).toMatchObject({ designId: first.designId, version: 2, pictures: first.pictures });
    expect(await svgOf({ ...second, version: 1 })).toBe(await svgOf(second));
  });

  test("markup in a label stays text, and a secret is masked before it is drawn", async () => {
    await service.client.call("secret_set", { name: "TOKEN", value: "tok-4f9a1c77e2" });
    const svg = await svgOf(await draft("</title><x>", text('"><script>&\u0000\ud800'), text("tok-4f9a1c77e2")));
    expect(svg).not.toMatch(/<script|<x>|tok-4f9a/);
    expect(svg).toContain("[secret:TOKEN]");
    expect((await sharp(Buffer.from(svg)).metadata()).format).toBe("svg");
  });

  test("a glyph or an icon that we lack is a warning, and CJK, Hangul and emoji are none", async () => {
    expect((await draft("glyphs", text("漢字 汉语 かな 한글 🙂 👩‍💻 🇯🇵 Ünï Жизнь → ✓"))).warnings).toEqual([]);
    expect((await draft("glyphs", { ...text("𓀀"), icon: "no-such" })).warnings).toEqual([
      expect.stringContaining("U+13000"),
      expect.stringMatching(/^boards\[0].phones\[0].elements\[0]: there is no icon "no-such"/),
    ]);
  });

  test("legends follow the account's language", async () => {
    await service.client.call("language_set", { language: "ja" });
    expect(await svgOf(await service.client.call("sandbox_architecture", shop))).toContain("データベース");
    await service.client.call("language_set", { language: "en" });
  });
});

describe("versions", () => {
  test("calls at once on one topic get different versions, and only the newest stays open", async () => {
    const all = await Promise.all([1, 2, 3, 4, 5].map((n) => draft("at once", text(`${n}`))));
    const sorted = all.toSorted((a, b) => a.version - b.version);
    expect(sorted.map(({ version }) => version)).toEqual([1, 2, 3, 4, 5]);
    const statuses = await Promise.all(sorted.map(({ shareUrl }) => statusOf(`${shareUrl}/design`)));
    expect(statuses.map((status) => status === 200)).toEqual([false, false, false, false, true]);
  });

  test("a revoked link gives no picture, and appUrl asks a stranger to sign in", async () => {
    const { shareUrl, appUrl, reviewId } = await draft("revoked", text("Hidden"));
    expect(await statusOf(`${shareUrl}/design/1/1.png`)).toBe(200);
    expect(await statusOf(`${shareUrl}/design/1/2.png`)).toBe(404);
    await service.client.call("review_revoke", { reviewId });
    expect(await statusOf(`${shareUrl}/design/1/1.png`)).toBe(410);
    expect((await fetch(appUrl, { redirect: "manual" })).headers.get("location")).toMatch(/^\/signin/);
  });

  test("a design outlives the box that it was shown on", async () => {
    const box = await service.box();
    const shown = await service.client.call("sandbox_architecture", { ...shop, topic: "on a box", id: box.id });
    await service.client.call("sandbox_stop", { id: box.id });
    expect(await svgOf(shown)).toContain("API gateway");
  });
});

describe("schemas", () => {
  test("the text is aligned, also past wide characters, and a reference to nowhere is a warning", async () => {
    const columns = [
      id,
      { name: "顧客", type: "int", note: "Who bought", ref: "users.id", new: true },
      { name: "shop", type: "int", note: "Where", ref: "shops" },
    ];
    const tables = [
      { name: "users", columns: [id] },
      { name: "orders", label: "Orders", new: true, columns },
    ];
    const { text, warnings } = await service.client.call("sandbox_schema", { topic: "orders", tables });
    expect(text.split("\n").slice(3)).toEqual([
      "orders  Orders  [new]",
      "  id    uuid  The key",
      "  顧客  int   Who bought  → users.id  [new]",
      "  shop  int   Where  → shops",
    ]);
    expect(warnings).toEqual([expect.stringContaining("tables[1].columns[2].ref")]);
  });

  test.each([undefined, null, " "])("a note of %j is refused by its path, and nothing is saved", async (note) => {
    const save = (column: object) =>
      service.client.call("sandbox_schema", { topic: `note ${note}`, tables: [{ name: "t", columns: [id, column] }] });
    await expect(save({ name: "age", type: "int", note })).rejects.toThrow("tables[0].columns[1].note: required");
    expect((await save({ name: "age", type: "int", note: "Years" })).version).toBe(1);
  });
});

test("bad input is refused by its path", async () => {
  const diagram = (more: object) => service.client.call("sandbox_architecture", { ...shop, ...more });
  await expect(diagram({ edges: [{ from: "web", to: "nope" }] })).rejects.toThrow("edges[0].to: no node has the id");
  await expect(diagram({ nodes: [...shop.nodes, shop.nodes[0]] })).rejects.toThrow("nodes[15].id");
  const nested = (depth: number): object => ({ type: "card", children: depth ? [nested(depth - 1)] : [] });
  await draft("fullest", nested(4), { type: "row", children: Array(54).fill(text("a")) });
  await expect(draft("bad", nested(5))).rejects.toThrow("nest at most 5 deep");
  await expect(draft("bad", { type: "row", children: [{ type: "text", txt: "a" }] })).rejects.toThrow(
    "children[0].txt",
  );
  await expect(draft("bad", { type: "row", children: Array(60).fill(text("a")) })).rejects.toThrow("61 elements");
  await expect(draft("bad", ...Array(21).fill(text("a".repeat(1000))))).rejects.toThrow("21000 characters");
});

test("the tools' schemas describe their elements, and refer to nothing", async () => {
  const { mcp, close } = await connectHttp(service);
  const listed = JSON.stringify((await mcp.listTools()).tools.find(({ name }) => name === "sandbox_draft"));
  expect(listed).toContain('"tabbar"');
  expect(listed).not.toContain("$ref");
  await close();
});
