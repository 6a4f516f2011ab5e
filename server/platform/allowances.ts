// Keeps one caller from taking what all share. Each is counted in the memory of one replica, for itself.
import { SandboxError } from "../../tools/errors.ts";
import { rateLimit } from "./rate-limit.ts";

/** Runs so many jobs of one key at once, and refuses more. */
export function atOnce(most: number, what: string) {
  const counts = new Map<string, number>();
  return async <T>(key: string, job: () => Promise<T>): Promise<T> => {
    const count = counts.get(key) ?? 0;
    const hint = "Send it again when one has ended.";
    if (count >= most) throw new SandboxError("rate_limited", `${most} ${what} are on their way already.`, hint);
    counts.set(key, count + 1);
    return job().finally(() => {
      const left = (counts.get(key) ?? 1) - 1;
      if (left) counts.set(key, left);
      else counts.delete(key);
    });
  };
}

/** For text that is kept for long: at the rate that calls may come, it would fill the database's disk in an hour. */
export function eachDay(most: number, what: string) {
  const take = rateLimit(most, 24 * 3600);
  return async (accountId: string): Promise<void> => {
    const refusal = await take(accountId);
    if (!refusal) return;
    const hint = `Nothing was stored. Send it again in ${Math.ceil(refusal.waitSec / 3600)} h.`;
    throw new SandboxError("rate_limited", `This account has sent its ${most} ${what} for the day.`, hint);
  };
}
