// A report as the notes that the agent reads, and its speech as a transcript.
import { hash } from "node:crypto";
import type { Speech, Submission, Transcript } from "../../../tools/reports.ts";
import type { NewNote } from "../../notes/index.ts";
import type { Round } from "../round.ts";
import type { Report } from "./store.ts";

function textsOf({ text, marks, attachments, recordings }: Submission): { text: string; anchor?: object }[] {
  return [
    ...(text.trim() ? [{ text }] : []),
    ...marks.map(({ kind, text, area, target, during }, index) => ({
      text,
      anchor: { mark: index + 1, kind, ...target, area, ...during },
    })),
    ...(attachments.length
      ? [{ text: `(Pictures attached: ${attachments.length}.)`, anchor: { kind: "picture" } }]
      : []),
    ...recordings.map(({ id, durationSec, speech }) => ({
      text: speech.map((part) => part.text).join(" ") || `(A recording of ${Math.ceil(durationSec)} s.)`,
      anchor: { kind: "recording", recordingId: id },
    })),
  ];
}

export const isEmpty = (sent: Submission): boolean => !textsOf(sent).length;

/** At least one, since the agent must hear of a wordless answer too. The same report gives the same ids. */
export function notesOf(report: Report, { id: reviewId, conversationId }: Round): NewNote[] {
  const { id: reportId, accountId, boxId, outcome, author } = report;
  return (isEmpty(report) ? [{ text: "" }] : textsOf(report)).map(({ text, anchor }, index) => ({
    ...{ accountId, boxId, conversationId, reviewId, reportId, outcome, author: author.name },
    id: `note_${hash("sha256", `${reviewId} ${reportId} ${index}`).slice(0, 16)}`,
    writer: author.signedIn ? "member" : "guest",
    text: text || (anchor ? "(A mark with no text.)" : ""),
    anchor,
  }));
}

/** People point a little before or after they speak, so a mark belongs to the words that are nearest in time. */
export function tieToMarks(speech: Speech[], recordingId: string, marks: Submission["marks"]): Transcript["segments"] {
  const segments: Transcript["segments"] = speech.map((part) => ({ ...part }));
  marks.forEach(({ during }, index) => {
    if (during?.recordingId !== recordingId) return;
    const gaps = speech.map(({ startSec, endSec }) => Math.max(0, startSec - during.atSec, during.atSec - endSec));
    const nearest = segments[gaps.indexOf(Math.min(...gaps))];
    if (nearest) nearest.marks = [...(nearest.marks ?? []), index + 1];
  });
  return segments;
}
