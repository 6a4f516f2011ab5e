// Who is at a share link. The overlay's frame may get no cookie, so there a member shows a pass, good for one round.
import { createHmac, timingSafeEqual } from "node:crypto";
import type { Request } from "express";
import { isAtLeast } from "../../../tools/access.ts";
import { SandboxError } from "../../../tools/errors.ts";
import type { Caller } from "../../platform/call.ts";
import type { Parts } from "../parts.ts";
import { type Author, isOpenToGuests, type Round } from "../round.ts";

export function createPeople({ keyFor, accounts, rounds, memberOf }: Parts) {
  const key = keyFor("signing");
  const sign = (...words: string[]) =>
    createHmac("sha256", key)
      .update(`review ${words.join(" ")}`)
      .digest();

  async function holderOf(pass: string, token: string): Promise<Caller> {
    const [memberId = "", credentialId = "", signature = ""] = pass.split(".");
    const [expected, given] = [sign(token, memberId, credentialId), Buffer.from(signature, "base64url")];
    const isOurs = given.length === expected.length && timingSafeEqual(given, expected);
    const member = isOurs && (await accounts.recheck({ memberId, credentialId, scopes: null, isPerson: true }));
    if (member) return member;
    throw new SandboxError("forbidden", "You are no longer signed in.", "Open the review's link again.");
  }

  /** `member` is whoever is signed in to this browser, of any account. */
  async function admitTo(token: string, member?: Caller): Promise<{ round: Round; author: Author }> {
    const round = await rounds.byToken(token);
    if (!round) throw new SandboxError("not_found", "There is no such review.", "Check that the link is whole.");
    if (member?.isPerson && member.accountId === round.accountId) {
      return { round, author: { name: member.name, signedIn: true, memberId: member.memberId } };
    }
    if (token === round.id)
      throw new SandboxError("expired", "This link is for members.", "Sign in, and open it again.");
    if (isOpenToGuests(round)) return { round, author: { name: "Guest", signedIn: false } };
    const cause = round.status === "open" ? "This link has expired, or was revoked." : "This review is over.";
    throw new SandboxError("expired", cause, "Sign in, or ask for a new link.");
  }

  return {
    admitTo,

    passFor: (token: string, { memberId, credentialId }: Caller): string =>
      `${memberId}.${credentialId}.${sign(token, memberId, credentialId).toString("base64url")}`,

    draftKeyFor: (roundId: string, { memberId = "guest" }: Author): string =>
      sign("draft", roundId, memberId).toString("base64url"),

    /** Whoever asks for a path under /r/:token. */
    async admit(request: Request) {
      const [token, pass] = [String(request.params.token), request.get("X-Psbx-Pass")];
      const found = await (pass ? holderOf(pass, token) : memberOf(request));
      const { round, author } = await admitTo(token, found);
      const member = author.signedIn ? found : undefined;
      return { round, author, member, mayAnswer: !member || isAtLeast(member.role, "member") };
    },
  };
}

export type People = ReturnType<typeof createPeople>;
