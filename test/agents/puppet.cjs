// A harness that speaks ACP with no model behind it: each prompt is the body of a function, which it runs.
const fs = require("node:fs");
const { execSync, spawn } = require("node:child_process");
const { createInterface } = require("node:readline");

const awaited = new Map();
let [nextId, onCancel, session] = [0, () => {}, {}];

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const update = (update) => send({ method: "session/update", params: { sessionId: session.id, update } });
const request = (method, params) =>
  new Promise((resolve) => {
    awaited.set(++nextId, resolve);
    send({ id: nextId, method, params: { sessionId: session.id, ...params } });
  });
const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });

const verbs = {
  fs,
  update,
  request,
  say,
  sh: (cmd) => execSync(cmd, { encoding: "utf8" }),
  session: () => session,
  cancelled: () => new Promise((resolve) => (onCancel = resolve)).then(() => ({ stopReason: "cancelled" })),
  async until(path) {
    while (!fs.existsSync(path)) await new Promise((resolve) => setTimeout(resolve, 20));
  },
  async ask(title, more) {
    const options = ["allow_always", "allow_once", "reject_once"].map((kind, at) => ({
      optionId: `o${at}`,
      name: kind,
      kind,
    }));
    const { outcome } = await request("session/request_permission", {
      toolCall: { toolCallId: title, title, ...more },
      options,
    });
    return outcome.optionId ?? outcome.outcome;
  },
  /** Asks the MCP server that the session was given, over stdio. `talk` sends what follows, before the answer. */
  mcp(method, params, talk) {
    const [{ command, args, env }] = session.mcpServers;
    const server = spawn(command, args, { env: Object.fromEntries(env.map(({ name, value }) => [name, value])) });
    const tell = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    tell({ id: 1, method, params });
    Promise.resolve(talk?.(tell)).then(() => server.stdin.end());
    return new Promise((resolve) =>
      createInterface(server.stdout)
        .once("line", (line) => resolve(JSON.parse(line)))
        .once("close", () => resolve("no answer")),
    );
  },
};

const methods = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
  "session/new"({ mcpServers }) {
    session = { id: `s${process.pid}`, mcpServers };
    return { sessionId: session.id };
  },
  "session/load"({ sessionId, mcpServers }) {
    session = { id: sessionId, mcpServers };
    say("An earlier message, replayed.");
    return {};
  },
  "session/cancel": () => onCancel(),
  async "session/prompt"({ prompt }) {
    const run = new (async () => {}).constructor(...Object.keys(verbs), prompt[0].text.split("\n\n").at(-1));
    return { stopReason: "end_turn", ...(await run(...Object.values(verbs))) };
  },
};

createInterface(process.stdin).on("line", async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) return awaited.get(id)(result);
  try {
    const result = await methods[method](params);
    if (id !== undefined) send({ id, result });
  } catch (error) {
    send({ id, error: { code: -32603, message: error.message } });
  }
});
