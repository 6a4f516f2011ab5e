import fc from "fast-check";
import { expect, test } from "vitest";
import { drawArchitecture } from "../../server/designs/architecture/index.ts";
import { checkDraft } from "../../server/designs/checks.ts";
import { drawDraft } from "../../server/designs/draft/index.ts";
import type { Board } from "../../server/designs/draw/drawing.ts";
import { textsIn } from "../../server/designs/walk.ts";
import type { Rect } from "../../tools/design-views.ts";
import type { DraftElement } from "../../tools/designs.ts";
import { sandboxArchitecture, sandboxDraft } from "../../tools/designs.ts";
import { diagrams } from "./diagrams.ts";
import { drafts } from "./drafts.ts";

const draft = async (input: unknown) => drawDraft(sandboxDraft.input.parse(input), "en");
const diagram = async (input: unknown) => drawArchitecture(sandboxArchitecture.input.parse(input), "en");

const SLACK = 0.6;
const overlap = (a: Rect, b: Rect) =>
  Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x) > SLACK &&
  Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y) > SLACK;
const holds = (outer: Rect, { x, y, width, height }: Rect) =>
  Math.min(x - outer.x, y - outer.y, outer.x + outer.width - x - width, outer.y + outer.height - y - height) > -SLACK;
const pairsOf = <Value>(values: Value[], is: (a: Value, b: Value) => boolean) =>
  values.flatMap((a, index) =>
    values
      .slice(index + 1)
      .filter((b) => is(a, b))
      .map((b) => [a, b]),
  );
const lettersOf = (text: string) => text.replace(/[\s|]/g, "");

function expectTidy(board: Board, given: string[]): void {
  const { lines, regions, svg } = board;
  const page = { x: 0, y: 0, width: board.width, height: board.height };
  const shapeOf = (owner?: string) => regions.find(({ path, kind }) => path === owner && kind !== "line") ?? page;
  expect(svg).not.toMatch(/NaN|undefined|Infinity/);
  expect(regions.filter((region) => !holds(page, region))).toEqual([]);
  expect(lines.filter((line) => !holds(shapeOf(line.owner), line))).toEqual([]);
  expect(pairsOf(lines, overlap)).toEqual([]);
  const written = lettersOf(lines.map(({ text }) => text).join(""));
  expect(given.filter((text) => !written.includes(lettersOf(text)))).toEqual([]);
}

async function expectTidyDraft(input: { boards: unknown }): Promise<void> {
  const [board] = (await draft(input)).boards as [Board];
  const shown = JSON.parse(JSON.stringify(input.boards), (field, value) =>
    ["icon", "on"].includes(field) ? 0 : value,
  );
  expectTidy(board, textsIn(shown));
  const isInside = (a: { path: string }, b: { path: string }) => a.path.startsWith(`${b.path}.`);
  // A region is named after all that is in it.
  expect(pairsOf(board.regions, (a, b) => (isInside(a, b) ? !holds(b, a) : overlap(a, b)))).toEqual([]);
}

interface Diagram {
  nodes: { id: string; label: string; sub?: string; group?: string }[];
  edges: { label?: string }[];
}

async function expectTidyDiagram(input: Diagram): Promise<Board> {
  const [board] = (await diagram(input)).boards as [Board];
  const texts = [
    ...input.nodes.flatMap(({ label, sub, group }) => [label, sub, group]),
    ...input.edges.map(({ label }) => label),
  ];
  expectTidy(
    board,
    texts.filter((text) => text !== undefined),
  );
  const of = (...kinds: string[]) => board.regions.filter(({ kind }) => kinds.includes(kind));
  expect(pairsOf(of("node", "edge"), overlap)).toEqual([]);
  expect(pairsOf(of("group"), overlap)).toEqual([]);
  const strays = of("node").filter((node, index) => {
    const frames = of("group").filter((group) => overlap(group, node));
    return frames.length !== (input.nodes[index]?.group?.trim() ? 1 : 0) || frames.some((group) => !holds(group, node));
  });
  expect(strays).toEqual([]);
  const crossed = of("line").flatMap((arrow) =>
    board.lines.filter((text) => text.owner !== arrow.path && overlap(arrow, text)),
  );
  expect(crossed).toEqual([]);
  expect(new Set(of("line").map(({ path }) => path)).size).toBe(input.edges.length);
  return board;
}

const WORDS = [
  "a",
  "Pay",
  "checkout",
  "W".repeat(30),
  "https://shop.test/a/b?c=1",
  "漢字",
  "購物車，結帳。",
  "カート",
  "한글",
  "🙂",
  "👩‍💻",
];
const text = (words: number) =>
  fc
    .array(fc.constantFrom(...WORDS, " ", " ", "\n", "<b>&", " | ", "12", "𓀀"), { maxLength: words, size: "max" })
    .map((parts) => parts.join(""));
const short = text(3);
const icon = fc.constantFrom("cart", "🙂", "no-such");
const TYPES =
  "header heading text input button list card image tabs tabbar toggle checkbox chips avatar chart table divider spacer";
const item = fc.oneof(text(5), fc.record({ text: short, sub: short, icon }, { requiredKeys: ["text"] }));

