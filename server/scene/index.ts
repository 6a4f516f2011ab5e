// sandbox_scene: JavaScript in the page that a person has open at one of a box's previews.
import type { WebSocketServer } from "ws";
import { SandboxError } from "../../tools/errors.ts";
import { sendBrowserScript } from "../platform/browser-scripts.ts";
import type { Handlers } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { newId } from "../platform/ids.ts";
import { inBackground } from "../platform/time.ts";
import type { Previews } from "../previews/index.ts";
import { moduleOf } from "./module.ts";
import { OpenPage, pageLost } from "./pages.ts";

const MAX_PAGES = 50;
const MAX_MESSAGE_BYTES = 2 ** 20;
/** A page that is reloading is back within this. */
const PAGE_WAIT_MS = 1500;

type Standing = Pick<OpenPage, "id" | "isHidden" | "usedAt">;
type Job = { boxId: string; pageId: string; module: string; timeoutSec: number };

const bestFirst = (a: Standing, b: Standing) => Number(a.isHidden) - Number(b.isHidden) || b.usedAt - a.usedAt;
const topicOf = (boxId: string) => `scene ${boxId}`;

export function createScene({ topics, replicas }: Context, { previews }: { previews: Pick<Previews, "extend"> }) {
  const pagesOf = new Map<string, Set<OpenPage>>();
  const jobs = new Map<string, { origin: string; module: string }>();
  let sockets: Promise<WebSocketServer> | undefined;

  // A page's socket, its request for a job and the call may each have come to another replica.
  const findJob = replicas.atEach("scene job", async (id: string) => jobs.get(id));
  const bestPages = replicas.atEach("scene page", bestPage);
  const runEach = replicas.atEach("scene run", async ({ boxId, pageId, module, timeoutSec }: Job) => {
    const page = [...(pagesOf.get(boxId) ?? [])].find(({ id }) => id === pageId);
    if (!page) return undefined;
    const id = newId("", 26);
    jobs.set(id, { origin: page.origin, module });
    return page.run(id, timeoutSec).finally(() => jobs.delete(id));
  });

  previews.extend({
    name: "scene",
    script: () => "page.js",

    async request(path, request, response, { origin }) {
      if (path === "page.js") return sendBrowserScript("preview-scene", request, response);
      const job = (await findJob(path.replace("jobs/", ""))).find(Boolean);
      if (job?.origin !== origin) throw new SandboxError("not_found", "There is no such path.");
      response.writeHead(200, { "Content-Type": "text/javascript; charset=utf-8", "Cache-Control": "no-store" });
      response.end(job.module);
    },

    upgrade(_path, request, socket, head, { box, origin }) {
      sockets ??= import("ws").then((ws) => new ws.WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES }));
      const accept = (server: WebSocketServer) =>
        server.handleUpgrade(request, socket, head, (connection) => {
          const [page, pages] = [new OpenPage(connection, origin), pagesOf.get(box.id) ?? new Set<OpenPage>()];
          pagesOf.set(box.id, pages.add(page));
          connection.once("close", () => pages.delete(page) && !pages.size && pagesOf.delete(box.id));
          for (const spare of [...pages].sort(bestFirst).slice(MAX_PAGES)) spare.dismiss();
          topics.notify(topicOf(box.id));
        });
      inBackground("Accepting a page", sockets.then(accept));
    },
  });

  async function bestPage(boxId: string): Promise<Standing[]> {
    const pages = [...(pagesOf.get(boxId) ?? [])].sort(bestFirst);
    const answers = pages.map((page) => page.isThere());
    for (const [index, { id, isHidden, usedAt }] of pages.entries()) {
      if (await answers[index]) return [{ id, isHidden, usedAt }];
    }
    return [];
  }

  const handlers: Handlers<"sandbox_scene"> = {
    async sandbox_scene({ js, timeoutSec }, { box, signal }) {
      const module = await moduleOf(js);
      const wait = { deadline: Date.now() + PAGE_WAIT_MS, signal };
      const best = async () => (await bestPages(box.id)).flat().sort(bestFirst)[0];
      const page = await topics.until(topicOf(box.id), best, wait);
      if (!page) {
        const hint = "Ask the person to open the box's webUrl, or use sandbox_act to drive the box's own browser.";
        throw new SandboxError("conflict", `Nobody has a page of ${box.id} open.`, hint);
      }
      const answer = (await runEach({ boxId: box.id, pageId: page.id, module, timeoutSec })).find(Boolean);
      if (answer) return answer;
      throw pageLost();
    },
  };

  return { handlers };
}
