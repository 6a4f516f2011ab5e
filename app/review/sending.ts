import { useEffect, useState } from "react";
import { asSandboxError, type SandboxError } from "../../tools/errors.ts";
import { checkReportSize } from "../../tools/report-limits.ts";
import type { Submission } from "../../tools/reports.ts";
import { type Draft, type Drafts, marksOn } from "./draft.ts";
import type { Files } from "./files.ts";
import { askLink } from "./link.ts";
import { withMarks } from "./pictures.ts";
import { areaOf, scaled } from "./shapes.ts";

type Outcome = Submission["outcome"];

const MAX_RETRY_MS = 15_000;
const PASSING = ["service_unreachable", "rate_limited", "not_ready"];

/** A file that a reload cut off before it was saved is left out, and the rest still goes. */
async function formOf(draft: Draft, outcome: Outcome, files: Files): Promise<FormData> {
  const blobs = new Map<string, Blob>();
  async function include(name: string | undefined, change = async (blob: Blob) => blob) {
    const blob = name && !blobs.has(name) && (await files.get(name));
    if (blob) blobs.set(name, await change(blob));
    return name && blobs.has(name) ? name : undefined;
  }
  const report: Submission = { outcome, text: draft.text, marks: [], attachments: [], recordings: [] };
  for (const mark of draft.marks) {
    const { kind, text, target, view, during } = mark;
    const picture = await include(view.file, (blob) => withMarks(blob, view, marksOn(draft, view)));
    const isTimed = draft.recordings.some(({ id }) => id === during?.recordingId);
    report.marks.push({
      kind,
      text,
      target,
      area: scaled(areaOf(mark), view.scale),
      picture,
      during: isTimed ? during : undefined,
    });
  }
  for (const name of draft.attachments) if (await include(name)) report.attachments.push(name);
  for (const recording of draft.recordings) {
    if (!(await include(recording.audio))) continue;
    const frames = [];
    for (const frame of recording.frames) if (await include(frame.file)) frames.push(frame);
    const speech = recording.speech.filter(({ text }) => text.trim());
    report.recordings.push({ ...recording, video: await include(recording.video), frames, speech });
  }
  // A browser would hear the service's refusal only after it had sent all.
  checkReportSize(new Blob([...blobs.values()]).size);
  const form = new FormData();
  form.set("report", JSON.stringify(report));
  for (const [name, blob] of blobs) form.set(name, blob);
  return form;
}

/** Sends the draft for as long as it says that it is being sent, also after a reload. */
export function useSending(token: string, drafts: Drafts, { reportId, sending }: Draft) {
  const [state, setState] = useState<{ isWaiting?: boolean; sent?: Outcome; error?: SandboxError }>({});

  useEffect(() => {
    if (!sending) return;
    const stop = new AbortController();
    const { signal } = stop;
    const pause = (ms: number) =>
      new Promise((resolve) => {
        setTimeout(resolve, ms);
        addEventListener("online", resolve, { once: true, signal });
      });

    async function send(outcome: Outcome): Promise<void> {
      setState({});
      const body = await formOf(drafts.get().draft, outcome, drafts.files);
      for (let waitMs = 1000; !signal.aborted; waitMs = Math.min(MAX_RETRY_MS, waitMs * 2)) {
        try {
          await askLink(token, `reports/${reportId}`, { method: "PUT", body, signal });
          setState({ sent: outcome });
          return drafts.clear();
        } catch (error) {
          if (signal.aborted) return;
          if (!PASSING.includes(asSandboxError(error).code)) throw error;
          setState({ isWaiting: true });
          await pause(waitMs);
        }
      }
    }

    send(sending).catch((error) => {
      setState({ error: asSandboxError(error) });
      drafts.setSending(undefined);
    });
    return () => stop.abort();
  }, [token, drafts, reportId, sending]);

  return { ...state, isWaiting: !!sending && !!state.isWaiting, reset: () => setState({}) };
}
