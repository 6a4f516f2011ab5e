import { SandboxError } from "../../tools/errors.ts";
import type { Driver } from "../drivers/driver.ts";
import type { Settings } from "../settings.ts";
import { HELD } from "./disks.ts";

export function requireOwnStorage({ databaseUrl }: Pick<Settings, "databaseUrl">): void {
  if (!databaseUrl) return;
  const hint = "Use pg_dump, copy the bucket after it, and keep PARALLELSANDBOX_SECRETS_KEY. See docs/data.md.";
  throw new SandboxError("conflict", "This service keeps its records in PostgreSQL, which backup does not copy.", hint);
}

/** Lets the last disk go, and holds this one. Resolves to false for a box that has none. */
export async function holdDisk(driver: Driver, id?: string): Promise<boolean> {
  await driver.deleteSnapshot(HELD);
  if (!id) return false;
  return driver.snapshot(id, HELD).then(
    () => true,
    (error) => (error.code === "conflict" ? false : Promise.reject(error)),
  );
}
