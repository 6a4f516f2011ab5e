// What an agent may do from inside its box, and what the service takes from there.
import { beforeAll, expect, test } from "vitest";
import { catalog } from "../../tools/index.ts";
import { faultsOf, press, usePeople } from "../app/support.ts";
import { sees } from "../support/browser.ts";
import { useService } from "../support/service.ts";
import { makers } from "../teams/cases.ts";
import { type Actor, actor, asPerson, codeOf, newMember } from "../teams/support.ts";
import { HARNESSES, puppetBox } from "./support.ts";

/** Restated on purpose: a new tool is closed to agents until it is added both here and to the authorizer. */
const OPEN = `sandbox_status sandbox_shot sandbox_act sandbox_scene sandbox_say sandbox_review sandbox_takeover
  sandbox_report logs_search logs_errors logs_tail`.split(/\s+/);

const service = useService(["--harnesses", HARNESSES]);
const open = usePeople();
type Puppet = Awaited<ReturnType<typeof puppetBox>>;
let owner: Actor;
let own: Puppet;
let other: Puppet;
let token: string;

const tokenOf = async ({ run }: Puppet) => `${(await run("say(session().mcpServers[0].env[0].value)")).reply}`;

beforeAll(async () => {
  // The operator's own agent, which has the most to lose.
  owner = actor(service.url, service.key);
  [own, other] = await Promise.all([puppetBox(service.client), puppetBox(service.client)]);
  token = await tokenOf(own);
});

/** Calls tools from a box. Gives `ok` or the failure's code for each, or the HTTP status if it was not let in. */
async function callsFrom({ id }: Puppet, bearer: string, calls: [name: string, args: unknown][]): Promise<string[]> {
  const stdin = `for (const [name, args] of ${JSON.stringify(calls)}) {
    const response = await fetch("http://parallelsandbox.internal/mcp", {
      method: "POST",
      headers: { authorization: "Bearer ${bearer}", accept: "application/json, text/event-stream", "content-type": "application/json" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } }),
    });
    const { result } = JSON.parse(/{.*}/.exec(await response.text())[0]);
    console.log(!response.ok ? response.status : result.isError ? JSON.parse(result.content[0].text).code : "ok");
  }`;
  const { stdout, stderr } = await owner.call("sandbox_exec", { id, cmd: "node --input-type=module", stdin });
  expect(stderr).toBe("");
  return stdout.trim().split("\n");
}

test("of the whole catalog, it is offered and let through only its few tools, and only on its own box", async () => {
  const { reply } = await own.run(`say((await mcp("tools/list")).result.tools.map(({ name }) => name).join(" "))`);
  expect(reply?.split(" ").sort()).toEqual(OPEN.toSorted());
  // The unknown argument stops a call that the authorizer lets through.
  const passing = async (args: object) => {
    const codes = await callsFrom(
      own,
      token,
      catalog.map(({ name }) => [name, { ...args, unknown: 1 }]),
    );
    expect(codes).toHaveLength(catalog.length);
    return catalog.flatMap(({ name }, at) => (codes[at] === "forbidden" ? [] : name)).sort();
  };
  expect(await passing({ id: own.id, boxId: own.id })).toEqual(OPEN.toSorted());
  expect(await passing({ id: other.id, boxId: other.id })).toEqual(["sandbox_report"]);
  expect(await passing({})).toEqual(["sandbox_report"]);
});

test("over stdio it may speak the newest revision, and cancel a wait", async () => {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": { name: "puppet", version: "1" },
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const status = JSON.stringify({ name: "sandbox_status", arguments: { id: own.id }, _meta });
  expect((await own.run(`say(JSON.stringify(await mcp("tools/call", ${status})))`)).reply).toContain("ready");
  const wait = JSON.stringify({ name: "logs_tail", arguments: { boxId: own.id } });
  const cancel = `(tell) => tell({ method: "notifications/cancelled", params: { requestId: 1 } })`;
  expect((await own.run(`say(JSON.stringify(await mcp("tools/call", ${wait}, ${cancel})))`)).reply).toBe('"no answer"');
});

test("an open tool has no argument that names something, but those that are checked", () => {
  const naming = catalog
    .filter(({ name }) => OPEN.includes(name))
    .flatMap(({ input }) =>
      Object.keys(input.shape).filter((name) => /^(id|from|project|replyTo|\w+(Id|Ids|Box))$/.test(name)),
    );
  expect([...new Set(naming)].sort()).toEqual([
    "boxId",
    "id",
    "project",
    "recordingId",
    "replyTo",
    "reportId",
    "reviewId",
  ]);
});

test("another box's review, report, note and logs stay out of its reach", async () => {
  const [reviewId, reportId, replyTo, project] = await Promise.all(
    [makers.review, makers.report, makers.note, makers.project].map((make) => make(owner)),
  );
  const { id } = own;
  expect(
    await callsFrom(own, token, [
      ["sandbox_review", { id, reviewId, waitSec: 0 }],
      ["sandbox_report", { reportId }],
      ["sandbox_say", { id, text: "Done", replyTo }],
      ["logs_search", { boxId: id, project }],
      ["logs_search", { boxId: id }],
      ["sandbox_say", { id, text: "Working" }],
    ]),
  ).toEqual(["not_found", "not_found", "not_found", "forbidden", "ok", "ok"]);
});

