// Limits on what a stranger can do. Each is counted in the memory of one replica, for all.
import type { Request } from "express";
import ipaddr from "ipaddr.js";
import { SandboxError } from "../../tools/errors.ts";
import { rateLimit } from "../platform/rate-limit.ts";
import type { Replicas } from "../platform/replicas.ts";
import { digestOf } from "./secrets.ts";

const QUARTER_HOUR_SEC = 900;
const COUNTER = "sign-in limits";

/** One IPv6 customer holds a whole /64. */
export function networkOf(address = ""): string {
  if (!ipaddr.isValid(address)) return "unknown";
  const parsed = ipaddr.process(address);
  return parsed.toByteArray().slice(0, 8).join(".");
}

function limit(replicas: Replicas, name: string, points: number, what: string) {
  const counts = rateLimit(points, QUARTER_HOUR_SEC);
  const take = replicas.atHolder(
    `count ${name}`,
    (_, key: string) => counts(key),
    () => true,
  );
  const giveBack = replicas.atHolder(
    `uncount ${name}`,
    async (_, key: string) => void (await counts.giveBack(key)),
    () => true,
  );
  /** Resolves to a way of giving the point back. */
  return async (key: string) => {
    const refusal = await take(COUNTER, key);
    if (!refusal) return () => giveBack(COUNTER, key);
    const hint = `Try again in ${Math.ceil(refusal.waitSec / 60)} min.`;
    throw new SandboxError("rate_limited", `There have been too many ${what}.`, hint);
  };
}

export function createLimits(replicas: Replicas) {
  const wrong = "wrong passwords";
  const byBoth = limit(replicas, "guesses", 10, wrong);
  const byAddress = limit(replicas, "guesses by address", 50, wrong);
  const byEmail = limit(replicas, "guesses by email", 100, wrong);
  const registrations = limit(replicas, "registrations", 60, "client registrations from your address");
  const beginnings = limit(replicas, "sign-ins", 600, "sign-ins begun from your address");
  const refreshes = limit(replicas, "refreshes", 120, "refreshes of this sign-in");

  return {
    /** Each leaves a token on record. */
    refresh: refreshes,

    register: (request: Request) => registrations(networkOf(request.ip)),

    /** For any step that stores or fetches something for a caller who is not yet known. */
    begin: (request: Request) => beginnings(networkOf(request.ip)),

    /** Counts before it checks, so that guesses sent all at once get no further. One stranger cannot lock a member out. */
    async guess(request: Request, email: string, isRight: () => Promise<boolean>): Promise<boolean> {
      const [address, who] = [networkOf(request.ip), digestOf(email)];
      const refunds = [await byAddress(address), await byBoth(`${address} ${who}`), await byEmail(who)];
      if (!(await isRight())) return false;
      await Promise.all(refunds.map((refund) => refund()));
      return true;
    },
  };
}
