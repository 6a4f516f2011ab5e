// Each age that the docs state, a little before and a little after, by moving what is stored.
import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { keysIn } from "../../server/platform/keys.ts";
import { DAY_MS, HOUR_MS } from "../../server/platform/time.ts";
import { slackApp } from "../notifications/support.ts";
import { inDatabase } from "../operating/support.ts";
import { ageRecords } from "../signin/support.ts";
import { eventually, type TestService } from "../support/service.ts";
import { type Actor, asPerson, newAccount } from "../teams/support.ts";

const MINUTE_MS = 60_000;

/** A table, its column with the time, the days that a row lasts from then, and what else the row needs. */
const swept: [string, string, number, object?][] = [
  ["agentEntries", "sequence", 30],
  ["agentQuestions", "createdAt", 30, { status: "settled" }],
  ["builds", "used", 30, { key: "a" }],
  ["conversations", "seenAt", 31],
  ["deliveries", "sequence", 35],
  ["downloads", "keptUntil", 0],
  ["feedback", "sequence", 400],
  ["formerSecrets", "updatedAt", 30],
  ["invitations", "expiresAt", 400],
  ["mappedScripts", "keptAt", 8],
  ["mediaSteps", "sequence", 7, { files: "[]" }],
  ["oauthConnections", "createdAt", 90],
  ["oauthRecords", "expiresAt", 0],
  ["previewTickets", "expiresAt", 0],
  ["reviewVisits", "createdAt", 1],
  ["sessions", "expiresAt", 0],
  ["signinTickets", "expiresAt", 0],
  ["slackCodes", "expiresAt", 0],
  ["slackRequests", "expiresAt", 0],
  ["snapshots", "dueAt", 0],
  ["sourceMaps", "keptAt", 8],
];

export const anyDesign = { topic: "A", tables: [{ name: "a", columns: [{ name: "b", type: "text", note: "c" }] }] };

export function agesOn(service: TestService): void {
  const statusOf = async (url: string, init?: RequestInit) =>
    (await fetch(url, { redirect: "manual", ...init })).status;
  const post = async (path: string, headers: Record<string, string>) =>
    (await statusOf(service.url + path, { method: "POST", headers })) === 200;

  /** Each makes the thing, and gives a way to ask whether it works. */
  const lives: [string, number, string, (owner: Actor) => Promise<() => Promise<boolean>>][] = [
    [
      "a one-time link",
      HOUR_MS,
      "signinTickets.expiresAt",
      async ({ call }) => {
        const { url } = await call("signin_link", {});
        return async () => (await statusOf(url, { method: "POST" })) === 303;
      },
    ],
    [
      "an invitation",
      7 * DAY_MS,
      "invitations.expiresAt",
      async ({ call }) => {
        const { url } = await call("member_invite", { email: "late@example.test", role: "member" });
        return async () => (await statusOf(url)) === 200;
      },
    ],
    [
      "a browser's session",
      30 * DAY_MS,
      "sessions.expiresAt",
      (owner) =>
        asPerson(owner).then(
          ({ headers }) =>
            () =>
              post("/v1/tools/whoami", headers),
        ),
    ],
    [
      "the right to change a way in",
      HOUR_MS,
      "sessions.createdAt",
      async (owner) => {
        const [{ headers }, { member }] = [await asPerson(owner), await owner.call("whoami", {})];
        ageRecords(service, `insert into passwords (memberId, hash) values ('${member.id}', 'a')`);
        return () => post("/account/passkey/options", headers);
      },
    ],
    [
      "a share link",
      DAY_MS,
      "rounds.sharedUntil",
      async ({ call }) => {
        const { shareUrl } = await call("sandbox_schema", anyDesign);
        return async () => (await statusOf(shareUrl)) === 200;
      },
    ],
    [
      "a code for Slack",
      10 * MINUTE_MS,
      "slackCodes.expiresAt",
      async ({ client }) => {
        const slack = await slackApp(service.client, client);
        const { command } = await client.call("slack_link", {});
        return async () => (await slack.type("U1", command.replace("/sandbox ", ""))).includes("Linked");
      },
    ],
  ];

  test.for(lives)("%s lasts its time, and no longer", async ([, ms, stored, make]) => {
    const [table, column] = stored.split(".");
    async function worksAfter(passed: number) {
      const works = await make(await newAccount(service));
      ageRecords(service, `update ${table} set ${column} = ${column} - ${passed}`);
      return works();
    }
    expect([await worksAfter(ms - MINUTE_MS), await worksAfter(ms + 1)]).toEqual([true, false]);
  });

  test("a download's URL lasts an hour", async () => {
    const { id } = await service.box();
    const url = new URL((await service.client.call("sandbox_get", { id, path: "/dev/shm" })).url);
    const after = (passed: number) => {
      const expires = Number(url.searchParams.get("expires")) - passed;
      const signed = createHmac("sha256", keysIn(service.data)("signing"));
      const signature = signed.update(`${url.pathname.split("/")[3]} ${expires}`).digest("base64url");
      return statusOf(new URL(`?expires=${expires}&signature=${signature}`, url).href);
    };
    expect([await after(HOUR_MS - MINUTE_MS), await after(HOUR_MS + 1)]).toEqual([200, 410]);
  });

  test("a record is deleted after its days, and not before", async () => {
    await service.kill();
    inDatabase(service.data, (db) => {
      db.exec("pragma foreign_keys = off");
      for (const [table, time, days, more] of swept) {
        const needed = `select name, type from pragma_table_info('${table}') where "notnull" or pk`;
        for (const [mark, spare] of Object.entries({ "to-keep": 10 * MINUTE_MS, "to-drop": -1 })) {
          const columns = db.prepare(needed).all() as { name: string; type: string }[];
          const at = (Date.now() - days * DAY_MS + spare) * (/sequence|used/.test(time) ? 1000 : 1);
          const blank = Object.fromEntries(columns.map(({ name, type }) => [name, /text/i.test(type) ? mark : 0]));
          const row = { ...blank, ...more, [time]: at };
          const values = Object.values(row).map((value) => `'${value}'`);
          db.exec(`insert into ${table} (${Object.keys(row)}) values (${values})`);
        }
      }
    });
    await service.start();
    const marksIn = (table: string) => {
      const rows = inDatabase(service.data, (db) => db.prepare(`select * from ${table}`).all());
      return [...new Set(JSON.stringify(rows).match(/to-(keep|drop)/g))];
    };
    await eventually(() =>
      expect(swept.map(([table]) => [table, ...marksIn(table)])).toEqual(swept.map(([table]) => [table, "to-keep"])),
    );
  });
}
