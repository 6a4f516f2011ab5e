import type { App } from "../app/index.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Notes } from "../notes/index.ts";
import type { Context } from "../platform/context.ts";
import type { Secrets } from "../secrets/index.ts";
import type { TakeoverStore } from "./store.ts";

export interface Dependencies {
  app: App;
  boxes: Boxes;
  notes: Notes;
  secrets: Secrets;
}

export interface Parts extends Context, Dependencies {
  store: TakeoverStore;
}

/** The person's note is stored as a note too, so that an agent that does not call again hears it all the same. */
export const noteIdOf = (takeoverId: string): string => `note_${takeoverId}`;
