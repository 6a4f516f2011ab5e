import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, onTestFinished, test } from "vitest";
import { readAddress } from "../../sdk/local-home.ts";
import { adapterPath, connectAdapter, envFor } from "../support/mcp.ts";
import { processesWith } from "../support/processes.ts";
import { cleanEnv, eventually, scratchDir, takeDown, useService } from "../support/service.ts";

async function adapter(env: Record<string, string>) {
  const agent = await connectAdapter(env);
  onTestFinished(agent.close);
  return agent;
}

describe("with no settings", () => {
  function freshHome() {
    const home = scratchDir("home");
    onTestFinished(() => takeDown(home));
    const env = { PARALLELSANDBOX_PORT: "0", PARALLELSANDBOX_POOL: "1", PARALLELSANDBOX_NO_BROWSER: "1" };
    return { home, env: { ...env, PARALLELSANDBOX_HOME: home } };
  }

  test("five adapters at once start one service, and start it again after it is killed", async () => {
    const { home, env } = freshHome();
    const agents = await Promise.all([1, 2, 3, 4, 5].map(() => adapter(env)));
    const boxes = await Promise.all(agents.map(({ call }) => call("sandbox_start", {})));
    const others = () =>
      processesWith(`PARALLELSANDBOX_HOME=${home}`).filter((pid) => agents.every((a) => a.pid !== pid));
    await eventually(() => expect(others()).toEqual([readAddress(home)?.pid]));

    process.kill(Number(readAddress(home)?.pid), "SIGKILL");
    const ids = boxes.map(({ id }) => id);
    const ask = ({ call }: (typeof agents)[0], index: number) =>
      call("sandbox_exec", { id: String(ids[index]), cmd: "printf $SBX_BOX_ID" });
    expect((await Promise.all(agents.map(ask))).map(({ stdout }) => stdout)).toEqual(ids);
  });

  test("tools are listed though the machine lacks something, and a start names the remedy", async () => {
    const { mcp, call } = await adapter({ ...freshHome().env, PARALLELSANDBOX_RUNTIME: "absent-runtime" });
    expect((await mcp.listTools()).tools.map(({ name }) => name)).toContain("sandbox_start");
    await expect(call("sandbox_start", {})).rejects.toMatchObject({
      code: "setup_needed",
      error: expect.stringContaining("absent-runtime"),
    });
  });

  test("a service that cannot start is reported in its own words", async () => {
    const { call } = await adapter({ ...freshHome().env, PARALLELSANDBOX_IDLE_SEC: "soon" });
    await expect(call("sandbox_list", {})).rejects.toThrow("PARALLELSANDBOX_IDLE_SEC");
  });
});

describe("with a URL", () => {
  const service = useService();

  test("another conversation sees the goal, the steps, and whether the first is still at it", async () => {
    const [first, second] = [await adapter(envFor(service)), await adapter(envFor(service))];
    const { id } = await first.call("sandbox_start", { goal: "Fix the login" });
    await first.call("sandbox_exec", { id, cmd: "true", note: "Look around" });
    expect(await second.call("sandbox_status", { id })).toMatchObject({
      goal: "Fix the login",
      steps: [{ kind: "start" }, { note: "Look around" }],
      agent: { state: "working", thisConversation: false },
    });
    await first.close();
    await eventually(async () => expect((await second.call("sandbox_status", { id })).agent?.state).toBe("left"));
    await second.call("sandbox_exec", { id, cmd: "true" });
    expect((await second.call("sandbox_status", { id })).agent).toMatchObject({
      state: "working",
      thisConversation: true,
    });
  });

  test("a command that outlasts the client's declared wait gives a handle", async () => {
    const { call } = await adapter({ ...envFor(service), PSBX_TOOL_TIMEOUT_SEC: "1" });
    const { id } = await service.box();
    expect(await call("sandbox_exec", { id, cmd: "sleep 30" })).toMatchObject({ stillRunning: true });
  });

  test("the adapter exits when stdin closes in the middle of a call, and the command goes on", async () => {
    const { id, sh } = await service.box();
    const child = spawn(process.execPath, [adapterPath], { env: { ...cleanEnv, ...envFor(service) } });
    const send = (message: object) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    const clientInfo = { name: "raw", version: "1" };
    send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } });
    send({ id: 2, method: "tools/call", params: { name: "sandbox_exec", arguments: { id, cmd: "sleep 600" } } });
    await eventually(() => sh("pgrep -x sleep"));
    child.stdin.end();
    expect(await once(child, "exit")).toEqual([0, null]);
    expect(await sh("pgrep -cx sleep")).toBe("1\n");
  });

  test("a call that the client cancels gets no answer, and its command goes on", async () => {
    const { mcp, call } = await adapter(envFor(service));
    const [{ id, sh }, cancel, strays] = [await service.box(), new AbortController(), [] as Error[]];
    mcp.onerror = (error) => strays.push(error);
    const args = { id, execId: "waiter", cmd: "touch begun; until [ -e go ]; do sleep 0.05; done; echo done" };
    const cancelled = mcp.callTool({ name: "sandbox_exec", arguments: args }, { signal: cancel.signal });
    await eventually(() => sh("ls begun"));
    cancel.abort();
    await expect(cancelled).rejects.toThrow();
    await call("sandbox_exec", { id, cmd: "touch go" });
    expect((await call("sandbox_exec", args)).stdout).toBe("done\n");
    expect(strays).toEqual([]);
  });

  test("a message of many megabytes gets through, and one past the limit ends only its own call", async () => {
    const [{ call }, { id }] = [await adapter(envFor(service)), await service.box()];
    const count = (stdin: string) => call("sandbox_exec", { id, cmd: "wc -c", stdin });
    await expect(count("\x01".repeat(6e6))).rejects.toMatchObject({ code: "too_large" });
    expect((await count("漢".repeat(4e6))).stdout).toBe("12000000\n");
  });

  test("a wrong address or key is named", async () => {
    const failureWith = async (env: object) => (await adapter({ ...envFor(service), ...env })).call("sandbox_list", {});
    await expect(failureWith({ PARALLELSANDBOX_MCP_URL: "http://127.0.0.1:1/mcp" })).rejects.toThrow("Cannot reach");
    await expect(failureWith({ PARALLELSANDBOX_MCP_URL: "localhost:7420" })).rejects.toThrow(
      "not an http or https URL",
    );
    await expect(failureWith({ PARALLELSANDBOX_API_KEY: "wrong" })).rejects.toMatchObject({ code: "unauthorized" });
  });
});
