import { boardBlobOf } from "../designs/index.ts";
import type { Blobs } from "../platform/blobs.ts";
import { forgetRounds } from "./rounds.ts";
import type { HistoryDb, HistoryTables } from "./tables.ts";

const BATCH = 25;

/** Deletes some of the versions that a newer one replaced before `before`. Resolves to how many. */
export async function forgetDesignVersions(db: HistoryDb, blobs: Blobs, before: number): Promise<number> {
  const versions = await db
    .selectFrom("designVersions as old")
    .select(["designId", "version", "content", "reviewId"])
    .where(({ exists, selectFrom }) =>
      exists(
        selectFrom("designVersions as newer")
          .select("newer.version")
          .whereRef("newer.designId", "=", "old.designId")
          .whereRef("newer.version", ">", "old.version")
          .where("newer.reviewId", "is not", null)
          .where("newer.createdAt", "<", before),
      ),
    )
    .limit(BATCH)
    .execute();
  await forgetVersions(db, blobs, versions);
  return versions.length;
}

/** Deletes every version of a design, with all that was said of it. */
export async function forgetDesign(db: HistoryDb, blobs: Blobs, designId: string): Promise<void> {
  const versions = db.selectFrom("designVersions").select(["designId", "version", "content", "reviewId"]);
  await forgetVersions(db, blobs, await versions.where("designId", "=", designId).execute());
}

async function forgetVersions(
  db: HistoryDb,
  blobs: Blobs,
  versions: Omit<HistoryTables["designVersions"], "createdAt">[],
) {
  for (const { content, reviewId, ...key } of versions) {
    const { boards }: { boards: unknown[] } = JSON.parse(content);
    // Before the row, so that a crash leaves no file without one.
    for (const board of boards.keys()) await blobs.delete(boardBlobOf(key, board));
    await db.transaction().execute(async (trx) => {
      if (reviewId) await forgetRounds(trx, (round) => round("id", "=", reviewId));
      await trx
        .deleteFrom("designVersions")
        .where((version) => version.and(key))
        .execute();
    });
  }
}
