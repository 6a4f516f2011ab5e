// A service that can reach nothing, and real things for arguments to name.
import { createServer } from "node:http";
import { beforeAll } from "vitest";
import type { Tool } from "../../tools/define.ts";
import { listen, loopbackOnly } from "../network/support.ts";
import { connectAdapter, envFor } from "../support/mcp.ts";
import { useService } from "../support/service.ts";
import { type Kind, makers } from "../teams/cases.ts";
import { type Actor, asPerson, newAccount } from "../teams/support.ts";
import { harmless } from "./harmless.ts";

export interface Answer {
  status: number;
  body: {
    code?: string;
    error?: string;
    stillRunning?: boolean;
    id?: string;
    execId?: string;
    agentId?: string;
    status?: string;
  };
}

const FIXTURES =
  "printf 'a%.0s' {1..60} > a.txt; mkdir folder; cp a.txt folder/$(cat a.txt); ln -s loop loop; mkfifo pipe";

export function useWorld() {
  const service = useService([], loopbackOnly);
  const things = new Map<Kind, Promise<string>>();
  let owner: Actor;
  let cookie: Record<string, string>;
  let ownServer: string;

  beforeAll(async () => {
    ownServer = `http://host.internal:${await listen(createServer((_, response) => response.end()))}`;
    const account = await newAccount(service);
    const call = (name: string, args: object) =>
      account.callUnchecked(name, name === "sandbox_start" ? { ...args, egress: { allow: [] } } : args);
    owner = { ...account, call: call as Actor["call"] };
    cookie = (await asPerson(owner)).headers;
  });

  async function make(kind: Kind): Promise<string> {
    if (kind === "account") return makers.account(await newAccount(service));
    if (kind === "webhook") await service.client.call("egress_allow", { address: new URL(ownServer).host });
    const id = await makers[kind](kind === "webhook" ? { ...owner, url: ownServer } : owner);
    if (kind === "box") await owner.call("sandbox_exec", { id, cmd: FIXTURES });
    return id;
  }

  async function post(tool: Tool, body: string, waitSec: number): Promise<Answer> {
    const key = { authorization: `Bearer ${tool.scope === "operator" ? service.key : owner.key}` };
    const headers = {
      ...(tool.forPeople ? cookie : key),
      "X-Psbx-Tool-Wait-Sec": `${waitSec}`,
      "X-Psbx-Review-Wait-Sec": "0",
    };
    const response = await fetch(`${service.url}/v1/tools/${tool.name}`, { method: "POST", headers, body });
    return { status: response.status, body: (await response.json()) as Answer["body"] };
  }

  return {
    service,
    post,
    personHeaders: () => cookie,
    connect: () => connectAdapter({ ...envFor(owner), ...loopbackOnly }),
    thing(kind: Kind): Promise<string> {
      if (!things.has(kind)) things.set(kind, make(kind));
      return things.get(kind) as Promise<string>;
    },
    forget: (kind: Kind) => things.delete(kind),
    tamed: (tool: Tool, args: Record<string, unknown>) => harmless(tool.name, args, ownServer),
  };
}
