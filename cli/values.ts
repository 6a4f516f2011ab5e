// From the words of a command line to a tool's arguments. The schema alone says how each is read.

import type { z } from "zod";
import { shellWord } from "../tools/shell-word.ts";

function asJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

const PAIR = /^([\w.-]+)=(.*)$/s;
const isObject = (value: unknown) => typeof value === "object" && value !== null && !Array.isArray(value);

function pairsIn(text: string, read: (value: string) => unknown): [string, unknown][] {
  const [, name, value = ""] = PAIR.exec(text) ?? [];
  return name ? [[name, read(value)]] : Object.entries(asJson(text) as object);
}

/** `type` is the field's JSON Schema type. A flag that was given several times has several `texts`. */
export function readValue(field: z.ZodType, type: unknown, texts: string[]): unknown {
  const readings = readingsOf(type, texts);
  // When none fits, the service says what is wrong with the likeliest.
  return readings.find((reading) => field.safeParse(reading).success) ?? readings[0];
}

function readingsOf(type: unknown, texts: string[]): unknown[] {
  const last = texts.at(-1) ?? "";
  const json = asJson(last);
  if (type === "string") return [last];
  if (type === "number" || type === "integer")
    return [last.trim() && Number.isFinite(Number(last)) ? Number(last) : last];
  if (type === "array") {
    const parts = texts.flatMap((text) => text.split(",").map((part) => part.trim()));
    const whole = texts.length === 1 && Array.isArray(json) ? [json] : [];
    const objects = texts.every((text) => text.startsWith("{")) ? [texts.map(asJson)] : [];
    return [...whole, ...objects, texts, texts.map(asJson), parts, parts.map(asJson)];
  }
  if (type === "object") {
    const unreadable = texts.find((text) => !PAIR.test(text) && !isObject(asJson(text)));
    if (unreadable !== undefined) return [asJson(unreadable)];
    return [String, asJson].map((read) => Object.fromEntries(texts.flatMap((text) => pairsIn(text, read))));
  }
  return [json, last];
}

/** What a file holds, as if each value had come with a flag of its own: JSON, a list's lines, or pairs as in a .env. */
export async function valuesIn(text: string, type: unknown): Promise<string[]> {
  if (typeof asJson(text) === "object") return [text];
  if (type === "array") return text.split(/\s*[\r\n]\s*/);
  const pairs = type === "object" && !text.startsWith("{") ? Object.entries((await import("dotenv")).parse(text)) : [];
  return pairs.length ? pairs.map((pair) => pair.join("=")) : [text];
}

/** One word is a shell line as it stands. Several are a program and its arguments, each kept whole. */
export function shellLine(words: string[]): string {
  const quoted = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : shellWord(word));
  return (words.length > 1 ? words.map(quoted) : words).join(" ");
}
