import { once } from "node:events";
import type { WebSocket } from "ws";
import { z } from "zod";
import { SandboxError } from "../../tools/errors.ts";
import { within } from "../../tools/waits.ts";
import { newId } from "../platform/ids.ts";

const PONG_WAIT_MS = 3000;
const TRY_AGAIN_LATER = 1013;

const jsonText = z.string().transform((text, context): unknown => {
  try {
    return JSON.parse(text);
  } catch {
    context.addIssue("Not JSON");
  }
});
const answer = z.object({
  id: z.string(),
  url: z.string().max(2000),
  json: jsonText.optional(),
  error: z.string().max(2000).optional(),
});
/** All that a page sends is untrusted. */
const message = jsonText.pipe(z.union([answer, z.object({ hidden: z.boolean() })]));
type Answer = z.output<typeof answer>;

export function pageLost(): SandboxError {
  const hint = "The code may have run. Call again once the page has loaded.";
  return new SandboxError("connection_lost", "The page closed or went elsewhere before it answered.", hint);
}

/** The time of day, finer than `Date.now`. */
const now = () => performance.timeOrigin + performance.now();

/** A previewed page that is open in someone's browser. */
export class OpenPage {
  readonly id = newId("");
  isHidden = false;
  usedAt = now();
  readonly #answers = new Map<string, (answer?: Answer) => void>();

  constructor(
    private readonly socket: WebSocket,
    /** The preview that it belongs to. */
    readonly origin: string,
  ) {
    socket.on("error", () => {});
    socket.on("message", (data) => {
      const said = message.safeParse(String(data)).data;
      if (!said) return socket.terminate();
      if ("id" in said) return this.#answers.get(said.id)?.(said);
      this.isHidden = said.hidden;
      this.usedAt = now();
    });
    socket.once("close", () => {
      for (const settle of this.#answers.values()) settle();
    });
  }

  /** A laptop that was shut leaves its connection open. Such a one is ended; its page connects again if it can. */
  async isThere(): Promise<boolean> {
    if (this.socket.readyState !== this.socket.OPEN) return false;
    this.socket.ping();
    const pong = await within(PONG_WAIT_MS, once(this.socket, "pong")).catch(() => undefined);
    if (!pong) this.socket.terminate();
    return !!pong;
  }

  async run(id: string, timeoutSec: number): Promise<{ result: unknown; url: string }> {
    const answered = new Promise<Answer | undefined>((resolve) => this.#answers.set(id, resolve));
    this.socket.send(id);
    const given = await within(timeoutSec * 1000, answered).finally(() => this.#answers.delete(id));
    if (given?.error !== undefined) {
      const hint = "What ran before that has had its effect. Correct the JavaScript and call again.";
      throw new SandboxError("invalid_argument", `js failed in ${given.url}: ${given.error}`, hint);
    }
    if (given) return { result: given.json, url: given.url };
    if (this.socket.readyState !== this.socket.OPEN) throw pageLost();
    const hint = "The code may still be running, or a dialog may block the page. Raise timeoutSec if it needs longer.";
    throw new SandboxError("conflict", `The page did not answer within ${timeoutSec} s.`, hint);
  }

  /** It stays away until a person uses it. If it came back by itself, it would count as the one used last. */
  dismiss(): void {
    this.socket.close(TRY_AGAIN_LATER);
    this.socket.terminate();
  }
}
