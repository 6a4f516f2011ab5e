// Turns a harness's updates into the entries of one turn.
import type { SessionUpdate, ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import { type Entry, textLimits } from "../../../tools/agents.ts";
import { gapLine } from "../../commands/log-file.ts";
import type { TurnEvent } from "../../protocol/agents.ts";

/** A model streams a few characters at a time, and each event is a write to the service's database. */
const GATHER_MS = 50;

/** Leaves room for the line that says how much was cut, by which masking also knows that a secret may end there. */
export const KEPT_LENGTH = textLimits.message - 64;

export const clip = (text: string, limit = textLimits.line): string => text.slice(0, limit).toWellFormed();

const marked = (mark: string, lines: string[]) => lines.map((line) => mark + line);

/** The lines between the first and the last that differ. */
function changeOf(path: string, oldText: string, newText: string): string {
  const [before = [], after = []] = [oldText, newText].map((text) => (text ? text.replace(/\n$/, "").split("\n") : []));
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const middle = (lines: string[]) => lines.slice(head, lines.length - tail);
  return [path, ...marked("- ", middle(before)), ...marked("+ ", middle(after))].join("\n");
}

function textOf(part: ToolCallContent): string | never[] {
  if (part.type === "diff") return changeOf(part.path, part.oldText ?? "", part.newText);
  return part.type === "content" && part.content.type === "text" ? part.content.text : [];
}

export const contentOf = ({ content }: ToolCallUpdate): string => (content ?? []).flatMap(textOf).join("\n\n");

export const inputOf = ({ rawInput }: ToolCallUpdate): string =>
  Object.entries(rawInput ?? {})
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("\n");

export class Transcript {
  readonly #tools = new Map<string, { position: number; call: ToolCallUpdate }>();
  readonly #unsent = new Map<number, Extract<TurnEvent, { type: "entry" }>>();
  #positions = 0;
  #planPosition: number | undefined;
  /** The message or thought that is being streamed. */
  #open: { position: number; kind: Entry["kind"]; messageId: unknown; length: number; cutBytes: number } | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly emit: (event: TurnEvent) => void) {}

  nextPosition(): number {
    this.#close();
    return this.#positions++;
  }

  /** Sends an event after all that came before it. */
  send(event?: TurnEvent): void {
    if (event?.type === "ended") this.#close();
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const unsent of this.#unsent.values()) this.emit(unsent);
    this.#unsent.clear();
    if (event) this.emit(event);
  }

  notice(text: string): void {
    this.#put(this.nextPosition(), { kind: "notice", text: clip(text) });
  }

  /** A tool call with all that is known of it. An update carries only what has changed. */
  toolCall(update: ToolCallUpdate): ToolCallUpdate {
    const known = this.#tools.get(update.toolCallId) ?? { position: this.nextPosition(), call: update };
    const call = { ...known.call, ...Object.fromEntries(Object.entries(update).filter(([, value]) => value != null)) };
    this.#tools.set(update.toolCallId, { ...known, call });
    const text = clip(contentOf(call) || inputOf(call), textLimits.detail);
    this.#put(known.position, { kind: "tool", title: clip(call.title ?? ""), status: call.status ?? "pending", text });
    return call;
  }

  hear(update: SessionUpdate): void {
    const { sessionUpdate: type } = update;
    if (type === "tool_call" || type === "tool_call_update") this.toolCall(update);
    else if (type === "plan") {
      const steps = update.entries.slice(0, 100).map(({ content, status }) => ({ text: clip(content), status }));
      this.#planPosition ??= this.nextPosition();
      this.#put(this.#planPosition, { kind: "plan", text: "", steps });
    } else if ((type === "agent_message_chunk" || type === "agent_thought_chunk") && update.content.type === "text") {
      this.#stream(type === "agent_message_chunk" ? "message" : "thought", update.content.text, update.messageId);
    }
  }

  #stream(kind: Entry["kind"], chunk: string, messageId: unknown): void {
    if (this.#open?.kind !== kind || this.#open.messageId !== messageId) {
      if (!chunk.trim()) return;
      this.#open = { position: this.nextPosition(), kind, messageId, length: 0, cutBytes: 0 };
    }
    const text = chunk.slice(0, KEPT_LENGTH - this.#open.length);
    this.#open.length += text.length;
    this.#open.cutBytes += Buffer.byteLength(chunk.slice(text.length));
    if (text) this.#append(this.#open, text);
  }

  #close(): void {
    if (this.#open?.cutBytes) this.#append(this.#open, `${gapLine(this.#open.cutBytes)}`);
    this.#open = undefined;
  }

  #append({ position, kind }: { position: number; kind: Entry["kind"] }, text: string): void {
    this.#put(position, { kind, text: (this.#unsent.get(position)?.entry.text ?? "") + text }, true);
  }

  #put(position: number, entry: Entry, isMore?: true): void {
    this.#unsent.set(position, { type: "entry", position, entry, isMore });
    this.#timer ??= setTimeout(() => this.send(), GATHER_MS);
  }
}
