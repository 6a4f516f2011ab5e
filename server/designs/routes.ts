// What a design's page reads, for whoever its link admits.
import { type Request, Router } from "express";
import pLimit from "p-limit";
import type { DesignView, VersionContent } from "../../tools/design-views.ts";
import { SandboxError } from "../../tools/errors.ts";
import { guardedBy } from "../platform/guard.ts";
import { iso } from "../platform/time.ts";
import { pageOfRound, type Reviews } from "../reviews/index.ts";
import { type SignIn, signInPath } from "../signin/index.ts";
import { FOR_PEOPLE, toPng } from "./raster.ts";
import type { DesignStore } from "./store.ts";

const missing = (what: string) =>
  new SandboxError("not_found", `There is no such ${what}.`, "Check that the link is whole.");

export function designRouter(store: DesignStore, reviews: Reviews, memberOf: SignIn["memberOf"]) {
  // Downloads are large, and must not hold up an agent's drawing.
  const oneAtATime = pLimit(1);

  async function viewOf(request: Request): Promise<DesignView> {
    const { round, author } = await reviews.admit(request);
    const design = round.kind === "design" && (await store.get(round.subject));
    if (!design) throw missing("design");
    const all = await store.versionsOf(design.id);
    // The inbox hears of a round a moment before its version does.
    const own = all.find(({ reviewId }) => reviewId === round.id) ?? all.findLast(({ reviewId }) => !reviewId);
    if (!own) throw missing("version");
    const versions = all
      .filter(({ version }) => author.signedIn || version <= own.version)
      .map(({ version, note, createdAt }) => ({ version, note, at: iso(createdAt) }));
    return { id: design.id, kind: design.kind, topic: design.topic, version: own.version, versions };
  }

  async function versionOf(request: Request) {
    const design = await viewOf(request);
    const key = { designId: design.id, version: Number(request.params.version) };
    if (!design.versions.some(({ version }) => version === key.version)) throw missing("version");
    const content: VersionContent = JSON.parse(await store.contentOf(key));
    return { key, content };
  }

  return Router()
    .get("/designs/:designId", guardedBy("session"), async (request, response) => {
      const member = await memberOf(request);
      if (!member) return response.redirect(303, signInPath(request.originalUrl));
      const design = await store.get(request.params.designId);
      const versions = design?.accountId === member.accountId ? await store.versionsOf(design.id) : [];
      const reviewId = versions.findLast((version) => version.reviewId)?.reviewId;
      if (!reviewId) throw missing("design");
      response
        .set("Cache-Control", "no-store")
        .redirect(303, pageOfRound(await reviews.find(member.accountId, reviewId), member));
    })
    .get("/r/:token/design", guardedBy("signature"), async (request, response) => {
      response.set("Cache-Control", "no-store").json(await viewOf(request));
    })
    .get("/r/:token/design/:version", guardedBy("signature"), async (request, response) => {
      response.set("Cache-Control", "no-store").json((await versionOf(request)).content);
    })
    .get("/r/:token/design/:version/:file", guardedBy("signature"), async (request, response) => {
      const { key, content } = await versionOf(request);
      const [, number, format = ""] = request.params.file.match(/^(\d)\.(svg|png)$/) ?? [];
      const board = content.boards[Number(number) - 1];
      if (!board) throw missing("picture");
      const svg = await store.svgOf(key, Number(number) - 1);
      const picture = format === "svg" ? svg : await oneAtATime(() => toPng(svg, board, FOR_PEOPLE));
      response.type(format).set({
        "Cache-Control": "private, no-cache",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
      });
      response.send(picture);
    });
}
