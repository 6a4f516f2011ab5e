import type * as protocol from "../protocol/builds.ts";
import type { MessageHandlers } from "../serve.ts";

/** Loaded on first use, so that a box starts fast and idles small. */
const load = () => import("./registry.ts");
const find = async (execId: string) => (await load()).findBuild(execId);

export const buildHandlers: MessageHandlers<typeof protocol> = {
  beginBuild: async (spec, exchange) => (await load()).begin(spec, exchange),
  surveyBuild: async ({ execId }) => (await find(execId)).survey(),
  adoptOutputs: async ({ execId }) => ({ isAdopted: await (await find(execId)).adopt() }),
  revealCopy: async ({ execId, copy }) => ({ isWhole: await (await find(execId)).revealCopy(copy) }),
  restoreBuild: async ({ execId }, { body }) => ({ isWhole: await (await find(execId)).restore(body) }),
  runBuild: async ({ execId }) => ({ isKeepable: await (await find(execId)).run() }),
  buildOutcome: async ({ execId }) => (await load()).outcomeOf(execId),

  async packBuild({ execId }, { follow }) {
    follow((await find(execId)).pack());
    return {};
  },

  async endBuild({ execId, cached, whyNot }) {
    await (await find(execId)).end(cached, whyNot);
    return {};
  },
};
