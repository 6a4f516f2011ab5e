import { z } from "zod";
import { boxId, defineTool, systemText, time } from "./define.ts";

export const MAX_SERVICES = 64;

const HOST = String.raw`\w([\w-]{0,61}\w)?(\.\w([\w-]{0,61}\w)?)*`;
const port = z.int().min(1).max(65_535);
const hostText = z.string().trim().toLowerCase();
const hasValidPort = (text: string) => !/:\d+$/.test(text) || port.safeParse(Number(text.split(":").pop())).success;

export const serviceName = hostText
  .max(100)
  .regex(new RegExp(`^${HOST}$`, "i"), "Use a host name with no port, such as api or db.internal")
  .refine((name) => !/(^|\.)localhost$|^127\.[\d.]+$/.test(name), "That is always the box itself. Use another name");

const serviceMode = z.enum(["box", "external", "link"]);
export type ServiceMode = z.output<typeof serviceMode>;

const serviceFields = {
  port: port.describe("The port that your code uses with this name"),
  targetPort: port.optional().describe("Where your process listens, if not on port"),
  web: z.boolean().optional().describe("Give it a URL that a person can open"),
  cmd: systemText(16_384).optional().describe("Kept running for you, with PORT set. Log: sandbox_procs {bgId: name}"),
  cwd: systemText(4096).optional().describe("Where cmd runs. It waits until the folder has been synced"),
  version: z.string().trim().max(100).optional().describe("Run this published label or versionId, in place of cmd"),
  containerPort: port.optional().describe("Where its image listens. Default: its one EXPOSE, else targetPort or port"),
  env: z
    .record(z.string().regex(/^[^=\0]{1,200}$/, "Not a variable's name"), systemText(32_768))
    .refine((env) => Object.keys(env).length <= 500, "At most 500 variables")
    .optional(),
  fromBox: boxId.optional().describe("Link the name to this other box"),
  fromPort: port.optional().describe("The port there. Default: its service of the same name, or else port"),
  mode: serviceMode.optional().describe("Where the name leads: the box's own process, externalBaseUrl, or fromBox"),
};

const serviceSpec = z.strictObject({ name: serviceName, ...serviceFields });
export type ServiceSpec = z.output<typeof serviceSpec>;

export const externalBaseUrl = z
  .url({ protocol: /^https?$/, error: "Give an http or https URL" })
  .max(2000)
  .refine((url) => !/[?#]|\/\/[^/]*@/.test(url), "Leave out the query, the fragment and any password");

const allowedDomain = hostText
  .max(260)
  .regex(new RegExp(String.raw`^(\*|(\*\.)?${HOST}\.?)(:\d+)?$`, "i"), "Use example.com, *.example.com or HOST:PORT")
  .refine(hasValidPort, "A port is from 1 to 65535");

const egress = z.strictObject({
  allow: z.array(allowedDomain).max(500).describe('Only these: example.com, *.example.com. ["*"] lifts the limit'),
});

/** What `sandbox_start` takes for a box's network. */
export const networkArguments = {
  services: z.array(serviceSpec).max(MAX_SERVICES).optional().describe("Host names that resolve in the box"),
  externalBaseUrl: externalBaseUrl.optional().describe("A deployed site. Names lead there until wired to the box"),
  egress: egress.optional().describe("Narrows the box's reach. Default: the public internet"),
};

const lastFailure = z.object({ at: time, reason: z.string() }).optional();

export const serviceState = z.enum(["waiting", "starting", "ready", "crashed"]);

export const serviceView = z.object({
  name: z.string(),
  port: z.number(),
  targetPort: z.number().optional(),
  mode: serviceMode,
  url: z.string().optional(),
  version: z.string().optional(),
  image: z.string().optional(),
  state: serviceState.optional().describe("Of its cmd or version"),
  detail: z.string().optional(),
  restarts: z.number().optional(),
  lastFailure,
});
export type ServiceView = z.output<typeof serviceView>;

/** What `sandbox_status` and `sandbox_wire` say of a box's network, beside its services. */
export const wiringView = z.object({
  links: z.array(z.object({ name: z.string(), port, fromBox: z.string(), fromPort: port.optional(), lastFailure })),
  linkedFrom: z.array(z.object({ id: z.string(), name: z.string().describe("The name that is linked in that box") })),
  externalBaseUrl: z.string().optional(),
  egress: z.object({ allow: z.array(z.string()) }).optional(),
});

export const sandboxWire = defineTool({
  name: "sandbox_wire",
  summary:
    "Point a host name of a box somewhere else, with no restart: at the box's own process, at externalBaseUrl, or at another box. It also declares a new name, and changes egress. Fields that you leave out stay as they are.",
  effect: "destroy",
  box: "wake",
  keepsDeadline: true,
  input: z.object({
    id: boxId,
    service: serviceName.optional().describe("The name to change or declare"),
    name: serviceName.optional().describe("The same as service"),
    ...serviceFields,
    port: serviceFields.port.optional(),
    remove: z.boolean().optional().describe("Drop the name, and end its cmd"),
    externalBaseUrl: externalBaseUrl.optional(),
    egress: egress.optional(),
  }),
  output: wiringView.extend({ services: z.array(serviceView) }),
  step: ({ service, name = service, remove }, output) => {
    const mode = output?.services.find((view) => view.name === name)?.mode;
    if (!name) return { summary: "Changed what the box reaches" };
    return { summary: remove ? `Removed ${name}` : `Wired ${name}${mode ? `: ${mode}` : ""}` };
  },
});

export const privateAddress = hostText
  .max(260)
  .regex(new RegExp(String.raw`^(${HOST}\.?|\[[\da-f:.]+\]):\d+$`, "i"), "Give HOST:PORT, such as host.internal:5432")
  .refine(hasValidPort, "A port is from 1 to 65535");

export const egressAllow = defineTool({
  name: "egress_allow",
  summary: "Let every box reach a private address, from now on. Without an address, list those that are allowed.",
  effect: "write",
  scope: "operator",
  restOnly: true,
  input: z.object({ address: privateAddress.optional(), remove: z.boolean().default(false) }),
  output: z.object({ allowed: z.array(z.string()) }),
});
