import { existsSync } from "node:fs";
import { join } from "node:path";
import { Client } from "../../sdk/client.ts";
import { readAddress, readKey } from "../../sdk/local-home.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { Driver } from "../drivers/driver.ts";
import { claimDataFolder, writePrivateFile } from "../platform/data-folder.ts";
import { openSqlite } from "../platform/database.ts";
import { FORMAT } from "../platform/format.ts";
import { iso } from "../platform/time.ts";
import type { Settings } from "../settings.ts";
import { inScratch, makeAside } from "./aside.ts";
import { copyDisks, type DiskSource } from "./copy-disks.ts";
import type { DiskArchive } from "./disks.ts";
import { holdDisk, requireOwnStorage } from "./hold.ts";
import { bytesOf, MANIFEST, type Manifest, summaryOf, writeHashed } from "./manifest.ts";
import { closeAsOneFile, filesIn, takeStill } from "./still.ts";

/** For a driver that keeps its disks in the data folder. */
interface Local {
  archive: DiskArchive;
  createDriver(): Driver;
}

function throughService(data: string): DiskSource["hold"] {
  const client = new Client(async () => {
    const url = readAddress(data)?.url;
    if (url) return { url, key: readKey(data) };
    throw new SandboxError("not_ready", `The service of ${data} is starting or ending.`, "Try again in a moment.");
  });
  return async (disk) => {
    for (;;) {
      const result = await client.call("backup_hold", { disk });
      if (!("stillRunning" in result)) return result.held;
    }
  };
}

async function fill(dir: string, data: string, still: string, signal: AbortSignal, source?: DiskSource) {
  const createdAt = iso(Date.now());
  await takeStill(data, still);
  const paths = (await filesIn(still)).filter((path) => path !== "service.lock");
  const db = openSqlite(join(still, "service.db"));
  // Another driver's disks stay where they are, and the records must go on naming them.
  const disks = source ? await copyDisks(db, dir, signal, source) : { layers: {}, boxes: {}, snapshots: {} };
  await closeAsOneFile(db);
  const manifest: Manifest = { format: FORMAT, createdAt, owners: source?.archive.owners, files: {}, ...disks };
  for (const path of paths)
    manifest.files[path] = await writeHashed(join(dir, "data", path), () => bytesOf(join(still, path)), signal);
  writePrivateFile(join(dir, MANIFEST), JSON.stringify(manifest));
  return manifest;
}

/** Resolves to what the operator should be told. */
export async function backUp(settings: Settings, to: string, signal: AbortSignal, local?: Local): Promise<string> {
  const { data } = settings;
  requireOwnStorage(settings);
  if (!existsSync(join(data, "service.db"))) {
    const hint = "Name the service's folder with --data. For one on PostgreSQL, use pg_dump: see docs/data.md.";
    throw new SandboxError("not_found", `There is no database in ${data}.`, hint);
  }
  const still = join(data, "backing-up");
  const manifest = await inScratch(still, async () => {
    // With no service, this process stands in for one, and none can start meanwhile.
    const isAlone = claimDataFolder(data);
    const driver = isAlone ? local?.createDriver() : undefined;
    const hold = isAlone ? async (id?: string) => !!driver && holdDisk(driver, id) : throughService(data);
    await hold();
    try {
      return await makeAside(to, (dir) => fill(dir, data, still, signal, local && { archive: local.archive, hold }));
    } finally {
      await hold().finally(() => driver?.close());
    }
  });
  return [
    `Backed up to ${to}. ${summaryOf(manifest)} It holds the service's keys, so keep it private.`,
    !local && "Disks and snapshots are not in it: they stay with Docker or the cluster, where a restore finds them.",
    !manifest.files["secrets.key"] && "It has no key for secrets: keep PARALLELSANDBOX_SECRETS_KEY too.",
    !existsSync(join(data, "files")) && "If files are in a bucket (--s3-url), copy that too.",
  ]
    .filter(Boolean)
    .join("\n");
}
