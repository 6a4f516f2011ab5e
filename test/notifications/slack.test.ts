import { expect, test } from "vitest";
import { PUPPET, puppetBox } from "../agents/support.ts";
import { eventually, useService } from "../support/service.ts";
import { asPerson, codeOf, newAccount, newMember } from "../teams/support.ts";
import { markupOf, slackApp, status } from "./support.ts";

const service = useService();

async function team() {
  const owner = await newAccount(service);
  const [member, slack] = [await newMember(owner, "member", "Linked"), await slackApp(service.client, owner.client)];
  expect(await slack.link("U1", member.client)).toContain("Linked (member)");
  return { owner, member, slack };
}

test("a request that is unsigned, altered, old, early or repeated does nothing", async () => {
  const { owner, slack } = await team();
  const { id } = await owner.call("sandbox_start", {});
  const stop = (how = {}) => slack.request("U1", `stop ${id}`, how);
  const harmless = slack.request("U1", "boxes");
  const refused = [
    fetch(slack.commandUrl, { method: "POST", body: stop().body }),
    stop({ secret: "0".repeat(32) }).send(),
    stop({ ageSec: 302 }).send(),
    stop({ ageSec: -360 }).send(),
    harmless.send(stop().body),
  ];
  expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([401, 401, 401, 401, 401]);
  expect((await fetch(slack.commandUrl, { method: "POST", body: "ssl_check=1&token=a" })).status).toBe(200);
  expect((await owner.call("sandbox_status", { id })).status).toBe("ready");
  expect((await slack.request("U1", "help", { ageSec: -299 }).send()).status).toBe(200);
  const once = stop({ ageSec: 240 });
  expect(await slack.shown(once)).toContain(`Stopped ${id}`);
  await owner.call("sandbox_start", { restore: id });
  await once.send();
  expect((await owner.call("sandbox_status", { id })).status).toBe("ready");
});

test("a Slack user acts only as the member who linked it, with the role that they have now", async () => {
  const [{ owner, member, slack }, other] = [await team(), await team()];
  const { id } = await owner.call("sandbox_start", { name: "shop", goal: "<!here> sell" });
  expect(await slack.type("U2", "boxes")).toContain("Link your Slack user");
  expect(await slack.type("U1", "boxes", { team_id: "T2" })).toContain("Link your Slack user");
  expect(await other.slack.type("U1", `stop ${id}`)).toContain("That did not work");
  expect(await other.slack.link("U3", owner.client)).toContain("wrong, used or out of date");
  const typed = (await member.call("slack_link", {})).command.replace("/sandbox ", "");
  expect(await slack.type("U1", typed)).toContain("Linked (member)");
  expect(await slack.type("U2", typed)).toContain("wrong, used or out of date");
  expect(await slack.type("U1", "stop shop floor")).toContain("Name one box");

  await owner.call("member_update", { id: member.id, role: "viewer" });
  expect(await slack.type("U1", " Status  `Shop` ")).toContain("&lt;!here&gt; sell");
  expect(await slack.type("U1", "pause shop")).toContain("needs the role member");
  const { entries } = await owner.call("audit_list", { target: id });
  expect(entries[0]).toMatchObject({ member: "Linked", door: "slack", action: "sandbox_pause", outcome: "forbidden" });
  await owner.call("member_remove", { id: member.id });
  expect(await slack.type("U1", "boxes")).toContain("Link your Slack user");
  expect((await owner.call("sandbox_status", { id })).status).toBe("ready");
});

test("a member reads masked logs and writes to an agent; its pause and a slow, long answer outlast a restart", async () => {
  const { owner, slack } = await team();
  await owner.call("secret_set", { name: "TOKEN", value: "value-Jd83kfQp2" });
  const { id, sh } = await puppetBox(owner.client, {}, { secrets: ["TOKEN"] });
  const { agentId } = await owner.call("sandbox_agent", { id, action: "start", cmd: PUPPET });
  await owner.call("sandbox_exec", { id, cmd: "echo up with $TOKEN; sleep 600", readyLog: "up" });
  await (await asPerson(owner)).callUnchecked("note_send", { id, text: "For the agent" });
  expect(await slack.type("U1", `logs ${id}`)).toContain("up with [secret:TOKEN]");
  expect(await slack.type("U1", "boxes")).toContain(id);
  expect(await owner.call("sandbox_status", { id })).toMatchObject({ fromHuman: [{ text: "For the agent" }] });

  expect(
    await slack.type("U1", `send ${id} sh("touch /tmp/begun");\nawait until("/tmp/go"); say("a < b & c")`),
  ).toContain("Sent");
  await eventually(() => sh("test -e /tmp/begun"));
  expect(await slack.type("U1", `pause ${id}`)).toContain("Paused");

  const slow = await owner.call("sandbox_start", {});
  const inSlow = (cmd: string) => owner.call("sandbox_exec", { id: slow.id, cmd, strict: true });
  await inSlow(`git init -q; seq -f '<line %g>' 900 > long.txt; echo '* filter=slow' > .git/info/attributes
    git config filter.slow.clean 'until [ -e /tmp/go ]; do sleep 0.05; done; cat'`);
  const changes = slack.request("U1", `changes ${slow.id}`);
  expect(await (await changes.send()).json()).toMatchObject({ text: "Working on it…" });
  await service.kill();
  slack.answers.push(status(429, { "retry-after": "1" }));
  await service.start();
  await inSlow("touch /tmp/go");
  const late = () => slack.received.filter(({ path }) => path === changes.path);
  await eventually(() => expect(late()).toHaveLength(2));
  expect(markupOf(JSON.parse(`${late()[1]?.body}`))).toMatch(/\+&lt;line 1&gt;.*too long for Slack/s);

  expect(await codeOf(sh("touch /tmp/go"))).toBe("box_paused");
  expect(await slack.type("U1", `status ${id}`)).toMatch(/is frozen.*Paused by Linked.*working/s);
  expect(await slack.type("U1", `resume ${id}`)).toContain("Resumed");
  await sh("touch /tmp/go");
  const turn = await owner.call("sandbox_agent", { id, action: "wait", agentId });
  expect(turn).toMatchObject({ status: "done", reply: "a < b & c" });
  const { entries } = await owner.call("audit_list", { target: id, action: "sandbox_agent" });
  expect(entries).toContainEqual(
    expect.objectContaining({ member: "Linked", door: "slack", details: { action: "send", agentId } }),
  );
});
