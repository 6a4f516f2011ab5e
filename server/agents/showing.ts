// The conversation with an agent, as the person's app shows it.
import type { Entry, Question, ShownTurn } from "../../tools/agents.ts";
import type { Handlers } from "../platform/call.ts";
import { iso } from "../platform/time.ts";
import { wordsOf } from "./answers.ts";
import { masked } from "./masking.ts";
import type { Parts } from "./parts.ts";
import { hostsBySecret, keyProblemOf } from "./starting.ts";
import type { AgentRow, QuestionRow, TurnRow } from "./tables.ts";
import { agentsOn, turnViewOf } from "./views.ts";

const ENTRIES_PER_TURN = 5;

/** A harness does not report the end of a tool call that the end of its turn cut short. */
function entryOf(body: string, { endedAt }: TurnRow): Entry {
  const entry: Entry = JSON.parse(body);
  return endedAt && ["pending", "in_progress"].includes(`${entry.status}`) ? { ...entry, status: "cancelled" } : entry;
}

function answeredEntryOf({ position, body, answer, answeredBy }: QuestionRow): ShownTurn["entries"] {
  const question: Question = JSON.parse(body);
  if (!answer) return [];
  return [
    {
      position,
      kind: "notice",
      text: question.title,
      answer: wordsOf(question, JSON.parse(answer)),
      by: `${answeredBy}`,
    },
  ];
}

export function readHandler(parts: Parts): Handlers["agent_read"] {
  const { db, accounts, store, secrets, harnesses } = parts;

  async function conversationOf({ id, accountId }: AgentRow, limit: number) {
    const turnLimit = Math.ceil(limit / ENTRIES_PER_TURN);
    const ofTurns = db.selectFrom("agentTurns").selectAll().where("agentId", "=", id).orderBy("sequence", "desc");
    const ofEntries = db.selectFrom("agentEntries").selectAll().where("agentId", "=", id).orderBy("sequence", "desc");
    const [rows, entries, names, masker] = await Promise.all([
      ofTurns.limit(turnLimit + 1).execute(),
      ofEntries
        .orderBy("position", "desc")
        .limit(limit + 1)
        .execute(),
      accounts.members.namesIn(accountId),
      secrets.maskerOf(accountId),
    ]);
    const beyond = entries[limit];
    const shown = rows.slice(0, turnLimit).filter(({ sequence }) => !beyond || sequence >= beyond.sequence);
    const asked = db
      .selectFrom("agentQuestions")
      .selectAll()
      .where("turnId", "in", ["", ...shown.map(({ id }) => id)]);
    const questions = await asked.orderBy("createdAt", "desc").limit(limit).execute();
    const turns = shown.reverse().map((turn): ShownTurn => {
      const said = entries.filter(({ sequence }) => sequence === turn.sequence);
      const own = said.map(({ position, body }, age) =>
        masked(masker, { ...entryOf(body, turn), position }, !age && turn.status !== "done"),
      );
      const answered = masked(masker, questions.filter(({ turnId }) => turnId === turn.id).flatMap(answeredEntryOf));
      return {
        ...turnViewOf(turn),
        reply: undefined,
        prompt: masker.text(turn.prompt),
        member: names.get(turn.memberId) ?? "",
        at: iso(turn.createdAt),
        entries: [...own, ...answered].sort((a, b) => a.position - b.position),
      };
    });
    return { agentId: id, turns, hasMore: !!beyond || rows.length > turnLimit };
  }

  return async ({ id, agentId, limit }, call) => {
    const agent = agentId ? await store.find(call.box, agentId) : (await store.ofBox(id)).at(-1);
    const stored = await hostsBySecret(parts, call);
    return {
      agents: await agentsOn(parts, id),
      harnesses: [...harnesses].map(([name, harness]) => ({
        name,
        key: harness.key,
        isReady: !keyProblemOf(harness, stored),
      })),
      ...(agent ? await conversationOf(agent, limit) : { turns: [], hasMore: false }),
    };
  };
}
