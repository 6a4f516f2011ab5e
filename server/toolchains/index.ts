import { makeOwnKeys, offerEngine } from "../../boxd/protocol/services.ts";
import { SandboxError } from "../../tools/errors.ts";
import { hasDocker, impliedToolchains } from "../../tools/toolchains.ts";
import type { Accounts } from "../accounts/index.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Context } from "../platform/context.ts";

interface Dependencies {
  accounts: Pick<Accounts, "operatorAccountId">;
  boxes: Boxes;
}

/** Drivers install toolchains. This does what is left to do in each box. */
export function createToolchains({ settings }: Context, { accounts, boxes }: Dependencies): void {
  const mayHaveDocker = (accountId: string) =>
    ({ all: true, none: false, own: accountId === accounts.operatorAccountId })[settings.dockerAccounts];

  boxes.extend({
    async admit(input, { caller }) {
      if (mayHaveDocker(caller.accountId)) return;
      const restored = input.restore ? await boxes.find(caller.accountId, input.restore) : undefined;
      const asked = [...(input.toolchains ?? settings.toolchains), ...impliedToolchains(input)];
      if (!hasDocker(restored?.toolchains ?? asked.join(" "))) return;
      const cause = "This account may not have the docker toolchain. The operator can allow it with --docker-accounts.";
      const hint = "Start a box without it, and give its services a cmd in place of a version.";
      throw new SandboxError("forbidden", cause, hint);
    },

    async settingUp({ toolchains, link }) {
      if (toolchains.includes("apt:")) await link.call(makeOwnKeys, {});
    },

    async connected({ toolchains, link }) {
      if (hasDocker(toolchains)) await link.call(offerEngine, {});
    },
  });
}
