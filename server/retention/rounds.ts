import type { Expression, ExpressionBuilder, SqlBool } from "kysely";
import type { HistoryDb, HistoryTables } from "./tables.ts";

type Which = (round: ExpressionBuilder<HistoryTables, "rounds">) => Expression<SqlBool>;

/** Deletes rounds of review with all that was said in them. Their pictures and files fall to the sweep of downloads. */
export async function forgetRounds(trx: HistoryDb, which: Which): Promise<void> {
  const rounds = trx.selectFrom("rounds").where(which);
  const ids = rounds.select("id");
  const reports = trx.selectFrom("reports").select("id").where("roundId", "in", ids);
  const threads = trx.selectFrom("notes").select("id").where("reviewId", "in", ids);
  const expire = trx.updateTable("downloads").set({ keptUntil: 0 });
  await expire.where("id", "in", rounds.select("pictureId")).execute();
  for (const { body } of await reports.clearSelect().select("body").execute()) {
    const { files }: { files: Record<string, { id: string }> } = JSON.parse(body);
    for (const { id } of Object.values(files)) await expire.where("id", "=", id).execute();
  }
  await trx.deleteFrom("transcripts").where("reportId", "in", reports).execute();
  await trx.deleteFrom("reports").where("roundId", "in", ids).execute();
  await trx.deleteFrom("notes").where("replyTo", "in", threads).execute();
  await trx.deleteFrom("notes").where("reviewId", "in", ids).execute();
  await trx.deleteFrom("rounds").where(which).execute();
}
