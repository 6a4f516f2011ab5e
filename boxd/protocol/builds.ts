// A build is a command from its first moment, so it can be waited for and stopped as any other. The service leads it
// through these steps. If the service goes, the box finishes it alone and nothing is kept.
import { z } from "zod";
import type { InputOf } from "../../tools/index.ts";
import { defineMessage } from "./message.ts";

export type Step = Pick<InputOf<"sandbox_build">, "dir" | "cmd" | "out" | "inputs" | "exclude">;

export interface BuildSpec extends Step {
  execId: string;
  env: Record<string, string>;
  note?: string;
  timeoutSec: number;
}

type Named = { execId: string };
const text = z.string().max(2000);

/** The stream stays open, and empty, until the command has ended. Whoever hears `isNew` leads the build. */
export const beginBuild = defineMessage<BuildSpec>()("beginBuild", z.object({ isNew: z.boolean() }));

/** A digest of all in the box that the output depends on, and whether all of that output lies in /work. */
export const surveyBuild = defineMessage<Named>()(
  "surveyBuild",
  z.object({ digest: z.string().max(100), isInWork: z.boolean() }),
);

/** Takes the outputs as they are, if they still are what an equal build left in this box. */
export const adoptOutputs = defineMessage<Named>()("adoptOutputs", z.object({ isAdopted: z.boolean() }));

/** Takes the outputs from the ready copy of this name, which has each under its number. */
export const revealCopy = defineMessage<Named & { copy: string }>()("revealCopy", z.object({ isWhole: z.boolean() }));

/** A pack follows the request. One that is not whole changes nothing. */
export const restoreBuild = defineMessage<Named>()("restoreBuild", z.object({ isWhole: z.boolean() }));

export const runBuild = defineMessage<Named>()("runBuild", z.object({ isKeepable: z.boolean() }));

/** A pack follows the reply. */
export const packBuild = defineMessage<Named>()("packBuild", z.object({}));

/** Lets the command end. One that has neither run nor been restored runs first. */
export const endBuild = defineMessage<Named & { cached: boolean; whyNot?: string }>()("endBuild", z.object({}));

/** Fails with what kept the build from running, if something did. */
export const buildOutcome = defineMessage<Named>()(
  "buildOutcome",
  z.object({ reused: z.boolean(), cached: z.boolean(), hints: z.array(text).max(10) }),
);
export type Outcome = z.output<typeof buildOutcome.reply>;
