import type { Caller } from "../platform/call.ts";
import type { Migrations } from "../platform/database.ts";

/** One asking of a person: a review of a box, or one version of a design. */
export interface Round {
  id: string;
  accountId: string;
  boxId: string | null;
  conversationId: string | null;
  kind: "web" | "box" | "design";
  what: string;
  /** A newer round on the same subject closes the older. */
  subject: string;
  /** A preview's service, or a bare port. */
  target: string | number | null;
  path: string;
  /** The secret of its share link. */
  token: string;
  /** When that link ends for guests. */
  sharedUntil: number;
  status: "open" | "report" | "done" | "closed";
  reportId: string | null;
  warning: string | null;
  /** A PNG in downloads. */
  pictureId: string | null;
  createdAt: number;
}

export interface Author {
  name: string;
  signedIn: boolean;
  memberId?: string;
}

export const isOpenToGuests = ({ status, sharedUntil }: Round): boolean =>
  status === "open" && sharedUntil > Date.now();

/** The share link lets anybody answer, so a viewer is sent by the round's id, which admits no guest. */
export const pageOfRound = ({ id, token }: Round, forWhom?: Caller): string =>
  `/r/${forWhom?.role === "viewer" ? id : token}`;

/** `target` is JSON, since a name and a port differ. */
export type RoundRow = Omit<Round, "target"> & { target: string };

export const roundMigrations: Migrations = {
  async "reviews-1"({ schema }) {
    let rounds = schema
      .createTable("rounds")
      .addColumn("id", "text", (column) => column.primaryKey())
      .addColumn("token", "text", (column) => column.notNull().unique())
      .addColumn("sharedUntil", "bigint", (column) => column.notNull())
      .addColumn("createdAt", "bigint", (column) => column.notNull());
    for (const name of ["accountId", "kind", "what", "subject", "target", "path", "status"]) {
      rounds = rounds.addColumn(name, "text", (column) => column.notNull());
    }
    for (const name of ["boxId", "conversationId", "reportId", "warning", "pictureId"]) {
      rounds = rounds.addColumn(name, "text");
    }
    await rounds.execute();
    await schema.createIndex("roundsByStatus").on("rounds").columns(["accountId", "status", "subject"]).execute();
    await schema.createIndex("roundsByTime").on("rounds").columns(["accountId", "createdAt"]).execute();
    await schema.createIndex("roundsByBox").on("rounds").columns(["boxId", "createdAt"]).execute();
  },
};
