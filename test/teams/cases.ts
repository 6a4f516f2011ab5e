// What the walk cannot work out from the catalog. It fails with a pointer to this file when something is missing here.
import sharp from "sharp";
import { connectClient } from "./connect-client.ts";
import { type Actor, asPerson, newKey, newMember } from "./support.ts";

/** In the name of all that the walk's first account owns. No other account may ever read it. */
export const MARK = "unshared";

async function openReview({ call }: Actor) {
  const { id } = await call("sandbox_start", {
    services: [{ name: "web", port: 8000, web: true, cmd: "python3 -m http.server 8000" }],
  });
  return call("sandbox_review", { id, what: MARK, waitSec: 0 });
}

/** How an account gets one of each thing that an argument can name. Each gives its id or name. */
export const makers = {
  box: async ({ call }) => (await call("sandbox_start", { name: `${MARK}-box`, goal: MARK })).id,
  key: async (owner) => (await newKey(owner, ["read"], `${MARK}-key`)).id,
  member: async (owner) => (await newMember(owner, "member", `${MARK}-member`)).id,
  invitation: async ({ call }) => (await call("member_invite", { email: `${MARK}@example.com` })).id,
  account: async ({ call }) => (await call("whoami", {})).account.id,
  client: async (owner) => (await (await connectClient(owner, `${MARK}-client`)).call("whoami", {})).credentialId,
  secret: async ({ call }) => (await call("secret_set", { name: `${MARK}_secret`, value: `${MARK}-value` })).name,
  async environment({ call }) {
    const { name } = await call("environment_set", { name: `${MARK}-environment` });
    await call("environment_import", { name, dotenv: `${MARK}=value` });
    await call("environment_connect", { name, addresses: [`${MARK}.internal:5432`] });
    return name;
  },
  async deviceHost({ call }) {
    await call("device_host_add", { name: `${MARK}-host` });
    return `${MARK}-host`;
  },
  project: async ({ call }) => (await call("project_create", { name: `${MARK}-project`, origins: ["*"] })).project.id,
  async takeover({ call }) {
    const { id } = await call("sandbox_start", {});
    return (await call("sandbox_takeover", { id, note: MARK, waitSec: 0 })).takeoverUrl.split("/").at(-1) ?? "";
  },
  async picture({ call }) {
    const { id } = await call("sandbox_start", {});
    const png = await sharp({ create: { width: 8, height: 8, channels: 3, background: "red" } })
      .png()
      .toBuffer();
    await call("sandbox_exec", { id, cmd: "base64 -d > a.png", stdin: png.toString("base64") });
    return new URL((await call("sandbox_get", { id, path: "a.png" })).url).pathname.split("/")[3] ?? "";
  },
  async snapshot({ call }) {
    const { id } = await call("sandbox_start", {});
    return (await call("sandbox_snapshot", { id, name: MARK })).snapshotId ?? "";
  },
  // Nothing that the walk does is such an event, so nothing is sent.
  webhook: async ({ call, url }) =>
    (await call("webhook_add", { name: `${MARK}-hook`, url, events: ["budget.warning"] })).id,
  async schedule({ call }) {
    const { snapshotId = "" } = await call("sandbox_snapshot", { id: (await call("sandbox_start", {})).id });
    return (await call("schedule_create", { name: MARK, cron: "0 0 29 2 *", snapshotId, cmd: `echo ${MARK}` })).id;
  },
  design: async ({ call }) =>
    (
      await call("sandbox_schema", {
        topic: MARK,
        tables: [{ name: MARK, columns: [{ name: "id", type: "int", note: "Its key" }] }],
      })
    ).designId,
  review: async (owner) => (await openReview(owner)).reviewId,
  async report(owner) {
    const [id, body] = [`rpt_${"a".repeat(16)}`, new FormData()];
    body.set("report", JSON.stringify({ outcome: "report", text: MARK, marks: [], attachments: [], recordings: [] }));
    const headers = { origin: owner.url };
    await fetch(`${(await openReview(owner)).shareUrl}/reports/${id}`, { method: "PUT", body, headers });
    return (await owner.call("sandbox_report", { reportId: id })).reportId;
  },
  async note(owner) {
    const { id } = await owner.call("sandbox_start", {});
    return ((await (await asPerson(owner)).callUnchecked("note_send", { id, text: MARK })) as { noteId: string })
      .noteId;
  },
} satisfies Record<string, (owner: Actor) => Promise<string>>;
export type Kind = keyof typeof makers;

/**
 * `refused`: another account's is not found. `apart`: the call may succeed, as a filter that matches nothing or a name
 * that each account has for itself, but it neither shows nor changes the other's.
 */
type Reference = [kinds: Kind[], expected: "refused" | "apart"];

export const A_BOX: Reference = [["box"], "refused"];

