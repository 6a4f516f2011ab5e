import { z } from "zod";
import { type Answer, entry, outcome, question, textLimits } from "../../tools/agents.ts";
import { defineMessage } from "./message.ts";

/** How to run a harness. It applies whenever the agent has no process. */
export interface Launch {
  cmd: string;
  /** Run first, if the program of `cmd` is missing. */
  install?: string;
  cwd: string;
  env: Record<string, string>;
  mode?: string;
  remembersCost?: boolean;
  permissions: "ask" | "allow";
  tools: { url: string; token: string };
}

export interface TurnStart {
  prompt: string;
  launch: Launch;
  turnSec: number;
  idleSec: number;
}

/** The place of an entry or a question in its turn. */
const position = z.int().min(0).max(99_999);
const count = z.number().min(0).max(1e10).transform(Math.round);
const spent = z.object({
  inputTokens: count,
  cachedTokens: count,
  outputTokens: count,
  costUsd: z.number().min(0).max(1e6).optional(),
});
export type Spent = z.output<typeof spent>;

/** A line of a turn's journal. */
export const turnEvent = z.discriminatedUnion("type", [
  /** With `isMore`, its text follows what the entry has. Otherwise it takes the entry's place. */
  z.object({ type: z.literal("entry"), position, entry, isMore: z.boolean().optional() }),
  z.object({ type: z.literal("asked"), position, question }),
  /** The harness has the answer, or no longer wants one. */
  z.object({ type: z.literal("settled"), position }),
  z.object({
    type: z.literal("ended"),
    outcome,
    error: z.string().max(textLimits.detail).optional(),
    spent: spent.optional(),
    workMs: count.optional(),
  }),
]);
export type TurnEvent = z.output<typeof turnEvent>;

type TurnKey = { agentId: string; turnId: string };
export type Answers = { position: number; answer: Answer }[];

/**
 * The turn's journal follows, from the byte `cursor` until the turn is over. `start` begins the turn, unless it has
 * begun before. A journal with no `ended` belongs to a turn that a restart of the box cut short.
 */
export const followTurn = defineMessage<TurnKey & { cursor: number; start?: TurnStart }>()("followTurn", z.object({}));

/** Says all that is wanted of the turn, so saying it again does no harm. */
export const steerTurn = defineMessage<TurnKey & { answers: Answers; isCancelled: boolean }>()(
  "steerTurn",
  z.object({}),
);
