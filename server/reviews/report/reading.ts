// A report as the agent gets it.
import { buffer } from "node:stream/consumers";
import pLimit from "p-limit";
import { reaches } from "../../../tools/access.ts";
import type { TimelineEntry } from "../../../tools/app.ts";
import type { Picture } from "../../../tools/define.ts";
import { SandboxError } from "../../../tools/errors.ts";
import type { ReportContents } from "../../../tools/reports.ts";
import { thumbnailUrlOf } from "../../app/index.ts";
import type { Call, Handlers } from "../../platform/call.ts";
import { DAY_MS, iso } from "../../platform/time.ts";
import type { Parts } from "../parts.ts";
import { KEEP_FILES_MS, type KeptFile, type Report } from "./store.ts";
import type { Transcripts } from "./transcripts.ts";

const MAX_SIDE = 1568;
const MAX_PIXELS = 4096 * 4096;
const MAX_INLINE_PICTURES = 8;
const MAX_TRANSCRIPT_WAIT_MS = 15_000;
const EXPIRED = `Its pictures and recordings were deleted after ${KEEP_FILES_MS / DAY_MS} days.`;

const inTurn = pLimit(2);
const hasFiles = ({ createdAt }: Report) => Date.now() < createdAt + KEEP_FILES_MS;

/** The marked views in the order of their first marks, and then what was attached. */
function imagesOf({ marks, attachments }: Report) {
  const views = new Set(marks.flatMap(({ picture }) => picture ?? []));
  const numbersOn = (file: string) => marks.flatMap(({ picture }, index) => (picture === file ? index + 1 : []));
  return [
    ...[...views].map((file) => ({ file, kind: "marked" as const, marks: numbersOn(file) })),
    ...attachments.map((file) => ({ file, kind: "attached" as const })),
  ];
}

export function createReading({ downloads, notes, reports }: Parts, transcripts: Transcripts) {
  const urlOf = (report: Report, name: string, call: Call) => downloads.urlOf(call, report.files[name] as KeptFile).url;

  /** Always encoded anew: a broken picture in a result would make every later request of that conversation fail. */
  async function inline(report: Report, name: string): Promise<Picture> {
    const { id, contentType } = report.files[name] as KeptFile;
    const { default: sharp } = await import("sharp");
    const bytes = await buffer(await downloads.open(report.accountId, id, contentType));
    const small = await sharp(bytes, { limitInputPixels: MAX_PIXELS })
      .resize(MAX_SIDE, MAX_SIDE, { fit: "inside", withoutEnlargement: true })
      .jpeg({ quality: 82, chromaSubsampling: "4:4:4" })
      .toBuffer();
    return { mimeType: "image/jpeg", data: small.toString("base64") };
  }

  async function filesOf(report: Report, call: Call) {
    if (!hasFiles(report)) return { images: [], recordings: [], pictures: [], warning: EXPIRED };
    const images = imagesOf(report);
    const tried = images.slice(0, MAX_INLINE_PICTURES).map(({ file }) => inTurn(inline, report, file).catch(() => []));
    const pictures = (await Promise.all(tried)).flat();
    return {
      images: images.map(({ file, ...image }) => ({ ...image, url: urlOf(report, file, call) })),
      recordings: report.recordings.map(({ id, durationSec, audio, video, frames }) => ({
        recordingId: id,
        kind: video ? ("screen" as const) : ("voice" as const),
        durationSec,
        url: urlOf(report, video ?? audio, call),
        audioUrl: urlOf(report, audio, call),
        frames: frames.length,
      })),
      pictures,
      ...(pictures.length < images.length && {
        warning: `${pictures.length} of ${images.length} pictures are inline. Fetch the rest by their URLs in images.`,
      }),
    };
  }

  async function contentsOf(report: Report, call: Call): Promise<ReportContents> {
    const waitMs = Math.min(MAX_TRANSCRIPT_WAIT_MS, call.deadline - Date.now() - 500);
    const [files, heard] = await Promise.all([filesOf(report, call), transcripts(report, waitMs)]);
    return { ...files, transcripts: heard, pageErrors: report.pageErrors };
  }

  async function frameOf(report: Report, recordingId: string | undefined, at: number, call: Call) {
    const { recordings } = report;
    const recording = recordings.find(({ id }) => (recordingId ? id === recordingId : recordings.length === 1));
    if (!recording) {
      const hint = `Give as recordingId one of: ${recordings.map(({ id }) => id).join(", ") || "(it has none)"}.`;
      throw new SandboxError("not_found", "The report has no such recording.", hint);
    }
    if (at > Math.ceil(recording.durationSec)) {
      const cause = `at: the recording lasts ${recording.durationSec} s.`;
      throw new SandboxError("invalid_argument", cause, "Give a time within it, in seconds.");
    }
    if (!hasFiles(report)) throw new SandboxError("expired", EXPIRED, "Read its transcript.");
    // A frame is kept only when the picture has changed, so the last one before a time is what showed then.
    const frame = recording.frames.findLast(({ atSec }) => atSec <= at) ?? recording.frames[0];
    const picture = frame && (await inTurn(inline, report, frame.file).catch(() => undefined));
    if (!picture) throw new SandboxError("not_found", "The recording has no picture there.", "Read its transcript.");
    const url = urlOf(report, frame.file, call);
    return { frame: { recordingId: recording.id, atSec: frame.atSec, url }, pictures: [picture] };
  }

  const sandbox_report: Handlers["sandbox_report"] = async ({ reportId, recordingId, at }, call) => {
    const report = await reports.get(reportId);
    if (report?.accountId !== call.caller.accountId || !reaches(call.caller, report.boxId)) {
      throw new SandboxError("not_found", "There is no such report.", "Give the reportId of a review or of a note.");
    }
    const { roundId: reviewId, outcome, author, createdAt } = report;
    const head = { reportId, reviewId, outcome, author: author.name, signedIn: author.signedIn, at: iso(createdAt) };
    if (recordingId || at !== undefined) return { ...head, ...(await frameOf(report, recordingId, at ?? 0, call)) };
    return {
      ...head,
      fromHuman: await notes.ofReport(report.accountId, reportId),
      ...(await contentsOf(report, call)),
    };
  };

  /** Its words are on the timeline as notes already. */
  function entriesOf(report: Report, call: Call): TimelineEntry[] {
    if (!hasFiles(report)) return [];
    const pictures = imagesOf(report).map(({ file }) => {
      const { id, contentType } = report.files[file] as KeptFile;
      const thumbnailUrl = contentType === "image/png" ? thumbnailUrlOf(id) : undefined;
      return { kind: "screenshot" as const, url: urlOf(report, file, call), thumbnailUrl };
    });
    const recordings = report.recordings.map(({ video, audio }) => ({
      kind: "recording" as const,
      url: urlOf(report, video ?? audio, call),
    }));
    const media = [...pictures, ...recordings];
    return media.length
      ? [{ at: iso(report.createdAt), kind: "report", summary: report.what, author: report.author.name, media }]
      : [];
  }

  return {
    sandbox_report,
    timelineOf: async (boxId: string, limit: number, call: Call) =>
      (await reports.ofBox(boxId, limit)).flatMap((report) => entriesOf(report, call)),

    /** What came with a report's notes, for the call that waited for it. Empty lists are left out. */
    async enclosuresOf(reportId: string, call: Call) {
      const report = await reports.get(reportId);
      const contents = report ? await contentsOf(report, call) : {};
      return Object.fromEntries(Object.entries<{ length: number }>(contents).filter(([, value]) => value.length));
    },
  };
}

export type Reading = ReturnType<typeof createReading>;
