import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "libsql";
import { addressFileOf } from "../../sdk/local-home.ts";

/** Held for the life of the process. Collecting the connection would release the lock. */
const locks: Sqlite.Database[] = [];

/** Makes this process the folder's only service. SQLite's lock is the kernel's, so it never outlives its holder. */
export function claimDataFolder(dataDir: string): boolean {
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const lock = new Sqlite(join(dataDir, "service.lock"));
  try {
    lock.exec("pragma journal_mode = off; begin exclusive");
  } catch (error) {
    lock.close();
    if ((error as { code?: string }).code === "SQLITE_BUSY") return false;
    throw error;
  }
  locks.push(lock);
  // After a crash or a reboot, its pid may be a stranger's, whom `down` would kill.
  rmSync(addressFileOf(dataDir), { force: true });
  return true;
}

export function writePrivateFile(path: string, text: string): void {
  writeFileSync(`${path}.part`, text, { mode: 0o600, flush: true });
  renameSync(`${path}.part`, path);
}

/** A secret that is made on first use and kept in a file. */
export function keptSecret(path: string, make: () => string): string {
  if (!existsSync(path)) writePrivateFile(path, `${make()}\n`);
  return readFileSync(path, "utf8").trim();
}
