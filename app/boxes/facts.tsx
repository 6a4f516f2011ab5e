// What is said of a box wherever it shows.
import "./boxes.css";
import { LoaderCircle } from "lucide-react";
import type { BoxCard, Card } from "../../tools/app.ts";
import { useLive } from "../frame/live.ts";
import { CopyButton } from "../ui/copy.tsx";
import { Badge, type Tone } from "../ui/marks.tsx";
import { t } from "./words.ts";

export const nameOf = ({ name, goal, id }: BoxCard): string => name || goal || id;
export const hasEnded = ({ status }: BoxCard) => status === "stopped" || status === "failed";
export const isRunning = (box: BoxCard) => !hasEnded(box) && box.status !== "frozen";
export const isUnattended = (box: BoxCard) => !hasEnded(box) && ["left", "away"].includes(box.agent.state);
export const byRecentUse = (a: BoxCard, b: BoxCard) => (a.lastUsedAt < b.lastUsedAt ? 1 : -1);

const tones: Record<string, Tone> = {
  working: "good",
  starting: "accent",
  takeover: "warn",
  asking: "warn",
  left: "warn",
  failed: "danger",
};

/** A design only shows on a box, and does not hold its agent up. */
export const isAsking = ({ id }: BoxCard, cards: Card[] = []) =>
  cards.some(({ boxId, isWaiting, kind }) => boxId === id && isWaiting && kind !== "design");

/** That it waits for a person, or else the box's own state when that is the news, or else its agent's. */
export function BoxState({ box }: { box: BoxCard }) {
  const { status, agent } = box;
  const own = status === "ready" || (status === "frozen" && agent.state === "left") ? agent.state : status;
  const state = useLive(({ cards }) => isAsking(box, cards)) ? "asking" : own;
  return (
    <Badge dot tone={tones[state]}>
      {t[state]}
    </Badge>
  );
}

const ownSteps = new Map([
  ["start Started", t.started],
  ["start Restored", t.restored],
  ["stop Stopped", t.stopped],
  ["stop Stopped, and deleted the disk", t.purged],
]);

/** A command as code, and a start or a stop in the account's language. */
export const summaryOf = ({ kind, summary }: { kind: string; summary: string }) =>
  ["exec", "build"].includes(kind) ? <code>{summary}</code> : (ownSteps.get(`${kind} ${summary}`) ?? summary);

/** The agent's status line or its latest step, whichever is newer. */
export function Happening({ box }: { box: BoxCard }) {
  const { statusLine, underway } = box;
  const lastStep = underway ?? box.lastStep;
  const latest = statusLine && statusLine.at >= (lastStep?.at ?? "") ? statusLine.text : lastStep?.note;
  const said = (box.status === "failed" && box.statusReason) || latest;
  const step = lastStep && summaryOf(lastStep);
  return (
    <p className="happening clip">
      {underway && <LoaderCircle className="spin" />}
      {said || step || t.nothingYet}
    </p>
  );
}

export function PickUpButton({ box, isTerse }: { box: BoxCard; isTerse?: boolean }) {
  const calls = hasEnded(box) ? `sandbox_start {restore: "${box.id}"} + sandbox_status` : "sandbox_status";
  return <CopyButton label={t.copyPrompt} isTerse={isTerse} text={t.prompt(box.id, calls)} />;
}
