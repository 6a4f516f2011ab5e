// Opening a review of a box: what the person is to see, whether it loads, and its picture.
import { messageOf, SandboxError } from "../../tools/errors.ts";
import type { InputOf } from "../../tools/index.ts";
import type { Box, Call, OpenBox } from "../platform/call.ts";
import { log } from "../platform/log.ts";
import type { Parts } from "./parts.ts";
import { PROBE_TIMEOUT_MS, probe } from "./probe.ts";
import type { Round } from "./round.ts";

type Input = InputOf<"sandbox_review">;

/** A path, a query and a fragment, also out of a whole URL. Nothing in it can name another host. */
function pathOf(given = "/"): string {
  const url = URL.parse(given.trim(), "http://box/");
  if (url?.protocol.startsWith("http")) return url.pathname.replace(/^\/+/, "/") + url.search + url.hash;
  throw new SandboxError("invalid_argument", "path: give one such as /checkout?step=2");
}

export function asking({ rounds, boxes, network, notes, screen, secrets }: Parts) {
  /** The page to open, and its origin as the box's own browser reaches it. */
  async function pageOf(box: OpenBox, { open, port }: Input) {
    if (open === "box") return undefined;
    const services = (await network.servicesOf(box)).filter(({ web }) => web);
    const service = port ? services.find((one) => one.port === port || one.targetPort === port) : services[0];
    if (service) return { target: service.name, inBox: `http://${service.name}:${service.port}` };
    const ports = port ? [port] : ((await boxes.glance(box.id))?.ports ?? []);
    if (ports.length === 1) return { target: Number(ports[0]), inBox: `http://localhost:${ports[0]}` };
    if (!open && !ports.length) return undefined;
    const cause = ports.length ? `the box listens on ${ports.join(", ")}` : "nothing listens in the box";
    const hint = 'Give the page\'s port, or open: "box" to show the screen.';
    throw new SandboxError("invalid_argument", `port: required, since ${cause}`, hint);
  }

  async function whyNotLoading(box: OpenBox, target: string | number, path: string): Promise<string | undefined> {
    try {
      const { statusCode = 0 } = await probe(network, box, target, path);
      // A page that asks for a sign-in of its own has loaded.
      return statusCode >= 404 ? `The page answers with status ${statusCode}.` : undefined;
    } catch (error) {
      const isSlow = (error as Error).name === "AbortError";
      return isSlow
        ? `The page did not answer in ${PROBE_TIMEOUT_MS / 1000} s.`
        : `The page does not load: ${messageOf(error)}`;
    }
  }

  async function addPicture(round: Round, box: Box, url: string | undefined): Promise<void> {
    const pictureId = await boxes.use(box, (open) => screen.pictureIdOf(open, url, "For the review"));
    await rounds.update(round.id, { pictureId: pictureId ?? null });
  }

  return async (box: OpenBox, input: Input, call: Call): Promise<Round> => {
    const [page, path] = [await pageOf(box, input), pathOf(input.path)];
    const { accountId, id: boxId } = box;
    const what = (await secrets.maskerOf(accountId)).text(input.what?.trim() || box.goal || box.name || boxId);
    const [subject, conversationId] = [
      JSON.stringify([boxId, page?.target, page && path]),
      call.conversationId ?? null,
    ];
    const kind = page ? "web" : "box";
    // A client sends a call again when its stream breaks, and the person may have answered in between.
    const isSame = (round: Round) => round.what === what && round.conversationId === conversationId;
    const same = (await rounds.openOn(accountId, subject)).find((one) => isSame(one) && one.sharedUntil > Date.now());
    const answered =
      !same && (await rounds.onSubjectAmong(subject, await notes.unreadReviewIds(accountId))).find(isSame);
    if (answered) return answered;
    const round =
      same ??
      (await rounds.begin({ accountId, boxId, conversationId, kind, what, subject, target: page?.target, path }));
    const warning = (page && (await whyNotLoading(box, page.target, path))) ?? null;
    if (warning !== round.warning) await rounds.update(round.id, { warning });
    if (!warning && !round.pictureId) {
      addPicture(round, box, page && page.inBox + path).catch((err) => log.debug({ err }, "A review has no picture"));
    }
    return { ...round, warning };
  };
}
