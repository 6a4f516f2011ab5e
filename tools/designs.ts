import { z } from "zod";
import { boxId, defineTool, ok, pictures } from "./define.ts";

export const designLimits = { elements: 60, depth: 5, items: 20, draftText: 20_000 };

/** Models write null for a field that they mean to leave out. */
const withoutNulls = (value: unknown) =>
  typeof value === "object" && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).filter(([, inner]) => inner !== null))
    : value;
const part = <Shape extends z.ZodRawShape>(shape: Shape) => z.preprocess(withoutNulls, z.strictObject(shape));
const words = (max: number) => z.string().max(max);
const needed = (max: number, why = "Must not be blank") =>
  words(max).refine((text) => text.trim() !== "", { error: why });
const isNew = z.boolean().optional();

const item = z.union([
  words(200),
  z.number().transform(String),
  z.strictObject({ text: words(200), sub: words(200).optional(), icon: words(50).optional(), new: isNew }),
]);

const elementFields = {
  type: z.enum([
    ...(["header", "heading", "text", "input", "button", "list", "card", "image", "tabs", "tabbar"] as const),
    ...(["toggle", "checkbox", "chips", "avatar", "chart", "table", "divider", "spacer", "row", "sheet"] as const),
  ]),
  text: words(1000).optional(),
  sub: words(500)
    .optional()
    .describe("Smaller second text. In an input with both, text is the label and sub the value"),
  items: z
    .array(item)
    .max(designLimits.items)
    .optional()
    .describe('Of a list, tabs, tabbar or chips; a chart\'s bars ("Mon 12"); a table\'s rows ("Name | Price")'),
  icon: words(50).optional().describe("A Lucide name, such as shopping-cart, or an emoji"),
  on: z
    .union([z.boolean(), z.int().min(0), words(200)])
    .optional()
    .describe("true: switched on, or the main button. Among items: the chosen one's index or text"),
  new: isNew,
};

export type DraftElement = z.output<z.ZodObject<typeof elementFields>> & { children?: DraftElement[] };

/** Children are listed as plain objects, since not every client takes a schema that refers to itself. */
function element(depth: number): z.ZodType<DraftElement> {
  const inner =
    depth < designLimits.depth
      ? element(depth + 1)
      : z.never({ error: `Elements nest at most ${designLimits.depth} deep` });
  const children = z
    .array(z.looseObject({}))
    .max(designLimits.elements)
    .transform((list): unknown[] => list)
    .pipe(z.array(inner));
  return part({ ...elementFields, children: children.optional().describe("The elements in a row, card or sheet") });
}

const phone = part({
  title: words(100).optional(),
  notes: z.array(words(300)).max(10).optional().describe("Written in the margin"),
  desktop: z.boolean().optional().describe("A wide window in place of a phone"),
  elements: z.array(element(1)).max(designLimits.elements).default([]).describe("From top to bottom"),
});
export type Phone = z.output<typeof phone>;
const board = part({ title: words(100).optional(), phones: z.array(phone).min(1).max(4) });
export type DraftBoard = z.output<typeof board>;

const node = part({
  id: needed(100),
  label: needed(100),
  sub: words(200).optional(),
  kind: z.enum(["app", "service", "database", "queue", "external"]).default("service"),
  group: words(100).optional().describe("Nodes with the same group are framed together"),
  new: isNew,
});
export type DiagramNode = z.output<typeof node>;
const edge = part({ from: needed(100), to: needed(100), label: words(100).optional(), new: isNew });
export type DiagramEdge = z.output<typeof edge>;

const NOTE_NEEDED = "required: say in plain words what this field holds";
const column = part({
  name: needed(100),
  type: needed(200),
  note: z
    .string({ error: NOTE_NEEDED })
    .max(500)
    .refine((text) => text.trim() !== "", { error: NOTE_NEEDED }),
  ref: words(201).optional().describe("table, or table.column"),
  new: isNew,
});
const table = part({
  name: needed(100),
  label: words(200).optional(),
  new: isNew,
  columns: z.array(column).min(1).max(100),
});
export type SchemaTable = z.output<typeof table>;

const common = {
  topic: needed(100).describe("The same topic makes the next version"),
  note: words(1000).optional().describe("What changed, or what you want to know"),
  id: boxId.optional().describe("A box to show it on. None is needed"),
};
const saved = z.object({
  ok: z.literal(true),
  designId: z.string(),
  reviewId: z.string(),
  version: z.int(),
  appUrl: z.string(),
  shareUrl: z.string(),
  warnings: z.array(z.string()),
});
const ANSWER = "Give them shareUrl, and wait for their marks with sandbox_review and reviewId.";

export const sandboxDraft = defineTool({
  name: "sandbox_draft",
  summary: `Show the person hand-drawn screens before you build them. Layout is automatic, and what is new is red. ${ANSWER}`,
  effect: "write",
  input: z.object({ ...common, boards: z.array(board).min(1).max(3).describe("Each is one picture") }),
  output: saved.extend({ pictures }),
});

export const sandboxArchitecture = defineTool({
  name: "sandbox_architecture",
  summary: `Show the person a diagram of a system's parts and calls. What is new is blue. ${ANSWER}`,
  effect: "write",
  input: z.object({ ...common, nodes: z.array(node).min(1).max(40), edges: z.array(edge).max(80).default([]) }),
  output: saved.extend({ pictures }),
});

export const sandboxSchema = defineTool({
  name: "sandbox_schema",
  summary: `Show the person a database's tables, with a note on every field. ${ANSWER}`,
  effect: "write",
  input: z.object({ ...common, tables: z.array(table).min(1).max(30) }),
  output: saved.extend({ text: z.string() }),
});

export const designDelete = defineTool({
  name: "design_delete",
  summary: "Delete a design with all its versions, their links and what people said of them.",
  effect: "destroy",
  restOnly: true,
  input: z.object({ designId: z.string().max(64) }),
  output: ok,
});
