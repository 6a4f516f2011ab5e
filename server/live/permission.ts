import { z } from "zod";
import { defineTool } from "../../tools/define.ts";

/** What a socket is called by the authorizer and in the audit log. It is in no catalog, since it takes no JSON call. */
export const permission = (name: string, effect: "read" | "write", more?: { forPeople: true }) =>
  defineTool({ name, summary: name, effect, restOnly: true, ...more, input: z.object({}), output: z.object({}) });
