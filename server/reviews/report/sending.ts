// Takes a person's answer. The browser names each report, so sending one again gives the same one.
import type { Request, RequestHandler } from "express";
import { SandboxError } from "../../../tools/errors.ts";
import { within } from "../../../tools/waits.ts";
import { atOnce, eachDay } from "../../platform/allowances.ts";
import { inBackground, iso } from "../../platform/time.ts";
import type { Overlay } from "../link/overlay.ts";
import type { People } from "../link/people.ts";
import type { Parts } from "../parts.ts";
import type { Round } from "../round.ts";
import type { Report } from "./store.ts";
import type { Transcripts } from "./transcripts.ts";
import { receive } from "./upload.ts";
import { isEmpty, notesOf } from "./wording.ts";

const MAX_PAGE_ERRORS = 10;
/** A report never waits long on source maps. */
const ERRORS_WAIT_MS = 3000;

export function sendingHandler(parts: Parts, people: People, overlay: Overlay, transcripts: Transcripts) {
  const { downloads, logs, notes, rounds, reports } = parts;
  const [inRound, countReport] = [atOnce(8, "reports"), eachDay(2000, "reports")];

  async function pageErrorsOf({ kind, accountId, boxId, createdAt }: Round) {
    if (kind === "design" || !boxId) return [];
    const reading = logs.errorsOf(accountId, { boxId, since: iso(createdAt), limit: MAX_PAGE_ERRORS });
    return (await within(ERRORS_WAIT_MS, reading))?.rows ?? [];
  }

  async function take(request: Request, id: string): Promise<Report | undefined> {
    const { round, author, member, mayAnswer } = await people.admit(request);
    if (!mayAnswer) throw new SandboxError("forbidden", "A viewer may look, but not answer.");
    const { accountId, boxId, what } = round;
    // A guest's link ends with their first report, and their failed tries must not use up the members' day.
    if (member) await countReport(accountId);
    const sent = await inRound(round.id, () => receive(request, downloads, accountId));
    if (sent.outcome === "report" && isEmpty(sent)) {
      throw new SandboxError("invalid_argument", "The report is empty.", "Write a note, or say that it is done.");
    }
    const pageErrors = await pageErrorsOf(round);
    const report = {
      ...sent,
      id,
      accountId,
      boxId,
      roundId: round.id,
      createdAt: Date.now(),
      author,
      what,
      pageErrors,
    };
    if (member) await overlay.leave(round, member);
    if (await reports.add(report)) return report;
    await Promise.all(Object.values(sent.files).map((file) => downloads.discard(file.id)));
    return reports.get(id);
  }

  const handler: RequestHandler = async (request, response) => {
    if (request.headers.authorization) {
      throw new SandboxError("forbidden", "No key or token can answer a review.", "A person answers, at its link.");
    }
    const reportId = String(request.params.reportId);
    if (!/^rpt_[a-z\d]{16,40}$/.test(reportId)) {
      throw new SandboxError("invalid_argument", "A report's id is rpt_ and 16 to 40 lower-case letters and digits.");
    }
    // Asked first, since a guest's first sending ended their link, and its answer may have been lost.
    const report = (await reports.get(reportId)) ?? (await take(request, reportId));
    const round = report && (await rounds.find(report.accountId, report.roundId));
    if (!report || !round || ![round.token, round.id].includes(String(request.params.token))) {
      throw new SandboxError("conflict", "Another review's report has this id.", "Change the report, and send it.");
    }
    inBackground("Transcribing a report", transcripts(report, 0));
    // In this order, so that whoever finds the round settled finds its notes. Those of a late answer arrive all the same.
    await notes.add(notesOf(report, round));
    await rounds.update(round.id, { status: report.outcome, reportId }, ["open", "closed"]);
    // A browser reads no answer until it has sent all.
    request.resume();
    response.json({ reportId });
  };
  return handler;
}
