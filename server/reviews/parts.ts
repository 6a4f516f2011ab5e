import type { Accounts } from "../accounts/index.ts";
import type { App } from "../app/index.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Downloads } from "../downloads/index.ts";
import type { Logs } from "../logs/index.ts";
import type { Network } from "../network/index.ts";
import type { Notes } from "../notes/index.ts";
import type { Context } from "../platform/context.ts";
import type { Previews } from "../previews/index.ts";
import type { Screen } from "../screen/index.ts";
import type { Secrets } from "../secrets/index.ts";
import type { SignIn } from "../signin/index.ts";
import type { ReportStore } from "./report/store.ts";
import type { RoundStore } from "./store.ts";

export interface Dependencies {
  accounts: Accounts;
  app: App;
  boxes: Boxes;
  downloads: Downloads;
  logs: Logs;
  memberOf: SignIn["memberOf"];
  network: Network;
  notes: Notes;
  previews: Previews;
  screen: Screen;
  secrets: Secrets;
}

export interface Parts extends Context, Dependencies {
  rounds: RoundStore;
  reports: ReportStore;
}