function element(depth: number): fc.Arbitrary<object> {
  const fields = {
    text: text(8),
    sub: text(5),
    icon,
    items: fc.array(item, { maxLength: 8 }),
    new: fc.boolean(),
    on: fc.boolean(),
  };
  const required = { requiredKeys: ["type" as const] };
  const leaf = fc.record({ type: fc.constantFrom(...TYPES.split(" ")), ...fields }, required);
  const plain = fc.record(
    { type: fc.constantFrom("text", "button", "image", "avatar", "spacer"), text: short },
    required,
  );
  if (!depth) return fc.oneof(leaf, plain);
  const [type, children] = [
    fc.constantFrom("row", "row", "card", "sheet", "button"),
    fc.array(element(depth - 1), { maxLength: 4 }),
  ];
  return fc.oneof(leaf, plain, fc.record({ type, children, text: short }, { requiredKeys: ["type", "children"] }));
}

const settings = { seed: 7, endOnFailure: true };

test("no random draft has an overlap, a text outside its shape or a text left out", async () => {
  const elements = fc.array(element(4), { maxLength: 6 });
  const phone = fc.record({
    title: short,
    notes: fc.array(text(9), { maxLength: 3 }),
    desktop: fc.boolean(),
    elements,
  });
  const board = fc.record({ title: short, phones: fc.array(phone, { minLength: 1, maxLength: 3 }) });
  const check = fc.asyncProperty(board, (one) => expectTidyDraft({ ...{ topic: "Random" }, boards: [one] }));
  await fc.assert(check, { ...settings, numRuns: 120 });
});

test("no random diagram has an overlap, or an arrow through a text", async () => {
  const kind = fc.constantFrom("app", "service", "database", "queue", "external");
  const group = fc.constantFrom("A", "後端", "A group with a very long name, which wraps");
  const node = fc.record(
    { label: short.map((words) => `N${words}`), sub: text(5), kind, group },
    { requiredKeys: ["label"] },
  );
  const edge = fc.record({ from: fc.nat(), to: fc.nat(), label: short }, { requiredKeys: ["from", "to"] });
  const [nodes, edges] = [
    fc.array(node, { minLength: 1, maxLength: 20, size: "max" }),
    fc.array(edge, { maxLength: 30, size: "max" }),
  ];
  const check = fc.asyncProperty(nodes, edges, async (given, links) => {
    await expectTidyDiagram({
      ...{ topic: "Random" },
      nodes: given.map((one, index) => ({ ...one, id: `${index}` })),
      edges: links.map(({ from, to, label }) => ({
        from: `${from % given.length}`,
        to: `${to % given.length}`,
        label,
      })),
    });
  });
  await fc.assert(check, { ...settings, numRuns: 40 });
});

test.each(Object.entries(drafts))("the draft %s is tidy", (_, input) => expectTidyDraft(input));
test.each(Object.entries(diagrams))(
  "the diagram %s is tidy",
  async (_, input) => void (await expectTidyDiagram(input)),
);

test.each(["loose", "called by one"])("forty nodes that are %s do not make one endless row", async (how) => {
  const nodes = Array.from({ length: 40 }, (_, n) => ({ id: `${n}`, label: `Service ${n}` }));
  const edges = how === "loose" ? [] : nodes.slice(1).map(({ id }) => ({ from: "0", to: id, label: undefined }));
  const { width, height } = await expectTidyDiagram({ ...{ topic: "Many" }, nodes, edges });
  expect(width / height).toBeLessThan(3.5);
});

test("an unchanged element keeps its strokes when another comes before it", async () => {
  const strokesOf = async (...elements: object[]) => {
    const { boards } = await draft({ topic: "Strokes", boards: [{ phones: [{ elements }] }] });
    return boards[0]?.svg.match(/<path d="[^"]+" fill="none"/g) ?? [];
  };
  const pay = { type: "button", text: "Pay" };
  const [before, after] = [await strokesOf(pay), await strokesOf({ type: "input", text: "Coupon" }, pay)];
  expect(after).toEqual(expect.arrayContaining([...before]));
  expect(await strokesOf({ ...pay, text: "Buy" })).not.toEqual(before);
});

test("a draft's totals are taken at their limits, and refused one past", () => {
  const check = (elements: DraftElement[]) => () => checkDraft([{ phones: [{ elements }] }]);
  const lists = (count: number): DraftElement[] => Array(count).fill({ type: "list", items: Array(19).fill("") });
  const texts = (count: number, text: string): DraftElement[] => Array(count).fill({ type: "text", text });
  const limits: [DraftElement[], string, string][] = [
    [texts(60, ""), "", "61 elements"],
    [lists(50), "", "1001 elements and items"],
    [texts(20, "a".repeat(1000)), "a", "20001 characters"],
    [texts(1, "\n".repeat(500)), "\n", "501 line breaks"],
  ];
  for (const [fullest, more, refusal] of limits) {
    expect(check(fullest)).not.toThrow();
    expect(check([...fullest, ...texts(1, more)])).toThrow(refusal);
  }
});
