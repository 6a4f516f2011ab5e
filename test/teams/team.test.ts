import { once } from "node:events";
import { request } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeEach, describe, expect, test } from "vitest";
import { connectHttp } from "../support/mcp.ts";
import { eventually, useService } from "../support/service.ts";
import { type Actor, actor, asPerson, codeOf, newAccount, newKey, newMember } from "./support.ts";

const service = useService(["--pool", "0"], { PARALLELSANDBOX_ADMIN_KEY: " chosen-by-the-operator\n" });
let owner: Actor;
let ownerId: string;
beforeEach(async () => {
  owner = await newAccount(service);
  ownerId = (await owner.call("whoami", {})).member.id;
});

describe("keys", () => {
  test("a key is for boxes unless asked otherwise, and no list shows it again", async () => {
    const { id, key } = await owner.call("key_create", { name: "CI" });
    expect(await actor(service.url, key).call("whoami", {})).toMatchObject({ credentialId: id, scopes: ["sandbox"] });
    const listed = JSON.stringify(await owner.call("key_list", {}));
    expect([listed.includes(id), listed.includes(key)]).toEqual([true, false]);
  });

  test("a key never makes a wider key, nor a member who could", async () => {
    const narrow = await newKey(owner, ["tool:key_*", "tool:member_*", "read"]);
    for (const scope of ["admin", "sandbox", "tool:*", "tool:k*", "tool:sandbox_exec"]) {
      expect(await codeOf(newKey(narrow, ["read", scope])), scope).toBe("forbidden");
    }
    expect(await codeOf(newKey(narrow, ["read", "tool:sandbox_list", "tool:key_l*"]))).toBe("ok");
    expect(await codeOf(newMember(narrow, "viewer"))).toBe("forbidden");
    expect(await codeOf(narrow.call("member_invite", { email: "a@example.com" }))).toBe("forbidden");
    const added = await newMember(await newKey(owner, ["admin"]), "member");
    expect((await added.call("whoami", {})).scopes).toEqual(["admin"]);
  });

  test("a mistyped scope is refused by its place, and makes no useless key", async () => {
    await expect(newKey(owner, ["read", "write"])).rejects.toThrow(/scopes\[1\]: Use read, sandbox/);
    await expect(newKey(owner, ["tool:exec"])).rejects.toThrow("scopes[0]: tool:exec matches no tool");
    expect(await codeOf(newKey(owner, []))).toBe("invalid_argument");
    expect((await owner.call("key_list", {})).keys).toHaveLength(1);
  });

  test("a member sees and revokes only their own keys, and an admin not an owner's", async () => {
    const [admin, member] = [await newMember(owner, "admin"), await newMember(owner, "member")];
    const [owners, members] = [await newKey(owner, ["read"]), await newKey(member, ["read"])];
    expect((await member.call("key_list", {})).keys.map((key) => key.memberId)).toEqual([member.id, member.id]);
    expect(await codeOf(member.call("key_revoke", { id: owners.id }))).toBe("not_found");
    expect(await codeOf(admin.call("key_revoke", { id: owners.id }))).toBe("forbidden");
    await admin.call("key_revoke", { id: members.id });
    expect(await codeOf(members.call("whoami", {}))).toBe("unauthorized");
  });

  test("a key that revokes itself still gets its answer", async () => {
    const key = await newKey(owner, ["admin"]);
    expect(await key.call("key_revoke", { id: key.id })).toEqual({ ok: true });
    expect(await codeOf(key.call("whoami", {}))).toBe("unauthorized");
  });

  test("a start key says how to replace it, since revoking it would not last", async () => {
    const operator = actor(service.url, "chosen-by-the-operator");
    const { credentialId: id } = await operator.call("whoami", {});
    await expect(operator.call("key_revoke", { id })).rejects.toMatchObject({
      hint: expect.stringContaining("ADMIN_KEY"),
    });
  });
});

describe("roles", () => {
  test("an admin never makes, changes or removes an owner", async () => {
    const admin = await newMember(owner, "admin");
    await newMember(owner, "owner");
    const invited = await owner.call("member_invite", { email: "next@example.com", role: "owner" });
    const attempts = [
      newMember(admin, "owner"),
      admin.call("member_invite", { email: "a@example.com", role: "owner" }),
      admin.call("member_invite", { email: "next@example.com" }),
      admin.call("member_update", { id: admin.id, role: "owner" }),
      admin.call("member_update", { id: ownerId, role: "viewer" }),
      admin.call("member_remove", { id: ownerId }),
      admin.call("member_remove", { id: invited.id }),
    ];
    expect(await Promise.all(attempts.map(codeOf))).toEqual(attempts.map(() => "forbidden"));
  });

  test("the last owner stays, also when two step down at once", async () => {
    await expect(owner.call("member_remove", { id: ownerId })).rejects.toThrow("last owner");
    const second = await newMember(owner, "owner");
    const both = [
      owner.call("member_update", { id: ownerId, role: "admin" }),
      second.call("member_update", { id: second.id, role: "admin" }),
    ];
    expect((await Promise.all(both.map(codeOf))).sort()).toEqual(["conflict", "ok"]);
  });

  test("no other owner can lock the operator out", async () => {
    const { member } = await service.client.call("whoami", {});
    await expect((await newMember(service, "owner")).call("member_remove", { id: member.id })).rejects.toThrow(
      "operator",
    );
  });
});

