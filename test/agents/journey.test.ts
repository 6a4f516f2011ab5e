// A real harness, a scripted model and a real browser.
import type { RequestListener } from "node:http";
import { join } from "node:path";
import { create } from "tar";
import { afterAll, beforeAll, expect, test } from "vitest";
import { faultsOf, press, sizes, usePeople } from "../app/support.ts";
import { webhook } from "../notifications/support.ts";
import { sees } from "../support/browser.ts";
import { connectHttp } from "../support/mcp.ts";
import { needNpmPackages } from "../support/programs.ts";
import { newMember } from "../teams/support.ts";
import { type Asked, geminiApi, type Part, serviceBeside, TOKENS } from "./model.ts";

const KEY = "model-key-Vb7Qx2Lm9Zr4";
const requests: Asked[] = [];
let isServiceRestarted = false;

async function* script(asked: Asked): AsyncGenerator<Part> {
  requests.push(asked);
  const has = (name: string) => asked.parts.some(({ functionResponse }) => functionResponse?.name === name);
  const say = `${asked.tools.find((name) => name.endsWith("sandbox_say"))}`;
  if (asked.parts.at(-1)?.text?.includes("Thanks")) yield { text: "<b>Any time.</b>" };
  else if (!has("write_file")) {
    yield { text: "I will change the greeting." };
    yield {
      functionCall: { name: "write_file", args: { file_path: "/work/greeting.txt", content: "Good morning\n" } },
    };
  } else if (!isServiceRestarted) {
    yield { text: "The file is written, and" };
    await new Promise(() => {});
  } else if (!has(say)) {
    yield {
      functionCall: {
        name: say,
        args: { id: /inside the box ([\w-]+)/.exec(JSON.stringify(asked.parts))?.[1], text: "Nearly there" },
      },
    };
  } else yield { text: "The greeting is changed." };
}

const gitCredentials: string[] = [];
/** Beside the model, a git host that turns everybody away. */
const listener: RequestListener = (request, response) => {
  if (!request.url?.startsWith("/repo.git")) return geminiApi(script)(request, response);
  gitCredentials.push(atob(request.headers.authorization?.replace("Basic ", "") ?? ""));
  response.writeHead(401, { "www-authenticate": "Basic" }).end();
};

let world: Awaited<ReturnType<typeof serviceBeside>>;
let harnessDir: string;
beforeAll(async () => {
  [world, harnessDir] = await Promise.all([serviceBeside(listener), needNpmPackages("@google/gemini-cli@0.72.0")]);
});
afterAll(() => world.close());
const open = usePeople();

