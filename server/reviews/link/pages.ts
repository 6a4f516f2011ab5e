// What a share link opens.
import { type Request, type Response, Router } from "express";
import { SandboxError } from "../../../tools/errors.ts";
import type { RoundView } from "../../../tools/reports.ts";
import { within } from "../../../tools/waits.ts";
import type { Box } from "../../platform/call.ts";
import { guardedBy } from "../../platform/guard.ts";
import { originOf } from "../../platform/origin.ts";
import type { Parts } from "../parts.ts";
import { probe } from "../probe.ts";
import { isOpenToGuests } from "../round.ts";
import type { Overlay } from "./overlay.ts";
import type { People } from "./people.ts";

/** Past this the box is taken to be waking or building, and its preview says so. */
const PATIENCE_MS = 2000;

export function pageRouter(
  { app, boxes, network, previews, rounds, settings }: Parts,
  people: People,
  overlay: Overlay,
) {
  /** Only an HTML page can carry the overlay. Where a redirect leads is taken to be one. */
  async function isPage(box: Box, target: string | number, path: string): Promise<boolean> {
    const { headers } = await probe(network, box, target, path);
    return !!headers.location || /^text\/html/i.test(headers["content-type"] ?? "");
  }

  async function open(request: Request, response: Response): Promise<void> {
    const admitted = await people.admit(request).catch((error) => {
      if (!(error instanceof SandboxError)) throw error;
      response.status(error.status);
    });
    const round = admitted?.round;
    // Where there is no page to carry the overlay, the app's own page takes the answer.
    if (round?.kind === "web" && round.boxId && round.target !== null && !("plain" in request.query)) {
      const box = await boxes.get(round.boxId);
      const asked =
        "open" in request.query ||
        within(
          PATIENCE_MS,
          isPage(box, round.target, round.path).catch(() => false),
        );
      if ((await asked) !== false) {
        const url = await overlay.entrance(round, box, round.target, admitted?.member, originOf(request, settings));
        return response.set({ "Cache-Control": "no-store", "Referrer-Policy": "no-referrer" }).redirect(303, url);
      }
    }
    const accountId = (round ?? (await rounds.byToken(String(request.params.token))))?.accountId;
    await app.sendPage(request, response, { accountId });
  }

  async function panel(request: Request, response: Response): Promise<void> {
    const round = await rounds.byToken(String(request.params.token));
    if (!round?.boxId || round.target === null) throw new SandboxError("not_found", "There is no such review.");
    const page = previews.originOf(await boxes.get(round.boxId), round.target, originOf(request, settings));
    // A page that isolates itself may frame only those that agree to it.
    response.set({ "Cross-Origin-Resource-Policy": "cross-origin", "Cross-Origin-Embedder-Policy": "require-corp" });
    await app.sendPage(request, response, { accountId: round.accountId, policy: { "frame-ancestors": page } });
  }

  async function view(request: Request, response: Response): Promise<void> {
    const { round, author, mayAnswer } = await people.admit(request);
    const { id, kind, what, status, boxId } = round;
    const shown: RoundView = {
      ...{ id, kind, what, status, boxId, mayAnswer },
      author: { name: author.name, signedIn: author.signedIn },
      draftKey: people.draftKeyFor(id, author),
      isShared: round.token !== id && isOpenToGuests(round),
      transcribes: !!settings.transcribeUrl,
    };
    response.set("Cache-Control", "no-store").json(shown);
  }

  return Router()
    .get("/r/:token", guardedBy("signature"), open)
    .get("/r/:token/panel", guardedBy("signature"), panel)
    .get("/r/:token/share", app.memberPage)
    .get("/r/:token/round", guardedBy("signature"), view);
}
