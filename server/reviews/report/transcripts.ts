// Speech as text: what the person's browser heard, or else what the operator's OpenAI-compatible endpoint hears.
import { buffer } from "node:stream/consumers";
import { z } from "zod";
import { messageOf } from "../../../tools/errors.ts";
import type { Speech, Transcript } from "../../../tools/reports.ts";
import { within } from "../../../tools/waits.ts";
import { log } from "../../platform/log.ts";
import type { Parts } from "../parts.ts";
import type { KeptFile, Report } from "./store.ts";
import { tieToMarks } from "./wording.ts";

type Recording = Report["recordings"][number];

const TIMEOUT_MS = 120_000;
const answer = z.object({
  text: z.string(),
  segments: z.array(z.object({ start: z.number(), end: z.number(), text: z.string() })).nullish(),
});

export function createTranscripts({ settings, downloads, reports }: Parts) {
  const { transcribeUrl, transcribeModel, transcribeKey } = settings;
  const underWay = new Map<string, Promise<Speech[] | Error>>();

  async function ask(url: string, report: Report, { id, audio, durationSec }: Recording): Promise<Speech[]> {
    const file = report.files[audio] as KeptFile;
    const bytes = await buffer(await downloads.open(report.accountId, file.id, file.contentType));
    const post = (format: string) => {
      const body = new FormData();
      body.set("model", transcribeModel);
      body.set("response_format", format);
      body.set("file", new Blob([bytes], { type: file.contentType }), file.name);
      const headers = transcribeKey ? { Authorization: `Bearer ${transcribeKey}` } : undefined;
      return fetch(url, { method: "POST", body, headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
    };
    // Some models give no times, and refuse the format that has them.
    const timed = await post("verbose_json");
    const response = timed.status === 400 ? await post("json") : timed;
    if (!response.ok) throw new Error(`it answered ${response.status}`);
    const { text, segments } = answer.parse(await response.json());
    const speech = (segments?.length ? segments : [{ start: 0, end: durationSec, text }])
      .map(({ start, end, text }) => ({ startSec: start, endSec: end, text: text.trim() }))
      .filter(({ text }) => text);
    await reports.keepSpeech(report.id, id, speech);
    return speech;
  }

  /** A failure is not kept, so the next reading tries again. */
  function hear(url: string, report: Report, recording: Recording): Promise<Speech[] | Error> {
    const key = `${report.id} ${recording.id}`;
    const start = async () => (await reports.speechOf(report.id, recording.id)) ?? ask(url, report, recording);
    const fail = (err: unknown) => {
      log.warn({ err }, "A recording could not be transcribed");
      return new Error(err instanceof z.ZodError ? "its answer is no transcript" : messageOf(err));
    };
    const hearing =
      underWay.get(key) ??
      start()
        .catch(fail)
        .finally(() => underWay.delete(key));
    underWay.set(key, hearing);
    return hearing;
  }

  async function transcriptOf(report: Report, recording: Recording, waitMs: number): Promise<Transcript> {
    const recordingId = recording.id;
    const tied = (speech: Speech[]) => tieToMarks(speech, recordingId, report.marks);
    const none = (warning: string): Transcript => ({ recordingId, source: "none", segments: [], warning });
    if (recording.speech.length) return { recordingId, source: "browser", segments: tied(recording.speech) };
    if (!transcribeUrl) return none("The browser wrote nothing down, and no --transcribe-url is set. Use audioUrl.");
    const heard = await within(waitMs, hear(transcribeUrl, report, recording));
    if (!heard) return none("It is still being transcribed. Call sandbox_report in a moment.");
    if (heard instanceof Error) return none(`Transcribing failed: ${heard.message}. sandbox_report tries again.`);
    return { recordingId, source: "service", segments: tied(heard) };
  }

  /** The work goes on past `waitMs`. */
  return (report: Report, waitMs: number): Promise<Transcript[]> =>
    Promise.all(report.recordings.map((recording) => transcriptOf(report, recording, waitMs)));
}

export type Transcripts = ReturnType<typeof createTranscripts>;
