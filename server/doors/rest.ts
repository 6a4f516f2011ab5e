import { Router } from "express";
import { STREAM_TYPE } from "../../tools/streamed.ts";
import type { Calls } from "../calls/index.ts";
import type { BoxRoute, Route } from "../platform/call.ts";
import { guardedBy } from "../platform/guard.ts";
import { openApiOf } from "./openapi.ts";
import { type Admit, readJsonBody, sendJson } from "./request.ts";
import { answerStreamed } from "./streamed.ts";

export function restDoor(calls: Calls, admit: Admit, routes: BoxRoute[], accountRoutes: Route[]): Router {
  const router = Router();
  router.post("/v1/tools/:name", guardedBy("key"), async (request, response) => {
    const call = await admit("rest", request, response);
    const [{ name }, args] = [request.params, await readJsonBody(request, response)];
    if (request.get("Accept") !== STREAM_TYPE) sendJson(response, await calls.callTool(name, args, call));
    else await answerStreamed(response, (more) => calls.callTool(name, args, { ...call, ...more }));
  });
  for (const route of routes) {
    router[route.method](`/v1/boxes/:id/${route.path}`, guardedBy(route.tool), async (request, response) => {
      const json = await calls.callRoute(route, request, response, await admit("rest", request, response));
      if (json) response.json(json);
    });
  }
  for (const route of accountRoutes) {
    router[route.method](route.path, guardedBy(route.tool), async (request, response) => {
      const json = await calls.callAccountRoute(route, request, response, await admit("rest", request, response));
      if (json) response.json(json);
    });
  }
  router.get("/v1/openapi.json", guardedBy("key"), async (request, response) => {
    const { caller, origin } = await admit("rest", request, response);
    response.json(openApiOf(calls.toolsFor(caller), origin));
  });
  return router;
}
