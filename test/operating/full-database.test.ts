import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { openSqlite } from "../../server/platform/database.ts";
import { asSandboxError } from "../../tools/errors.ts";
import { root, scratchDir } from "../support/service.ts";

test("a transaction that finds no room says so, and works once there is", async () => {
  const db = openSqlite(":memory:");
  await sql`create table things (bytes)`.execute(db);
  const add = () => db.transaction().execute((trx) => sql`insert into things values (zeroblob(1e6))`.execute(trx));
  await sql`pragma max_page_count = 10`.execute(db);
  expect(await add().catch(asSandboxError)).toMatchObject({ code: "disk_full" });
  await sql`pragma max_page_count = 10000`.execute(db);
  expect(await add()).toMatchObject({ numAffectedRows: 1n });
});

test("a database that another program holds for a moment is waited for", async () => {
  const dir = scratchDir("held");
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const hold = `globalThis.db = new (require("libsql"))(process.argv[1]); db.exec("begin exclusive");
    console.log("held"); setTimeout(process.exit, 200)`;
  const path = join(dir, "service.db");
  await once(spawn(process.execPath, ["-e", hold, path], { cwd: root }).stdout, "data");
  const db = openSqlite(path);
  expect((await sql`pragma journal_mode`.execute(db)).rows).toMatchObject([{ journal_mode: "wal" }]);
  await db.destroy();
});
