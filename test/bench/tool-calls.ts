// A call of each tool that an agent has, with what it needs around it.
import { join } from "node:path";
import type { Browser } from "playwright-core";
import type { ArgumentsOf, ToolName } from "../../tools/index.ts";
import { puppetBox } from "../agents/support.ts";
import { checkout } from "../designs/drafts.ts";
import { write } from "../files/support.ts";
import { newProject, openPreview, startSite } from "../logs/support.ts";
import { put } from "../reports/support.ts";
import { eventually, type TestService } from "../support/service.ts";

export type ToolCall = [name: ToolName, args: object];
/** `scale` is 1 for a usual input. What a case awaits is not timed. */
export type Case = (scale: number) => ToolCall | Promise<ToolCall>;

const call = <Name extends ToolName>(name: Name, args: ArgumentsOf<Name>): ToolCall => [name, args];
const lines = (count: number) => "export const answer = 42;\n".repeat(count);
const many = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));

export const SCALES = [1, 10];

/** One needs an image in the registry, and the other a person who signs in. */
export const NOT_CALLED: ToolName[] = ["sandbox_publish_version", "parallelsandbox_connect"];

async function setUp(service: TestService, browser: Browser, local: string) {
  const [{ id, sh }, site, puppet] = [
    await service.box(),
    await startSite(service, ""),
    await puppetBox(service.client),
  ];
  const project = await newProject(service);
  await project.log(...many(500, (row) => ({ level: "error", msg: `Order ${row.toString(36)} failed` })));
  for (const scale of SCALES) {
    write(join(local, `tree${scale}`), Object.fromEntries(many(scale * 50, (file) => [`${file}.ts`, lines(20)])));
    await sh(`mkdir tree${scale}; cd tree${scale}; seq ${scale * 150} > long.txt
      for i in $(seq ${scale * 50}); do seq 100 > $i.txt; done; seq -f '<p><button>%g</button>' ${scale * 20} > page.html`);
  }
  await eventually(() => sh("xdotool version"), 600_000);
  await openPreview(browser, service, site, "/");
  await eventually(() => service.client.call("sandbox_scene", { id: site, js: "0" }));
  return { id, site, puppet, project: project.id };
}

export async function toolCases(service: TestService, browser: Browser, local: string) {
  const { id, site, puppet, project } = await setUp(service, browser, local);
  const { client } = service;
  const page = (scale: number) => `/work/tree${scale}/page.html`;
  let serial = 0;

  async function answered(scale: number) {
    const { shareUrl = "", reviewId } = await client.call("sandbox_review", { id: site, what: "Right?", waitSec: 0 });
    const { id: reportId, error } = await put(shareUrl, { text: lines(scale * 5) });
    if (error) throw new Error(error);
    await client.call("sandbox_review", { reviewId });
    return reportId;
  }

  const sized: Record<string, Case> = {
    "exec, by its output": (scale) => call("sandbox_exec", { id, cmd: `seq ${scale * 300}` }),
    "exec, by its input": (scale) => call("sandbox_exec", { id, cmd: "wc", stdin: lines(scale * 200) }),
    "files write": (scale) => call("sandbox_files", { id, action: "write", path: "a.ts", content: lines(scale * 200) }),
    "files read": (scale) => call("sandbox_files", { id, action: "read", path: `tree${scale}/long.txt` }),
    "files list": (scale) => call("sandbox_files", { id, action: "list", path: `tree${scale}` }),
    "files search": (scale) => call("sandbox_files", { id, action: "search", path: `tree${scale}`, query: "149" }),
    sync: (scale) => call("sandbox_sync", { id, localPath: join(local, `tree${scale}`), dest: `copy${serial++}` }),
    pull: (scale) => call("sandbox_pull", { id, path: `tree${scale}`, localPath: join(local, `copy${serial++}`) }),
    get: (scale) => call("sandbox_get", { id, path: `tree${scale}` }),
    "build, a cache hit": (scale) =>
      call("sandbox_build", { id, dir: `tree${scale}`, cmd: "cat *.txt > all", out: ["all"] }),
    shot: (scale) => call("sandbox_shot", { id, url: page(scale) }),
    act: (scale) => call("sandbox_act", { id, actions: [{ action: "goto", url: page(scale) }] }),
    scene: (scale) => call("sandbox_scene", { id: site, js: `[...Array(${scale * 50}).keys()]` }),
    say: (scale) => call("sandbox_say", { id, text: lines(scale * 5) }),
    review: (scale) => call("sandbox_review", { id: site, what: lines(scale * 2), waitSec: 0 }),
    report: async (scale) => call("sandbox_report", { reportId: await answered(scale) }),
    feedback: (scale) => call("sandbox_feedback", { task: "A fix", usage: "Tests", problems: lines(scale * 10) }),
    agent: (scale) =>
      call("sandbox_agent", { id: puppet.id, action: "send", prompt: `say("x".repeat(${scale * 999}))`, waitSec: 50 }),
    draft: (scale) => {
      const elements = many(scale * 3, (row) => ({ type: "button" as const, text: `Choice ${row}` }));
      return call("sandbox_draft", { ...checkout, boards: [{ title: "Menu", phones: [{ title: "Menu", elements }] }] });
    },
    architecture: (scale) => {
      const nodes = many(scale * 4, (node) => ({ id: `n${node}`, label: `Service ${node}` }));
      const edges = nodes.slice(1).map((node, index) => ({ from: `n${index >> 1}`, to: node.id }));
      return call("sandbox_architecture", { topic: "Services", nodes, edges });
    },
    schema: (scale) => {
      const columns = many(8, (column) => ({ name: `c${column}`, type: "text", note: "A field" }));
      return call("sandbox_schema", { topic: "Data", tables: many(scale * 3, (at) => ({ name: `t${at}`, columns })) });
    },
    logs_search: (scale) => call("logs_search", { project, query: "failed", limit: scale * 10 }),
    logs_errors: (scale) => call("logs_errors", { project, limit: scale * 10 }),
  };

  const unsized: Record<string, Case> = {
    start: () => call("sandbox_start", {}),
    stop: async () => call("sandbox_stop", { id: (await service.box()).id }),
    list: () => call("sandbox_list", {}),
    status: () => call("sandbox_status", { id }),
    procs: () => call("sandbox_procs", { id }),
    snapshot: () => call("sandbox_snapshot", { id: puppet.id }),
    wire: () => call("sandbox_wire", { id, service: "db", port: 5432 }),
    secrets: () => call("sandbox_secrets", {}),
    environments: () => call("sandbox_environments", {}),
    versions: () => call("sandbox_versions", {}),
    device: () => call("sandbox_device", { id, action: "list" }),
    media: () => call("sandbox_media", {}),
    logs_tail: () => call("logs_tail", { project, waitSec: 0 }),
    takeover: () => call("sandbox_takeover", { id, note: "Sign in", waitSec: 0 }),
  };

  return { sized, unsized };
}
