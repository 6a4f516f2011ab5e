// The files under docs/ that are made from the catalog.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Tool } from "../tools/define.ts";
import { catalog } from "../tools/index.ts";
import { toJsonSchema } from "../tools/json-schema.ts";

interface Schema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  minimum?: number;
  maximum?: number;
  maxLength?: number;
  maxItems?: number;
}

const code = (value: unknown) => `\`${JSON.stringify(value)}\``;
const figure = (value: number) => value.toLocaleString("en-US");
const cell = (text: string) => text.replaceAll("|", "\\|");
/** The catalog's help is plain text, but for its code spans. Its addresses are examples, and must not become links. */
const prose = (text: string) =>
  text.replace(/(`[^`]*`)|(https?:\/\/[^\s,)]*[\w*/])|[\\*~<]/g, (found, span, address) =>
    span ? found : address ? `\`${found}\`` : `\\${found}`,
  );

function typeOf(schema: Schema): string {
  const { type = "any", minimum, maximum, maxLength, maxItems, items } = schema;
  if (schema.const !== undefined) return code(schema.const);
  if (schema.enum) return schema.enum.map(code).join(", ");
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (items) return `list${maxItems ? ` (≤ ${figure(maxItems)})` : ""} of ${typeOf(items)}`;
  if (maxLength) return `string (≤ ${figure(maxLength)})`;
  if (maximum === undefined) return [type].flat().join(" or ");
  return `${type} (${minimum === undefined ? "≤ " : `${figure(minimum)} to `}${figure(maximum)})`;
}

function rowsOf({ properties = {}, required = [] }: Schema, isInput: boolean, prefix = ""): string[] {
  return Object.entries(properties).flatMap(([key, field]) => {
    const name = prefix + key;
    const notes = [
      isInput && required.includes(key) && "Required",
      field.description && prose(field.description.replace(/\.$/, "")),
      field.default !== undefined && `Default: ${code(field.default)}`,
    ];
    const inner = field.items ? rowsOf(field.items, isInput, `${name}[].`) : rowsOf(field, isInput, `${name}.`);
    return [`| \`${name}\` | ${cell(typeOf(field))} | ${cell(notes.filter(Boolean).join(". "))} |`, ...inner];
  });
}

function section(title: string, schema: Schema, isInput: boolean): string[] {
  const rows = (schema.anyOf ?? [schema]).flatMap((form) => rowsOf(form, isInput));
  return rows.length
    ? [`## ${title}`, ["| Name | Type | Meaning |", "|---|---|---|", ...new Set(rows)].join("\n")]
    : [];
}

function whereToCall({ name, runsIn, restOnly, scope = "sandbox", box }: Tool): string {
  const doors =
    runsIn === "adapter"
      ? "It runs on your own machine, in the adapter."
      : `\`POST /v1/tools/${name}\`${restOnly ? ", and not on MCP" : ""}.`;
  const sleep = box && (box === "wake" ? " It wakes the box." : " It leaves a frozen box asleep.");
  return `${doors}${scope === "any" ? "" : ` Scope: \`${scope}\`.`}${sleep ?? ""}`;
}

const fileOf = ({ name }: Tool) => `${name.replaceAll("_", "-")}.md`;

/** By path under `docsDir`. */
export function referenceFiles(docsDir: string): Map<string, string> {
  const topics = readdirSync(docsDir)
    .filter((file) => file.endsWith(".md") && file !== "speed.md")
    .sort()
    .map((file) => ({ file, text: readFileSync(join(docsDir, file), "utf8") }));

  function pageOf(tool: Tool): string {
    const related = topics
      .filter(({ text }) => new RegExp(`(\`|await )${tool.name}\\b`).test(text))
      .map(({ file, text }) => `[${/^# (.*)/.exec(text)?.[1]}](../${file})`);
    return [
      `# ${tool.name}`,
      prose(tool.summary),
      whereToCall(tool),
      ...section("Arguments", toJsonSchema(tool.input, "input"), true),
      ...section("Result", toJsonSchema(tool.output, "output"), false),
      ...(related.length ? [`See ${related.join(", ")}.`] : []),
    ].join("\n\n");
  }

  const tools = catalog.filter((tool) => !tool.forPeople).sort((a, b) => (a.name < b.name ? -1 : 1));
  const isForAgents = ({ scope = "sandbox", restOnly }: Tool) => scope === "sandbox" && !restOnly;
  const list = (some: Tool[]) =>
    some.map((tool) => `- [${tool.name}](${fileOf(tool)}): ${prose(tool.summary).split(/(?<=\.) /)[0]}`).join("\n");
  const contents = [
    "# Tools",
    "Every tool, with its arguments and result. `npm run docs` makes these pages from the catalog.",
    ...["## For agents", list(tools.filter(isForAgents))],
    ...["## For programs and administrators", list(tools.filter((tool) => !isForAgents(tool)))],
  ].join("\n\n");
  const pages = [["README.md", contents], ...tools.map((tool) => [fileOf(tool), pageOf(tool)])];
  return new Map(pages.map(([file, text]) => [`tools/${file}`, `${text}\n`]));
}
