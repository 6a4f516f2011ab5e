import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createChain } from "../../server/audit/chain.ts";
import { auditMigrations } from "../../server/audit/index.ts";
import { migrate, openSqlite } from "../../server/platform/database.ts";
import { DAY_MS } from "../../server/platform/time.ts";
import { eventually, root, scratchDir, useService } from "../support/service.ts";
import { column, inDatabase } from "./support.ts";

const service = useService(["--pool", "0"]);
const { client, data } = service;
const tables = () => column(data, "select name from sqlite_master where type = 'table'") as string[];

test("every table and every prefix of files has a rule in docs/data.md", () => {
  const rules = readFileSync(join(root, "docs/data.md"), "utf8").replaceAll(/^[^|].*$/gm, "");
  const prefixes = (readdirSync(join(root, "server"), { recursive: true }) as string[])
    .filter((path) => path.endsWith(".ts") && !path.startsWith("platform"))
    .map((path) => [path, readFileSync(join(root, "server", path), "utf8")] as const)
    .filter(([, source]) => /blobs(\(\)\))?\.put\(/i.test(source))
    .flatMap(([path, source]) => source.match(/(?<==>\s+`)[\w-]+\//g) ?? [`the prefix in ${path}`]);
  expect(prefixes).toContain("downloads/");
  expect([...tables(), ...prefixes].filter((name) => !rules.includes(`\`${name}\``))).toEqual([]);
});

test("a long-gone box leaves no row, while a kept disk, a recent box and a design's newest version stay", async () => {
  await client.call("secret_set", { name: "TOKEN", value: "a-secret-value" });
  const wired = { secrets: ["TOKEN"], services: [{ name: "web", port: 3000 }] };
  const [gone, kept, recent] = await Promise.all([service.box(wired), service.box(), service.box()]);
  await client.call("sandbox_say", { id: gone.id, text: "Working" });
  await client.call("sandbox_review", { id: gone.id, what: "Try it", waitSec: 0 });
  const draw = (label: string) =>
    client.call("sandbox_architecture", { id: gone.id, topic: "Shop", nodes: [{ id: "api", label }], edges: [] });
  const [first, second] = [await draw("First"), await draw("Second")];
  for (const { id } of [gone, kept, recent]) await client.call("sandbox_stop", { id, purge: id !== kept.id });
  await service.kill("SIGTERM");

  const cover = column(data, `select "pictureId" from rounds where id = '${first.reviewId}'`)[0];
  const filesOfFirst = [`designs/${first.designId}/1-0.svg`, `downloads/${cover}`].map((path) =>
    join(data, "files", path),
  );
  expect(filesOfFirst.filter(existsSync)).toEqual(filesOfFirst);
  const old = Date.now() - 401 * DAY_MS;
  inDatabase(data, (db) =>
    db.exec(`update boxes set "changedAt" = ${old} where id <> '${recent.id}';
      update "designVersions" set "createdAt" = ${old};
      insert into "accountUsage" (month, "accountId", used) values ('2020-01', 'old', 1);
      insert into feedback values (${old * 1000}, 'old', '{}'), (${Date.now() * 1000}, 'new', '{}')`),
  );
  const naming = (id: string) =>
    tables().filter((table) =>
      JSON.stringify(inDatabase(data, (db) => db.prepare(`select * from "${table}"`).all())).includes(id),
    );
  expect(naming(gone.id)).toEqual(expect.arrayContaining(["boxes", "steps", "statusLines", "wirings", "rounds"]));

  await service.start();
  await eventually(() => {
    // These go by their own age.
    const ownAge = ["auditEntries", "boxUsage", "mediaSteps"];
    expect(naming(gone.id).filter((table) => !ownAge.includes(table))).toEqual([]);
    expect(column(data, 'select version from "designVersions"')).toEqual([2]);
    expect(column(data, 'select "accountId" from feedback')).toEqual(["new"]);
  });
  expect(column(data, 'select month from "accountUsage"')).not.toContain("2020-01");
  expect(column(data, "select id from boxes order by id")).toEqual([kept.id, recent.id].sort());
  expect(column(data, "select id from rounds")).toEqual([second.reviewId]);
  expect((await fetch(`${second.shareUrl}/design/2/1.svg`)).status).toBe(200);
  expect(await client.call("audit_verify", {})).toMatchObject({ ok: true });
  // Downloads are swept once a minute, and at a start.
  await service.kill("SIGTERM").then(() => service.start());
  await eventually(() => expect(filesOfFirst.filter(existsSync)).toEqual([]));
});

test("old audit entries go and the rest verifies, but deleting them hides no tampering", async ({ onTestFinished }) => {
  const dir = scratchDir("audit");
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const db = openSqlite(join(dir, "service.db"));
  await migrate(db, auditMigrations);
  const chain = createChain(db, "a key");
  const add = (accountId: string, at: number) =>
    chain.append({ accountId, at, memberId: "m", action: "a", target: "", body: "{}" });
  const heads: (string | undefined)[] = [];
  for (const account of ["sound", "changed", "cut"]) {
    await chain.begin(db, account);
    for (let at = 1; at <= 6; at++)
      heads.push(await add(account, at).then(async () => (await chain.verify(account)).head));
  }

  expect(await chain.prune("sound", 4)).toBe(3);
  expect(await chain.verify("sound", heads[2])).toEqual({ ok: true, entries: 3, head: heads[5] });
  await expect(chain.verify("sound", heads[0])).rejects.toMatchObject({ code: "expired" });
  expect(await chain.prune("sound", 100)).toBe(2);
  await add("sound", 7);
  expect(await chain.verify("sound", heads[5])).toMatchObject({ ok: true, entries: 2 });

  await chain.prune("cut", 2);
  inDatabase(dir, (raw) =>
    raw.exec(`update "auditEntries" set action = 'other' where "accountId" = 'changed' and sequence = 3;
      delete from "auditEntries" where "accountId" = 'cut' and sequence = 2;
      update "auditStarts" set sequence = 2, hash = '${heads[13]?.slice(2)}' where "accountId" = 'cut'`),
  );
  expect([await chain.prune("changed", 100), await chain.prune("cut", 100)]).toEqual([2, 0]);
  expect((await chain.verify("changed")).problem).toMatch(/^Entry 3 was changed/);
  expect((await chain.verify("cut")).problem).toBe("Entry 1 is missing.");
});
