// A harness's requests, as questions for a person.
import type {
  ElicitationSchema,
  EnumOption,
  PermissionOption,
  ToolCallUpdate,
} from "@agentclientprotocol/sdk/unstable";
import { type Question, textLimits } from "../../../tools/agents.ts";
import { gapLine } from "../../commands/log-file.ts";
import { clip, contentOf, inputOf, KEPT_LENGTH } from "./transcript.ts";

type Field = NonNullable<Question["fields"]>[number];
type Choices = { enum?: string[]; oneOf?: EnumOption[]; anyOf?: EnumOption[] };
type Property = Choices & { type: string; title?: string; description?: string; items?: Choices; default?: unknown };

const fieldTypes: Field["type"][] = ["number", "integer", "boolean", "array"];

function detailOf(text: string): string | undefined {
  const rest = text.slice(KEPT_LENGTH);
  return rest ? clip(text, KEPT_LENGTH) + gapLine(Buffer.byteLength(rest)) : text || undefined;
}

/** Marks that hide or reorder text could make a person allow another command than the one that they read. */
const revealed = (text: string) =>
  text.replace(/(?![\n\t]|\r\n)[\p{Cc}\p{Cf}]/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);

export function permissionQuestion(call: ToolCallUpdate, options: PermissionOption[]): Question {
  // A harness asks to leave its planning mode with the plan as the content.
  const isPlan = call.kind === "switch_mode";
  const [content, input] = [contentOf(call), inputOf(call)];
  // Beside a command, the content is the model's own account of it.
  const isContentAll = isPlan || call.content?.some(({ type }) => type === "diff");
  const title = revealed(call.title ?? "");
  // Some harnesses give a command only as the title.
  const parts = [title.length > textLimits.line && title, !(isContentAll && content) && input, content];
  return {
    kind: isPlan ? "plan" : "permission",
    title: clip(title),
    detail: detailOf(revealed(parts.filter(Boolean).join("\n\n"))),
    options: options.slice(0, 100).map(({ optionId, name, kind }) => ({ id: clip(optionId), label: clip(name), kind })),
  };
}

const labelOf = (...words: (string | null | undefined)[]) => clip(words.filter(Boolean).join(": "));

function choicesOf({ enum: plain, oneOf, anyOf }: Choices): Field["choices"] {
  const all: EnumOption[] | undefined = oneOf ?? anyOf ?? plain?.map((value) => ({ const: value, title: value }));
  return all?.slice(0, 100).map((one) => ({ id: clip(one.const), label: labelOf(one.title, one.description) }));
}

const presetOf = (given: unknown) =>
  given == null
    ? undefined
    : [given]
        .flat()
        .slice(0, 100)
        .map((one) => clip(`${one}`));

export function formQuestion(message: string, { properties, required }: ElicitationSchema): Question {
  const fields = Object.entries((properties ?? {}) as Record<string, Property>).map(([name, property]) => ({
    name: clip(name),
    label: labelOf(property.title, property.description) || clip(name),
    type: fieldTypes.find((type) => type === property.type) ?? ("string" as const),
    isRequired: !!required?.includes(name),
    preset: presetOf(property.default),
    choices: choicesOf(property.items ?? property),
  }));
  return {
    kind: "question",
    title: clip(message),
    detail: message.length > textLimits.line ? detailOf(message) : undefined,
    options: [{ id: "decline", label: "Decline", kind: "reject_once" }],
    fields: fields.slice(0, 50),
  };
}
