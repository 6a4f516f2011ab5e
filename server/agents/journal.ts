import { setImmediate } from "node:timers/promises";
import { ZodError } from "zod";
import { type TurnEvent, turnEvent } from "../../boxd/protocol/agents.ts";
import { SandboxError } from "../../tools/errors.ts";

const MAX_JOURNAL_BYTES = 64 * 2 ** 20;
const MAX_LINE_BYTES = 2 ** 20;
const BATCH_BYTES = 2 ** 16;
/** Each is asked and settled, and neither can be gathered. */
const MAX_QUESTIONS = 2000;
const NEWLINE = 10;

function eventOf(line: string): TurnEvent {
  try {
    return turnEvent.parse(JSON.parse(line));
  } catch (error) {
    const [issue] = error instanceof ZodError ? error.issues : [];
    if (issue?.code === "too_big" && issue.path[0] === "position") {
      throw new SandboxError("too_large", "The turn has more than 100,000 entries. Send a message to let it go on.");
    }
    throw new SandboxError("invalid_argument", "The turn's journal in the box is damaged.");
  }
}

/** Makes one event of all that a batch says of an entry, since each costs a read and a write of the whole entry. */
export function gathered(events: TurnEvent[]): TurnEvent[] {
  const entries = new Map<number, Extract<TurnEvent, { type: "entry" }>>();
  const others: TurnEvent[] = [];
  for (const event of events) {
    if (event.type !== "entry") others.push(event);
    else {
      const before = event.isMore && entries.get(event.position);
      const joined = before && { ...before, entry: { ...event.entry, text: before.entry.text + event.entry.text } };
      entries.set(event.position, joined || event);
    }
    if (event.type === "ended") break;
  }
  return [...entries.values(), ...others];
}

/** A batch is one transaction, during which SQLite lets nothing else run. */
async function* inPieces(bytes: AsyncIterable<Buffer>) {
  for await (const chunk of bytes)
    for (let at = 0; at < chunk.length; at += BATCH_BYTES) yield setImmediate(chunk.subarray(at, at + BATCH_BYTES));
}

/** The events of a journal that is read from the byte `cursor`, as they come, each batch with the bytes that it spans. */
export async function* batchesIn(bytes: AsyncIterable<Buffer>, cursor: number) {
  let [from, held, heldBytes] = [cursor, [] as Buffer[], 0];
  let others = 0;
  for await (const chunk of inPieces(bytes)) {
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    if (end) {
      const lines = Buffer.concat([...held, chunk.subarray(0, end - 1)]).toString();
      const to = from + heldBytes + end;
      const events = lines.split("\n").map(eventOf);
      others += events.filter(({ type }) => type === "asked" || type === "settled").length;
      if (others > 2 * MAX_QUESTIONS) throw new SandboxError("too_large", "The turn asked more than 2,000 questions.");
      yield { events, from, to };
      [from, held, heldBytes] = [to, [], 0];
    }
    held.push(chunk.subarray(end));
    heldBytes += chunk.length - end;
    if (heldBytes > MAX_LINE_BYTES) throw new SandboxError("too_large", "The turn said more than 1 MiB at once.");
    if (from > MAX_JOURNAL_BYTES) {
      throw new SandboxError("too_large", "The turn said more than 64 MiB. Send a message to let it go on.");
    }
  }
}