describe("whoever may only look on", () => {
  test("gets no file of a box, where secrets lie unmasked", async () => {
    await owner.call("secret_set", { name: "TOKEN", value: "not-for-viewers" });
    const { id } = await owner.call("sandbox_start", { secrets: ["TOKEN"] });
    await owner.call("sandbox_exec", { id, cmd: 'echo "$TOKEN" > copy' });
    for (const onlooker of [await newMember(owner, "viewer"), await newKey(owner, ["read"])]) {
      for (const path of ["copy", "/work/.sbx/env", "/work"]) {
        expect(await codeOf(onlooker.call("sandbox_get", { id, path })), path).toBe("forbidden");
      }
    }
    const { url } = await (await newMember(owner, "member")).call("sandbox_get", { id, path: "copy" });
    expect(await (await fetch(url)).text()).toBe("not-for-viewers\n");
  });

  test("does not use up a note that is meant for the box's agent", async () => {
    const { id } = await owner.call("sandbox_start", {});
    await (await asPerson(owner)).callUnchecked("note_send", { id, text: "Use the blue one" });
    for (const onlooker of [await newMember(owner, "viewer"), await newKey(owner, ["read"])]) {
      expect(await onlooker.call("sandbox_status", { id })).not.toHaveProperty("fromHuman");
    }
    const agent = await newKey(owner, ["tool:sandbox_exec"]);
    expect(await agent.call("sandbox_exec", { id, cmd: "true" })).toMatchObject({
      fromHuman: [{ text: "Use the blue one" }],
    });
  });
});

describe("invitations", () => {
  const opens = async ({ url }: { url: string }) => (await fetch(url)).ok;

  test("inviting an address again, however it is typed, ends the earlier link", async () => {
    const earlier = await owner.call("member_invite", { email: " Ann@Example.com " });
    const later = await owner.call("member_invite", { email: "ann@example.com", role: "viewer" });
    expect([await opens(earlier), await opens(later)]).toEqual([false, true]);
    expect((await owner.call("member_list", {})).invitations).toMatchObject([
      { email: "ann@example.com", role: "viewer" },
    ]);
    await owner.call("member_remove", { id: later.id });
    expect(await opens(later)).toBe(false);
  });

  test("an admin who is removed or lowered leaves no way back in", async () => {
    const [removed, lowered] = [await newMember(owner, "admin"), await newMember(owner, "admin")];
    const links = [
      await removed.call("member_invite", { email: "a@example.com" }),
      await lowered.call("member_invite", { email: "b@example.com" }),
    ];
    await owner.call("member_remove", { id: removed.id });
    await owner.call("member_update", { id: lowered.id, role: "member" });
    expect(await Promise.all(links.map(opens))).toEqual([false, false]);
  });
});

describe("what is open when access ends", () => {
  const endings = {
    "the key is revoked": (key: Actor) => owner.call("key_revoke", { id: key.id }),
    "the member is removed": (_: Actor, id: string) => owner.call("member_remove", { id }),
    "the member is lowered": (_: Actor, id: string) => owner.call("member_update", { id, role: "viewer" }),
  };

  test.each(Object.entries(endings))("is cut when %s, and a teammate's call is not", async (_, end) => {
    const member = await newMember(owner, "member");
    const key = await newKey(member, ["sandbox"]);
    const { id } = await key.call("sandbox_start", {});
    const sh = async (cmd: string) => (await owner.call("sandbox_exec", { id, cmd })).stdout;
    const waiting = (name: string) => ({ id, cmd: `touch ${name}; until [ -e go ]; do sleep 0.05; done; echo done` });
    await sh("head -c 64M /dev/urandom > /tmp/big");
    const download = await key.client.request("GET", `/v1/boxes/${id}/pull?path=/tmp/big&as=archive`);
    const mcp = await connectHttp(key);
    const open = [key.call("sandbox_exec", waiting("rest")), mcp.call("sandbox_exec", waiting("mcp"))];
    const outcomes = Promise.allSettled(open);
    const teammates = owner.call("sandbox_exec", waiting("teammate"));
    await eventually(async () => expect(await sh("ls")).toBe("mcp\nrest\nteammate\n"));

    await end(key, member.id);
    await expect(buffer(download)).rejects.toThrow("aborted");
    await sh("touch go");
    expect((await outcomes).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
    expect((await teammates).stdout).toBe("done\n");
    await mcp.close();
    await owner.call("sandbox_stop", { id, purge: true });
  });
});

test("a client that offers HTTP/2 with its call, as Java's does, is answered with its body read", async () => {
  const headers = { authorization: `Bearer ${owner.key}`, connection: "Upgrade, HTTP2-Settings", upgrade: "h2c" };
  const sent = request(`${service.url}/v1/tools/key_create`, { method: "POST", headers, agent: false });
  const responded = once(sent, "response");
  sent.write('{"name":');
  await sleep(20);
  sent.end('"Java"}');
  expect((await responded)[0].resume().statusCode).toBe(200);
  expect((await owner.call("key_list", {})).keys.at(-1)?.name).toBe("Java");
});
