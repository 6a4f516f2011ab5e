import express, { type Request, type Response } from "express";
import { SandboxError } from "../../tools/errors.ts";
import { requireFewValues } from "../../tools/json-values.ts";
import { DEFAULT_PERSON_WAIT_SEC, DEFAULT_WAIT_SEC, MAX_PERSON_WAIT_SEC, waitWithin } from "../../tools/waits.ts";
import type { Accounts } from "../accounts/index.ts";
import type { Call } from "../platform/call.ts";
import { originOf } from "../platform/origin.ts";
import type { Settings } from "../settings.ts";
import { bearerChallenge } from "../signin/index.ts";
import { requestIdOf } from "./request-id.ts";

export const MAX_JSON_BYTES = 32 * 2 ** 20;

function verify(_request: unknown, _response: unknown, body: Buffer, charset: string): void {
  try {
    requireFewValues(charset === "utf-8" ? body : Buffer.from(new TextDecoder(charset).decode(body)));
  } catch (error) {
    // The parser would set a status on it, and that of a SandboxError is fixed.
    throw new Error("", { cause: error });
  }
}

/** Whatever the Content-Type, since `curl -d` sends a form's. A cookie counts only from our own pages. */
const parseJson = express.json({ limit: MAX_JSON_BYTES, type: () => true, strict: false, verify });

export const readJsonBody = (request: Request, response: Response): Promise<unknown> =>
  new Promise((resolve, reject) =>
    parseJson(request, response, (error) => (error ? reject(error.cause ?? error) : resolve(request.body))),
  );

/** Express's own would parse the type, and look for cached copies, on each call. */
export const sendJson = (response: Response, value: object): void =>
  void response.setHeader("Content-Type", "application/json; charset=utf-8").end(JSON.stringify(value));

function declaredWaitSec(request: Request, header: string): number | undefined {
  const declared = request.get(header);
  if (!declared) return undefined;
  if (Number(declared) >= 0) return waitWithin(Number(declared));
  throw new SandboxError("invalid_argument", `${header}: give a number of seconds.`);
}

function deadlinesOf(request: Request): Pick<Call, "deadline" | "personDeadline"> {
  const waitSec = declaredWaitSec(request, "X-Psbx-Tool-Wait-Sec");
  const personSec = declaredWaitSec(request, "X-Psbx-Review-Wait-Sec") ?? waitSec ?? DEFAULT_PERSON_WAIT_SEC;
  return {
    deadline: Date.now() + (waitSec ?? DEFAULT_WAIT_SEC) * 1000,
    personDeadline: Date.now() + Math.min(personSec, MAX_PERSON_WAIT_SEC) * 1000,
  };
}

export type Admit = (door: Call["door"], request: Request, response: Response) => Promise<Call>;

/** Authenticates a request before any of its body is read. */
export const admitter =
  (accounts: Accounts, settings: Settings): Admit =>
  async (door, request, response) => {
    const gone = new AbortController();
    response.once("close", () => response.writableFinished || gone.abort());
    const [origin, authorization] = [originOf(request, settings), request.get("Authorization")];
    const caller = await accounts.authenticate(authorization, request).catch((error) => {
      if (error.code === "unauthorized")
        response.set("WWW-Authenticate", bearerChallenge(origin, Boolean(authorization)));
      throw error;
    });
    accounts.cutOnRevoke(caller, response);
    return {
      caller,
      door,
      requestId: requestIdOf(response),
      client: request.get("X-Psbx-Client")?.slice(0, 100),
      conversationId: request.get("X-Psbx-Agent")?.slice(0, 200),
      answerIds: request
        .get("X-Psbx-Answer")
        ?.match(/\w{1,64}/g)
        ?.slice(0, 200),
      origin,
      ...deadlinesOf(request),
      signal: gone.signal,
    };
  };
