// The columns by which history hangs together, in the tables of other features.
import type { Kysely } from "kysely";

/** Their rows mean nothing without their box, and name no file. */
export const tablesOfBox = [
  "steps",
  "statusLines",
  "takeovers",
  "wirings",
  "links",
  "boxSecrets",
  "boxEnvironments",
  "agentQuestions",
  "agentTurns",
  "agents",
  "scheduleRuns",
] as const;

type MaybeOfBox = { id: string; boxId: string | null };

export type HistoryTables = Record<(typeof tablesOfBox)[number], { boxId: string }> & {
  boxes: { id: string; status: string; changedAt: number; keptUntil: number | null };
  links: { fromBox: string };
  rounds: MaybeOfBox & { kind: string; pictureId: string | null };
  reports: MaybeOfBox & { roundId: string; body: string };
  transcripts: { reportId: string };
  notes: MaybeOfBox & { reviewId: string | null; replyTo: string | null };
  downloads: { id: string; keptUntil: number };
  designVersions: { designId: string; version: number; content: string; reviewId: string | null; createdAt: number };
  accounts: { id: string };
  boxUsage: { month: string };
  accountUsage: { month: string };
  feedback: { sequence: number };
  invitations: { expiresAt: number };
  members: { id: string; removedAt: number | null };
  passwords: { memberId: string };
  passkeys: { memberId: string };
};

export type HistoryDb = Kysely<HistoryTables>;
