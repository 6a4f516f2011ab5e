// A web review on its preview: who gets in, whose pages get the overlay, and the way to the overlay's frame.
import type { IncomingMessage } from "node:http";
import { mayCall } from "../../../tools/access.ts";
import { sandboxExec } from "../../../tools/commands.ts";
import { SandboxError } from "../../../tools/errors.ts";
import { sendBrowserScript } from "../../platform/browser-scripts.ts";
import type { Box, Caller } from "../../platform/call.ts";
import { DAY_MS, HOUR_MS } from "../../platform/time.ts";
import { grantOf, type Visit } from "../../previews/index.ts";
import type { Parts } from "../parts.ts";
import type { Round } from "../round.ts";
import { reviewTopic } from "../store.ts";
import type { People } from "./people.ts";

/** The round for which a member's browser last opened a box's page, and so gets the overlay there. */
type Tables = { reviewVisits: { boxId: string; credentialId: string; token: string; createdAt: number } };

const NAME = "review";
const scripts = new Map([
  ["page.js", "overlay"],
  ["snapshot.js", "overlay-snapshot"],
]);

export function createOverlay({ previews, topics, replicas, ...parts }: Parts, people: People) {
  const db = parts.db.withTables<Tables>();
  const watched = new Set<string>();

  const roundFor = (token: string, member?: Caller) =>
    people.admitTo(token, member).then(
      ({ round }) => round,
      (error) => (error instanceof SandboxError ? undefined : Promise.reject(error)),
    );

  /** A guest's open connections, such as a dev server's socket, end with their link. */
  function watch({ id, sharedUntil }: Round, boxId: string): void {
    if (watched.has(id)) return;
    watched.add(id);
    const unsubscribe = topics.subscribe(reviewTopic(id), () => previews.recheck(boxId));
    const end = () => {
      unsubscribe();
      watched.delete(id);
      previews.recheck(boxId);
    };
    setTimeout(end, sharedUntil - Date.now() + 1000).unref();
  }

  async function roundAt({ box, target, visitor: { kind, id, caller } }: Visit): Promise<Round | undefined> {
    const visitOf = ({ credentialId }: Caller) =>
      db
        .selectFrom("reviewVisits")
        .select("token")
        .where((eb) => eb.and({ boxId: box.id, credentialId }))
        .executeTakeFirst();
    const token = kind === NAME ? id : caller?.isPerson && (await visitOf(caller))?.token;
    const round = token ? await roundFor(token, caller) : undefined;
    return round?.target === target ? round : undefined;
  }

  /** The page may ask for this too, but no script can read where a redirect to another origin leads. */
  async function frameUrl(request: IncomingMessage, round: Round, { caller }: Visit["visitor"]): Promise<string> {
    const pass = caller ? `#${people.passFor(round.token, caller)}` : "";
    return `${await previews.appOriginFor(request)}/r/${round.token}/panel${pass}`;
  }

  previews.extend({
    name: NAME,
    script: async (visit) => (await roundAt(visit)) && "page.js",

    async request(path, request, response, visit) {
      const script = scripts.get(path);
      if (script) return sendBrowserScript(script, request, response);
      const round = path === "panel" && (await roundAt(visit));
      if (!round) throw new SandboxError("not_found", "No review is under way here.", "Open the review's link.");
      const Location = await frameUrl(request, round, visit.visitor);
      response.writeHead(302, { Location, "Cache-Control": "no-store" }).end();
    },

    /** A page needs its box's other web services. Other bare ports stay shut. */
    async vouches(token, box, target) {
      const round = await roundFor(token);
      if (round?.kind !== "web" || round.boxId !== box.id) return false;
      watch(round, box.id);
      return typeof target === "string" || target === round.target;
    },
  });

  replicas.repeat("Forgetting old visits to reviews", HOUR_MS, () =>
    db
      .deleteFrom("reviewVisits")
      .where("createdAt", "<", Date.now() - DAY_MS)
      .execute(),
  );

  return {
    /** A URL that takes a browser to the round's page, with the overlay on it. */
    async entrance(round: Round, box: Box, target: string | number, member: Caller | undefined, origin: string) {
      const { token, path } = round;
      // A bare port may be as good as a shell. A viewer gets in only as a guest does, with the share link.
      if (!member || (typeof target === "number" && !mayCall(member, sandboxExec))) {
        return previews.ticketUrl(box, target, path, { kind: NAME, id: token }, origin);
      }
      const latest = { token, createdAt: Date.now() };
      await db
        .insertInto("reviewVisits")
        .values({ boxId: box.id, credentialId: member.credentialId, ...latest })
        .onConflict((conflict) => conflict.columns(["boxId", "credentialId"]).doUpdateSet(latest))
        .execute();
      return previews.ticketUrl(box, target, path, grantOf(member), origin);
    },

    /** Once a member has answered, the box's pages are plain again for them. */
    async leave({ token, boxId }: Round, { credentialId }: Caller): Promise<void> {
      const visit = { boxId: boxId ?? "", credentialId, token };
      await db
        .deleteFrom("reviewVisits")
        .where((eb) => eb.and(visit))
        .execute();
    },
  };
}

export type Overlay = ReturnType<typeof createOverlay>;
