// Drafts, diagrams and schemas. Each version of one is a round of review.
import { Readable } from "node:stream";
import type { BoardView, DesignKind, TableView, VersionContent } from "../../tools/design-views.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { App } from "../app/index.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Downloads } from "../downloads/index.ts";
import type { Call, Handlers } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { thread } from "../platform/thread.ts";
import { DAY_MS } from "../platform/time.ts";
import { pageOfRound, type Reviews } from "../reviews/index.ts";
import type { Secrets } from "../secrets/index.ts";
import type { SignIn } from "../signin/index.ts";
import { checkDiagram, checkDraft, checkSchema } from "./checks.ts";
import type { jobs } from "./drawing-thread.ts";
import { FOR_AGENTS, toPng } from "./raster.ts";
import { designRouter } from "./routes.ts";
import { createDesignStore } from "./store.ts";
import { withTexts } from "./walk.ts";

export { boardBlobOf, designMigrations } from "./store.ts";

interface Dependencies {
  app: App;
  boxes: Boxes;
  downloads: Downloads;
  forgetDesign(designId: string): Promise<void>;
  reviews: Reviews;
  secrets: Secrets;
  memberOf: SignIn["memberOf"];
}

interface Common {
  topic: string;
  note?: string;
  id?: string;
}

interface Drawn {
  boards?: { view: BoardView; svg: Uint8Array }[];
  tables?: TableView[];
  warnings: string[];
}

const FOR_GOOD_MS = 36_500 * DAY_MS;
const MAX_VERSIONS = 20_000;
const MAX_WARNINGS = 20;

const lockOf = ({ accountId, kind, topic }: Record<"accountId" | "kind" | "topic", string>) =>
  JSON.stringify(["design", accountId, kind, topic]);

export function createDesigns(context: Context, dependencies: Dependencies) {
  const { app, boxes, downloads, forgetDesign, reviews, secrets, memberOf } = dependencies;
  const store = createDesignStore(context);
  const draw = thread<typeof jobs>(new URL("./drawing-thread.js", import.meta.url), {});

  /** A secret that has been drawn can no longer be masked. */
  async function prepare<Input extends Common>(
    { id, ...given }: Input,
    { caller: { accountId } }: Call,
    keywords?: string[],
  ) {
    const box = id === undefined ? undefined : await boxes.find(accountId, id);
    const masker = await secrets.maskerOf(accountId);
    const input = withTexts({ ...given, topic: given.topic.trim().normalize() }, (text) => masker.text(text), keywords);
    return { input, box, language: await app.languageOf(accountId) };
  }

  type Prepared = Awaited<ReturnType<typeof prepare<Common>>>;

  async function publish(kind: DesignKind, { input, box }: Prepared, drawn: Drawn, call: Call) {
    const { boards = [], tables = [], warnings } = drawn;
    const [{ accountId }, { topic, note }, conversationId] = [call.caller, input, call.conversationId ?? null];
    if ((await store.countVersions(accountId)) >= MAX_VERSIONS) {
      const hint = "Delete a design that is no longer needed, in the app or with design_delete.";
      throw new SandboxError("over_limit", `An account keeps at most ${MAX_VERSIONS} versions of designs.`, hint);
    }
    const pngs = await Promise.all(boards.map(({ svg, view }) => toPng(svg, view, FOR_AGENTS)));
    const file = { name: `${kind}.png`, contentType: "image/png", maxBytes: Infinity, keepMs: FOR_GOOD_MS, room: null };
    const cover = pngs[0] && (await downloads.save(call, { ...file, content: Readable.from([pngs[0]]) }));
    const content: VersionContent = { boards: boards.map(({ view }) => view), tables };
    if (box) await boxes.touch(box, conversationId);

    // The newest version must be the one whose round stays open.
    const result = await context.replicas.lock(lockOf({ accountId, kind, topic }), async () => {
      const key = await store.nextVersion({ accountId, kind, topic });
      const version = { ...key, note: note || null, input: JSON.stringify(input), content: JSON.stringify(content) };
      await store.save(
        version,
        boards.map(({ svg }) => svg),
      );
      const round = await reviews.begin({
        ...{ accountId, conversationId, boxId: box?.id ?? null, pictureId: cover?.id },
        ...{ kind: "design", subject: key.designId, what: key.version > 1 ? `${topic} (v${key.version})` : topic },
      });
      await store.setRound(key, round.id);
      const [appUrl, shareUrl] = [`${call.origin}/designs/${key.designId}`, call.origin + pageOfRound(round)];
      return { ok: true as const, ...key, reviewId: round.id, appUrl, shareUrl };
    });
    const more = warnings.length > MAX_WARNINGS ? [`And ${warnings.length - MAX_WARNINGS} more.`] : [];
    const pictures = pngs.map((png) => ({ mimeType: "image/png", data: png.toString("base64") }));
    const fromHuman = await reviews.takeAnswersOn(result.designId, call);
    const shown = [...warnings.slice(0, MAX_WARNINGS), ...more];
    return { ...result, warnings: shown, pictures, ...(fromHuman.length > 0 && { fromHuman }) };
  }

  const handlers: Handlers<"sandbox_draft" | "sandbox_architecture" | "sandbox_schema" | "design_delete"> = {
    async sandbox_draft(given, call) {
      checkDraft(given.boards);
      const { box, ...job } = await prepare(given, call);
      return publish("draft", { box, ...job }, await draw("draft", job), call);
    },

    async sandbox_architecture(given, call) {
      checkDiagram(given.nodes, given.edges);
      const { box, ...job } = await prepare(given, call);
      return publish("architecture", { box, ...job }, await draw("architecture", job), call);
    },

    async sandbox_schema(given, call) {
      checkSchema(given.tables);
      const prepared = await prepare(given, call, []);
      const { text, ...described } = await draw("schema", prepared.input.tables);
      const { pictures, ...result } = await publish("schema", prepared, described, call);
      return { ...result, text };
    },

    async design_delete({ designId }, { caller }) {
      const design = await store.get(designId);
      if (design?.accountId !== caller.accountId) {
        throw new SandboxError("not_found", "There is no such design.", "Give the designId of an earlier result.");
      }
      await context.replicas.lock(lockOf(design), async () => {
        await reviews.whileDeleting(design.accountId, designId, () => forgetDesign(designId));
        // Last, so that a failed try can be repeated.
        await store.remove(designId);
      });
      return { ok: true };
    },
  };

  return { handlers, router: designRouter(store, reviews, memberOf) };
}