/** By `tool.argument` or a route's `path:parameter`, where `*` is any text. The first match counts. */
export const references: [pattern: string, Reference | "names nothing of an account's"][] = [
  ["key_revoke.id", [["key"], "refused"]],
  ["member_remove.id", [["member", "invitation"], "refused"]],
  ["member_update.id", [["member"], "refused"]],
  ["signin_link.memberId", [["member"], "refused"]],
  ["slack_unlink.memberId", [["member"], "refused"]],
  ["webhook_*.id", [["webhook"], "refused"]],
  ["schedule_*.id", [["schedule"], "refused"]],
  ["client_revoke.id", [["client"], "refused"]],
  ["account_limit.id", [["account"], "refused"]],
  ["audit_list.memberId", [["member"], "apart"]],
  ["audit_list.target", [["box"], "apart"]],
  ["sandbox_media.boxId", [["box"], "apart"]],
  ["secret_set.name", [["secret"], "apart"]],
  ["/v1/secrets/*:name", [["secret"], "apart"]],
  ["secret_*.name", [["secret"], "refused"]],
  ["sandbox_start.secrets", [["secret"], "refused"]],
  ["sandbox_secrets.names", [["secret"], "refused"]],
  ["environment_set.name", [["environment"], "apart"]],
  ["environment_*.name", [["environment"], "refused"]],
  ["device_host_add.name", [["deviceHost"], "apart"]],
  ["device_host_remove.name", [["deviceHost"], "refused"]],
  ["*.environment", [["environment"], "refused"]],
  // A diagram's own names for its parts.
  ["sandbox_architecture.nodes.id", "names nothing of an account's"],
  ["sandbox_architecture.edges.from", "names nothing of an account's"],
  ["sandbox_*.id", A_BOX],
  ["sandbox_start.restore", A_BOX],
  ["sandbox_start.from", [["box", "snapshot"], "refused"]],
  ["*.snapshotId", [["snapshot"], "refused"]],
  ["*.takeoverId", [["takeover"], "refused"]],
  ["*.fromBox", A_BOX],
  ["*.boxId", A_BOX],
  ["/v1/boxes/*:id", A_BOX],
  ["*.project", [["project"], "refused"]],
  ["/v1/projects/*:project", [["project"], "refused"]],
  ["/v1/app/thumbnails/*:id", [["picture"], "refused"]],
  ["*.designId", [["design"], "refused"]],
  ["*.reviewId", [["review"], "refused"]],
  ["review_watch.reviewIds", [["review"], "apart"]],
  ["*.reportId", [["report"], "refused"]],
  ["*.replyTo", [["note"], "refused"]],
  // Looked up within the caller's own box or account.
  ["*.agentId", "names nothing of an account's"],
  ["sandbox_agent.turnId", "names nothing of an account's"],
  ["sandbox_agent.questionId", "names nothing of an account's"],
  ["*.deviceId", "names nothing of an account's"],
  ["*.execId", "names nothing of an account's"],
  ["*.recordingId", "names nothing of an account's"],
  ["*.bgId", "names nothing of an account's"],
  ["*.requestId", "names nothing of an account's"],
];

/** An argument with such a name needs a row above. */
export const LOOKS_LIKE_REFERENCE = /^(id|from|restore|project|environment|secrets|names|\w+(Id|Ids|Box))$/;

/** Values for arguments that a made-up one does not fit. */
export const samples: [pattern: string, value: unknown][] = [
  ["*.waitSec", 0],
  ["*.addresses", "db.internal:5432"],
  ["/v1/secrets/:name", { value: "another" }],
  ["*.email", "somebody@example.com"],
];

/** Arguments that a tool needs beside one that names something, although its schema does not require them. */
export const companions = (ownBox: string): Record<string, object> => ({
  "sandbox_secrets.names": { id: ownBox },
  "sandbox_review.id": { what: "Try it" },
  "sandbox_snapshot.snapshotId": { action: "revert", id: ownBox },
  "sandbox_agent.id": { action: "list" },
  "sandbox_device.id": { action: "list" },
  "sandbox_act.id": { actions: [] },
  "sandbox_wire.fromBox": { service: "api", port: 8000 },
});

/** Tools that a lower role may call than their scope and effect suggest. */
export const openToLowerRoles: Record<string, "viewer" | "member"> = {
  // These concern the caller's own credentials and usage, or say who is in the team.
  key_create: "viewer",
  key_list: "viewer",
  key_revoke: "viewer",
  client_list: "viewer",
  client_revoke: "viewer",
  signin_link: "viewer",
  member_list: "viewer",
  usage: "viewer",
  agent_usage: "viewer",
  slack_status: "viewer",
  slack_link: "viewer",
  slack_unlink: "viewer",
  // A schedule does only what its member could do by hand.
  schedule_create: "member",
  schedule_list: "member",
  schedule_update: "member",
  schedule_delete: "member",
  schedule_run: "member",
  schedule_runs: "member",
  // A write key can only add logs, and stands in the page for all to read.
  project_create: "member",
  project_list: "member",
  project_sourcemaps: "member",
};

export function lookUp<Value>(table: [string, Value][], name: string): Value | undefined {
  return table.find(([pattern]) =>
    new RegExp(`^${pattern.replaceAll(".", "\\.").replaceAll("*", ".*")}$`).test(name),
  )?.[1];
}
