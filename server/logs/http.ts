import { type RequestHandler, Router } from "express";
import { SandboxError } from "../../tools/errors.ts";
import { projectCreate, projectSourcemaps } from "../../tools/logs.ts";
import { parseArguments } from "../../tools/validate.ts";
import { atOnce } from "../platform/allowances.ts";
import { sendBrowserScript } from "../platform/browser-scripts.ts";
import type { Route } from "../platform/call.ts";
import { guardedBy } from "../platform/guard.ts";
import { parseJson, readText } from "./body.ts";
import type { Ingest } from "./ingest.ts";
import type { MapStore } from "./maps/store.ts";
import { multipartUpload, takeMaps } from "./maps/upload.ts";
import { isAllowed } from "./origins.ts";
import type { Projects } from "./projects.ts";

/** No cookie counts on these paths, so any page may read the answer, a refusal included. */
const forAnyPage: RequestHandler = (_request, response, next) => {
  response.set({ "Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "Content-Type" });
  next();
};

/** What pages of other sites call. */
export const pageRouter = (projects: Projects, ingest: Ingest): Router =>
  Router()
    .get("/v1/log-sdk.js", guardedBy("nothing"), forAnyPage, (request, response) =>
      sendBrowserScript("log-sdk", request, response),
    )
    .options("/v1/logs", guardedBy("nothing"), forAnyPage, (_request, response) => void response.status(204).end())
    .post("/v1/logs", guardedBy("write key"), forAnyPage, async (request, response) => {
      const project = await projects.byKey(String(request.query.key).replaceAll("\0", ""));
      if (!project) {
        const hint = "Send a log project's writeKey as ?key=. project_list has it.";
        throw new SandboxError("unauthorized", "This service does not know that write key.", hint);
      }
      const origin = request.get("Origin");
      if (!isAllowed(JSON.parse(project.origins), origin)) {
        const who = origin ? `Pages of ${origin.slice(0, 200)}` : "A request with no Origin header";
        throw new SandboxError(
          "forbidden",
          `${who} may not log to this project.`,
          "Add the origin with project_update.",
        );
      }
      const { rows, store } = await ingest.receive(
        { accountId: project.accountId, source: project.id },
        request,
        response,
      );
      await store();
      response.json({ ok: true, rows: rows.length });
    });

/** Each holds a whole map in memory. */
const inAccount = atOnce(8, "uploads of source maps");

export const projectRoutes = (projects: Projects, maps: MapStore): Route[] => [
  {
    method: "post",
    path: "/v1/projects",
    tool: projectCreate,
    async handle(request, response, call) {
      const input = parseArguments(projectCreate.input, parseJson(await readText(request, response)));
      return { json: await projects.handlers.project_create(input, call) };
    },
  },
  {
    method: "post",
    path: "/v1/projects/:project/sourcemaps",
    tool: projectSourcemaps,
    async handle(request, _response, { caller }) {
      const { id } = await projects.find(caller.accountId, String(request.params.project));
      return { json: await inAccount(caller.accountId, () => takeMaps(maps, id, multipartUpload(request))) };
    },
  },
];
