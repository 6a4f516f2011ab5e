import type { Consumed, Standing } from "../../tools/credits.ts";
import { SandboxError } from "../../tools/errors.ts";
import { GIB } from "../platform/sizes.ts";

export interface Amounts {
  /** Times the box's size. */
  boxSec: number;
  storageByteSec: number;
  outboundBytes: number;
}

const CREDITS_PER_BOX_MINUTE = 1;
const CREDITS_PER_GIB_DAY = 1;
const CREDITS_PER_GIB_SENT = 10;
const WARN_AT = 0.8;

export const monthOf = (ms: number): string => new Date(ms).toISOString().slice(0, 7);
export const rounded = (value: number): number => Number(value.toFixed(4));

export const creditsOf = ({ boxSec, storageByteSec, outboundBytes }: Amounts): number =>
  (boxSec / 60) * CREDITS_PER_BOX_MINUTE +
  (storageByteSec / GIB / 86_400) * CREDITS_PER_GIB_DAY +
  (outboundBytes / GIB) * CREDITS_PER_GIB_SENT;

export function sumOf(parts: Amounts[]): Amounts {
  const sum = (name: keyof Amounts) => parts.reduce((total, part) => total + part[name], 0);
  return { boxSec: sum("boxSec"), storageByteSec: sum("storageByteSec"), outboundBytes: sum("outboundBytes") };
}

export const consumedOf = (amounts: Amounts): Consumed => ({
  credits: rounded(creditsOf(amounts)),
  boxMinutes: rounded(amounts.boxSec / 60),
  storageGibHours: Number((amounts.storageByteSec / GIB / 3600).toPrecision(4)),
  outboundBytes: amounts.outboundBytes,
});

export interface Allowance {
  used: number;
  /** The account's own. */
  budget: number | null;
  /** The operator's. */
  ceiling: number | null;
}

const limitOf = ({ budget, ceiling }: Allowance) => Math.min(budget ?? Infinity, ceiling ?? Infinity);
export const isSpent = (allowance: Allowance): boolean => allowance.used >= limitOf(allowance);

export function spentError(allowance: Allowance): SandboxError {
  const who =
    allowance.ceiling === limitOf(allowance)
      ? "The operator can raise it with account_limit"
      : "An owner can raise it with budget_set";
  return new SandboxError(
    "over_budget",
    `This month's budget of ${limitOf(allowance)} credits is used up, so no box starts or wakes.`,
    `${who}; it also renews on the 1st (UTC). Frozen boxes keep their files and processes.`,
  );
}

export function standingOf(allowance: Allowance): Standing {
  const [used, budget] = [rounded(allowance.used), limitOf(allowance)];
  if (budget === Infinity) return { used };
  const standing = { used, budget, remaining: rounded(Math.max(0, budget - used)) };
  if (isSpent(allowance)) return { ...standing, warning: spentError(allowance).message };
  if (used < budget * WARN_AT) return standing;
  const warning = `${standing.remaining} of this month's ${budget} credits are left. Then boxes freeze: pull what you need.`;
  return { ...standing, warning };
}