test("an agent works on with nobody attached, is answered in the app, and outlives the service", async () => {
  const { service, host } = world;
  const { client } = service;
  const hook = await webhook(client);
  await client.call("secret_set", { name: "GEMINI_API_KEY", value: KEY, hosts: [host] });
  const { id, sh, exec } = await service.box({ name: "Greeting", egress: { allow: [host] } });
  // The box reaches no registry, so the package is carried in.
  const uploaded = await fetch(`${service.url}/v1/boxes/${id}/sync?dest=gemini`, {
    method: "POST",
    headers: { authorization: `Bearer ${service.key}` },
    body: create({ cwd: join(harnessDir, "node_modules/@google/gemini-cli"), gzip: { level: 0 } }, ["."]) as never,
    duplex: "half",
  });
  expect(uploaded.status).toBe(200);
  await sh(`mv gemini /tmp; chmod +x /tmp/gemini/bundle/gemini.js; ln -s /tmp/gemini/bundle/gemini.js /usr/local/bin/gemini
    echo Hello > greeting.txt; git init -q; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm First`);

  const asker = await newMember(service, "member", "Asker");
  const mcp = await connectHttp(asker);
  const task = {
    harness: "gemini",
    baseUrl: `https://${host}`,
    model: "gemini-2.5-pro",
    prompt: "Change the greeting",
  };
  const started = await mcp.call("sandbox_agent", { id, action: "start", ...task });
  await mcp.close();

  const page = await open(service, "/", sizes.phone);
  page.setDefaultTimeout(90_000);
  await sees(page, "+ Good morning");
  expect(await faultsOf(page)).toEqual([]);
  expect(await sh("cat greeting.txt")).toBe("Hello\n");
  await page.getByRole("link", { name: "Greeting", exact: true }).first().click();
  await sees(page, "I will change the greeting.");
  await press(page, "Allow");
  await sees(page, "The file is written, and");
  await page.goto("about:blank");

  await service.kill();
  isServiceRestarted = true;
  await service.start();

  const act = (action: "wait" | "answer", more?: object) => asker.call("sandbox_agent", { id, action, ...more });
  let next = await act("wait");
  while (next.state === "working") next = await act("wait");
  expect(next).toMatchObject({ state: "waiting", pending: [{ title: expect.stringContaining("sandbox_say") }] });
  const done = await act("answer", { option: "allow", waitSec: 50 });
  expect(done).toMatchObject({ turnId: started.turnId, status: "done", reply: "The greeting is changed." });
  expect(done.usage?.inputTokens).toBe(3 * TOKENS.promptTokenCount);
  expect(await sh("cat greeting.txt")).toBe("Good morning\n");

  expect(new Set(requests.map(({ key }) => key))).toEqual(new Set([KEY]));
  const placesOf = async (stdin: string) =>
    (await exec("grep -rlsF -f - /proc/[0-9]*/environ /root /work /etc", { stdin })).stdout;
  expect(await placesOf("psbx-placeholder-")).toContain("environ");
  expect(await placesOf(KEY)).toBe("");

  await page.goto(`${service.url}/boxes/${id}/agent`);
  await page.getByLabel("Write to the agent").fill("Thanks");
  await press(page, "Send");
  await sees(page, "<b>Any time.</b>");
  expect(await faultsOf(page)).toEqual([]);
  await page.getByRole("link", { name: "Changes" }).click();
  await sees(page, "Good morning");

  await sh("git init -q --bare /tmp/remote");
  await press(page, "Push a branch");
  await page.getByLabel("Remote").fill("/tmp/remote");
  await press(page, "Push a branch");
  await sees(page, "Pushed:");
  expect(await sh(`git -C /tmp/remote show agent/${id}:greeting.txt`)).toBe("Good morning\n");

  const { entries } = await client.call("audit_list", { target: id, limit: 200 });
  const trail = entries.map(({ member, door, client, credentialId, action, details }) => ({
    member,
    door: client === "app" ? client : credentialId === started.agentId ? "inside" : door,
    did: details?.action ?? action,
  }));
  expect(trail).toEqual(
    expect.arrayContaining([
      { member: "Asker", door: "mcp", did: "start" },
      { member: "Owner", door: "app", did: "answer" },
      { member: "Asker", door: "rest", did: "answer" },
      { member: "Asker", door: "inside", did: "sandbox_say" },
      { member: "Owner", door: "app", did: "send" },
    ]),
  );
  expect(await hook.heard("question.asked")).toMatchObject({ boxId: id, turnId: started.turnId });
  expect(await hook.heard("turn.ended")).toMatchObject({ turnId: started.turnId, status: "done", text: done.reply });
}, 300_000);

test("a push over HTTPS offers the token that is bound to the remote's host", async () => {
  const { service, host } = world;
  await service.client.call("secret_set", { name: "GIT_TOKEN", value: "git-token-Kd8", hosts: [host] });
  const { id, sh } = await service.box({ secrets: ["GIT_TOKEN"], egress: { allow: [host] } });
  await sh("git init -q; touch a");
  const pushing = service.client.call("sandbox_agent", { id, action: "push", remote: `https://${host}/repo.git` });
  await expect(pushing).rejects.toThrow(/Authentication failed/);
  expect(gitCredentials).toContain("x-access-token:git-token-Kd8");
});
