import type { ReportContents, Speech, Submission } from "../../../tools/reports.ts";
import type { Database, Migrations } from "../../platform/database.ts";
import { DAY_MS } from "../../platform/time.ts";
import type { Author } from "../round.ts";

export const KEEP_FILES_MS = 30 * DAY_MS;

export interface KeptFile {
  id: string;
  name: string;
  contentType: string;
}

interface ReportBody extends Submission {
  author: Author;
  /** What the round asked for. */
  what: string;
  /** By the names that the submission uses. */
  files: Record<string, KeptFile>;
  pageErrors: ReportContents["pageErrors"];
}

export interface Report extends ReportBody {
  id: string;
  accountId: string;
  roundId: string;
  boxId: string | null;
  createdAt: number;
}

type ReportRow = Omit<Report, keyof ReportBody> & { body: string };

const reportOf = ({ body, ...row }: ReportRow): Report => ({ ...JSON.parse(body), ...row });

type ReportTables = {
  /** `body` is a `ReportBody` as JSON. */
  reports: ReportRow;
  /** What the operator's endpoint heard. `speech` is a list of `Speech` as JSON. */
  transcripts: { reportId: string; recordingId: string; speech: string };
};

export const reportMigrations: Migrations = {
  async "reports-1"({ schema }) {
    await schema
      .createTable("reports")
      .addColumn("id", "text", (column) => column.primaryKey())
      .addColumn("accountId", "text", (column) => column.notNull())
      .addColumn("roundId", "text", (column) => column.notNull())
      .addColumn("createdAt", "bigint", (column) => column.notNull())
      .addColumn("boxId", "text")
      .addColumn("body", "text", (column) => column.notNull())
      .execute();
    await schema.createIndex("reportsByBox").on("reports").columns(["boxId", "createdAt"]).execute();
    await schema
      .createTable("transcripts")
      .addColumn("reportId", "text", (column) => column.notNull())
      .addColumn("recordingId", "text", (column) => column.notNull())
      .addColumn("speech", "text", (column) => column.notNull())
      .addPrimaryKeyConstraint("transcriptsKey", ["reportId", "recordingId"])
      .execute();
    await schema
      .createTable("reviewVisits")
      .addColumn("boxId", "text", (column) => column.notNull())
      .addColumn("credentialId", "text", (column) => column.notNull())
      .addColumn("token", "text", (column) => column.notNull())
      .addColumn("createdAt", "bigint", (column) => column.notNull())
      .addPrimaryKeyConstraint("reviewVisitsKey", ["boxId", "credentialId"])
      .execute();
  },
};

export function createReportStore(database: Database) {
  const db = database.withTables<ReportTables>();
  return {
    async get(id: string): Promise<Report | undefined> {
      const row = await db.selectFrom("reports").selectAll().where("id", "=", id).executeTakeFirst();
      return row && reportOf(row);
    },

    async ofBox(boxId: string, limit: number): Promise<Report[]> {
      const newest = db.selectFrom("reports").selectAll().where("boxId", "=", boxId).orderBy("createdAt", "desc");
      return (await newest.limit(limit).execute()).map(reportOf);
    },

    /** False if there is one with this id already. */
    async add({ id, accountId, roundId, boxId, createdAt, ...body }: Report): Promise<boolean> {
      const row = { id, accountId, roundId, boxId, createdAt, body: JSON.stringify(body) };
      const adding = db.insertInto("reports").values(row);
      return !!(await adding
        .onConflict((conflict) => conflict.doNothing())
        .returning("id")
        .executeTakeFirst());
    },

    async speechOf(reportId: string, recordingId: string): Promise<Speech[] | undefined> {
      const query = db.selectFrom("transcripts").select("speech");
      const row = await query.where((eb) => eb.and({ reportId, recordingId })).executeTakeFirst();
      return row && JSON.parse(row.speech);
    },

    async keepSpeech(reportId: string, recordingId: string, speech: Speech[]): Promise<void> {
      const adding = db.insertInto("transcripts").values({ reportId, recordingId, speech: JSON.stringify(speech) });
      await adding.onConflict((conflict) => conflict.doNothing()).execute();
    },
  };
}

export type ReportStore = ReturnType<typeof createReportStore>;
