// Carries an authorized request into a box, and its answer back.
import type { Agent, IncomingMessage, ServerResponse } from "node:http";
import { within } from "../../tools/waits.ts";
import { agentOver, forward, sendOn } from "../platform/http-relay.ts";
import { sendPage } from "../platform/page.ts";
import { RESERVED_PATH, type Visit } from "./extension.ts";
import { inward, outward, type Passage } from "./headers.ts";
import { startingPage } from "./pages.ts";
import type { Parts } from "./parts.ts";
import { isNavigation, wantsPage } from "./provenance.ts";
import { addScripts, askForWholePage } from "./scripts.ts";

/** How long a person looks at a blank tab before a page says why. Other requests just wait. */
const PATIENCE_MS = 3000;

type Circumstances = Pick<Passage, "sibling" | "clientAddress"> & { appOrigin: string };

export function createProxy({ network, addresses, extensions }: Parts) {
  /** Each is kept for as long as it has a connection. */
  const agents = new Map<string, Agent>();

  function sharedAgent({ box, target }: Visit): Agent {
    const key = `${box.id} ${target}`;
    let connections = 0;
    const release = () => --connections || agents.delete(key);
    const dial = () => {
      connections++;
      const opening = network.open(box, target);
      opening.then((connection) => connection.once("close", release), release);
      return opening;
    };
    const agent = agents.get(key) ?? agentOver(dial);
    agents.set(key, agent);
    return agent;
  }

  /** An agent with one connection that is open already, or nothing if that takes long. */
  async function promptAgent({ box, target }: Visit, response: ServerResponse): Promise<Agent | undefined> {
    const opening = network.open(box, target);
    response.once("close", () =>
      opening.then(
        (connection) => connection.destroy(),
        () => {},
      ),
    );
    return (await within(PATIENCE_MS, opening)) && agentOver(() => opening);
  }

  async function scriptsFor(visit: Visit): Promise<string[]> {
    const asking = [...extensions.values()].map(async (extension) => {
      const path = await extension.script?.(visit);
      return path ? [`${RESERVED_PATH}${extension.name}/${path}`] : [];
    });
    return (await Promise.all(asking)).flat();
  }

  async function portsOf({ box, target }: Visit): Promise<number[]> {
    if (typeof target === "number") return [target];
    return (await network.servicesOf(box)).flatMap(({ name, port, targetPort }) =>
      name === target ? [targetPort, port] : [],
    );
  }

  return async (
    request: IncomingMessage,
    response: ServerResponse,
    visit: Visit,
    { appOrigin, ...more }: Circumstances,
  ) => {
    const { origin } = visit;
    const ports = await portsOf(visit);
    // Dev servers refuse a host name that they do not know.
    const passage = { origin, ports, posesAs: addresses.isLocal ? undefined : `http://localhost:${ports[0]}`, ...more };
    const agent = isNavigation(request) ? await promptAgent(visit, response) : sharedAgent(visit);
    if (!agent) return sendPage(response, startingPage);
    const headers = inward(request.headers, passage);
    const scripts = wantsPage(request) && request.method !== "HEAD" ? await scriptsFor(visit) : [];
    if (scripts.length) askForWholePage(headers);
    const answer = await forward(request, response, {
      agent,
      headers,
      amend: (answered) => outward(answered, passage),
    });
    if (!answer) return;
    for (const extension of extensions.values()) extension.answered?.(request, answer);
    sendOn(answer, response, scripts.length ? addScripts(answer, scripts, origin, appOrigin) : undefined);
  };
}