test("the links in its results are ones that the person can open", async () => {
  const args = { name: "sandbox_takeover", arguments: { id: own.id, note: "Sign in", waitSec: 0 } };
  const { reply } = await own.run(`say((await mcp("tools/call", ${JSON.stringify(args)})).result.content[0].text)`);
  expect(JSON.parse(`${reply}`).takeoverUrl).toContain(`${service.url}/takeover/`);
});

test("its token is worth nothing outside its box or once its member is gone, and no key counts at its door", async () => {
  const status = (id: string): [string, unknown][] => [["sandbox_status", { id }]];
  expect(await codeOf(actor(service.url, token).call("sandbox_status", { id: own.id }))).toBe("unauthorized");
  expect(await callsFrom(other, token, status(own.id))).toEqual(["401"]);
  expect(await callsFrom(own, service.key, status(own.id))).toEqual(["401"]);
  const member = await newMember(owner, "member");
  const theirs = await puppetBox(member.client);
  const theirToken = await tokenOf(theirs);
  expect(await callsFrom(theirs, theirToken, status(theirs.id))).toEqual(["ok"]);
  await owner.call("member_remove", { id: member.id });
  expect(await callsFrom(theirs, theirToken, status(theirs.id))).toEqual(["401"]);
});

test("a secret that is streamed in pieces is masked, and a viewer sees none of the conversation", async () => {
  await owner.call("secret_set", { name: "PASSWORD", value: "correct-horse-battery" });
  const { id, run, act } = await puppetBox(service.client, {}, { secrets: ["PASSWORD"] });
  await run(`for (const piece of process.env.PASSWORD.match(/.{7}/g)) { say(piece); await new Promise((go) => setTimeout(go, 80)) }
    await ask("Use " + process.env.PASSWORD)`);
  const person = await asPerson(owner);
  const shown = JSON.stringify([
    await person.callUnchecked("agent_read", { id }),
    await person.callUnchecked("app_overview", {}),
  ]);
  expect(shown).toContain('"text":"[secret:PASSWORD]"');
  expect(shown).not.toMatch(/correct|horse|battery/);
  const viewer = await asPerson(await newMember(owner, "viewer"));
  expect(await codeOf(viewer.callUnchecked("agent_read", { id }))).toBe("forbidden");
  expect(JSON.stringify(await viewer.callUnchecked("app_overview", {}))).not.toContain("PASSWORD");
  await act("cancel");
});

test("a flood of questions fails its turn and leaves the inbox clear, and the agent goes on", async () => {
  const { send, act, run } = other;
  await send(`const asking = Array.from({ length: 50 }, (_, at) => ask("Question " + at));
    await until("/tmp/more"); await Promise.all([...asking, ask("One more")])`);
  await expect.poll(async () => (await act("wait")).pending?.length, { timeout: 60_000 }).toBe(50);
  await other.sh("touch /tmp/more");
  await expect
    .poll(() => act("wait"), { timeout: 60_000 })
    .toMatchObject({ state: "failed", pending: [], error: expect.stringContaining("50 questions") });
  expect((await run(`say("calm")`)).reply).toBe("calm");
});

test("an agent is started on the box's page, and its question with fields is answered there", async () => {
  const { id } = other;
  const properties = {
    db: {
      type: "string",
      title: "Database",
      oneOf: [
        { const: "pg", title: "PostgreSQL", description: "Needs a server" },
        { const: "lite", title: "SQLite" },
      ],
    },
    port: { type: "integer", title: "Port" },
    seed: { type: "boolean", title: "Add sample data" },
    backup: { type: "boolean", title: "Back up first", default: true },
  };
  const form = { mode: "form", message: "How shall I store it?", requestedSchema: { properties, required: ["db"] } };
  const page = await open(service, `/boxes/${id}/agent?agent=new`);
  const prompt = `say(JSON.stringify((await request("elicitation/create", ${JSON.stringify(form)})).content))`;
  await page.getByLabel("Write to the agent").fill(prompt);
  expect(await faultsOf(page)).toEqual([]);
  await press(page, "Send");
  await page.getByLabel("PostgreSQL: Needs a server").check();
  await page.getByLabel("Port").fill("5433");
  expect(await faultsOf(page)).toEqual([]);
  await press(page, "Answer");
  await sees(page, '{"db":"pg","port":5433,"seed":false,"backup":true}');
  const reply = "## Done\nRun `npm test`, see [it](https://a.test) <i>now</i>\n```sh\necho **a**\n```";
  await page.getByLabel("Write to the agent").fill(`say(${JSON.stringify(reply)})`);
  await press(page, "Send");
  await page.locator(".turn > pre", { hasText: /^echo \*\*a\*\*$/ }).waitFor();
  expect(await page.locator(".turn > .said").last().innerHTML()).toBe(
    "<strong>Done</strong>\nRun <code>npm test</code>, see [it](https://a.test) &lt;i&gt;now&lt;/i&gt;",
  );
});
