// The ways into a box that are WebSockets: its live screen, its terminal, its ports and SSH.
import { type Request, Router } from "express";
import { isAtLeast } from "../../tools/access.ts";
import { callerId } from "../../tools/define.ts";
import { SandboxError } from "../../tools/errors.ts";
import { parseArguments } from "../../tools/validate.ts";
import type { Accounts } from "../accounts/index.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Commands } from "../commands/index.ts";
import type { Network } from "../network/index.ts";
import type { Box, Route } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { guardedBy } from "../platform/guard.ts";
import type { Reviews } from "../reviews/index.ts";
import type { Secrets } from "../secrets/index.ts";
import type { Takeovers } from "../takeover/index.ts";
import { masked } from "./masked.ts";
import { permission } from "./permission.ts";
import { carryScreen } from "./screen.ts";
import { type Access, createSessions } from "./session.ts";
import { terminalCarrier, terminalSize } from "./terminal.ts";
import { tunnelRoutes } from "./tunnels.ts";

interface Dependencies {
  accounts: Accounts;
  boxes: Boxes;
  commands: Commands;
  network: Network;
  reviews: Reviews;
  secrets: Secrets;
  takeovers: Takeovers;
}

const terminalQuery = terminalSize.extend({ name: callerId.default("main") });

export function createLive(context: Context, dependencies: Dependencies) {
  const { accounts, boxes, commands, reviews, secrets, takeovers } = dependencies;
  const open = createSessions(context, boxes);
  commands.extend({ live: async ({ accountId }, bytes) => masked(() => secrets.maskerOf(accountId), bytes) });

  const screenRoute: Route = {
    method: "get",
    path: "/v1/boxes/:id/screen",
    tool: permission("screen_open", "read", { forPeople: true }),
    async handle(request, _response, { caller: { accountId, memberId, role } }) {
      const mayInput = isAtLeast(role, "member");
      async function accessTo(box: Box): Promise<Access> {
        const holder = await takeovers.holderOf(box);
        return {
          mayInput,
          mayWake: mayInput,
          isHidden: !!holder && holder !== memberId,
          keepsAwake: holder === memberId,
        };
      }
      const box = await boxes.find(accountId, String(request.params.id));
      await open(request, { box, visitor: memberId, accessTo, carry: carryScreen });
      return {};
    },
  };

  const terminalRoute: Route = {
    method: "get",
    path: "/v1/boxes/:id/terminal",
    tool: permission("terminal_open", "write"),
    async handle(request, _response, { caller: { accountId, memberId, isPerson } }) {
      const box = await boxes.find(accountId, String(request.params.id));
      const { name, ...size } = parseArguments(terminalQuery, { ...request.query });
      // An agent may hold the member's key, and must not see or steer what they type in the app.
      const carry = terminalCarrier(dependencies, `${memberId} ${isPerson ? "app" : "key"} ${name}`, size);
      await open(request, { box, visitor: memberId, accessTo: async () => ({ mayInput: true, mayWake: true }), carry });
      return {};
    },
  };

  async function admit(request: Request) {
    const { round, member } = await reviews.admit(request);
    if (round.kind === "box" && round.boxId) return { round, boxId: round.boxId, member };
    throw new SandboxError("not_found", "This review does not show a screen.", "Open its link.");
  }

  const router = Router().get("/r/:token/screen", guardedBy("signature"), async (request, response) => {
    const { boxId, member } = await admit(request);
    if (member) accounts.cutOnRevoke(member, response);
    async function accessTo(box: Box): Promise<Access> {
      const { round, member } = await admit(request);
      const mayInput = !!member && isAtLeast(member.role, "member");
      // From its holder too, since this page takes pictures.
      return { mayInput, mayWake: mayInput || round.status === "open", isHidden: !!(await takeovers.holderOf(box)) };
    }
    const visitor = member ? member.memberId : "guests";
    await open(request, { box: await boxes.get(boxId), visitor, accessTo, carry: carryScreen });
  });

  return { routes: [screenRoute, terminalRoute, ...tunnelRoutes(dependencies)], router };
}
