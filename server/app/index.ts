// The service's side of the person's app: its pages, what they show, and word of each change.
import type { BoxCard } from "../../tools/app.ts";
import type { Accounts } from "../accounts/index.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Downloads } from "../downloads/index.ts";
import type { Media } from "../media/index.ts";
import type { Handlers } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { Extensions } from "../platform/extensions.ts";
import { boxChanged, boxListChanged } from "../platform/news.ts";
import type { SignIn } from "../signin/index.ts";
import type { AppExtension } from "./extension.ts";
import { feedRoute } from "./feed.ts";
import { createLanguages } from "./language.ts";
import { createPages } from "./pages.ts";
import { createSamples } from "./samples.ts";
import { thumbnailRoute } from "./thumbnails.ts";
import { createUnderway } from "./underway.ts";
import { createViews } from "./views.ts";

export { appMigrations } from "./language.ts";
export { thumbnailUrlOf } from "./thumbnails.ts";

interface Dependencies {
  accounts: Accounts;
  boxes: Boxes;
  downloads: Downloads;
  media: Media;
  signIn: SignIn;
}

export function createApp(context: Context, { accounts, boxes, downloads, media, signIn }: Dependencies) {
  const { settings, topics } = context;
  const extensions = new Extensions<AppExtension>();
  const languages = createLanguages(context.db);
  const views = createViews({ accounts, boxes, media, extensions });
  const samplesOf = createSamples(context, boxes);
  const underway = createUnderway(context);

  extensions.add({
    async describe(shown) {
      const steps = await underway.of(shown.map(({ id }) => id));
      return ({ id }) => ({ underway: steps.get(id) });
    },
  });
  boxes.extend({
    created: async ({ accountId }) => boxListChanged(topics, accountId),
    moved: async ({ id }) => boxChanged(topics, id),
    stepped: async (id) => boxChanged(topics, id),
    describe:
      async (_, { origin }) =>
      ({ id }) => ({ appUrl: `${origin}/boxes/${id}` }),
  });

  const handlers: Handlers<"app_overview" | "app_box" | "language_set"> = {
    app_overview: async (_, call) => ({ cards: await views.inbox(call), boxes: await views.boxes(call) }),

    async app_box({ id, limit }, call) {
      const [[box], timeline, { running, services }] = await Promise.all([
        views.cardsOf([call.box], call),
        views.timeline(call.box, limit + 1, call),
        boxes.handlers.sandbox_status({ id, fields: ["running", "services"] }, call),
      ]);
      const hasMore = timeline.length > limit;
      return {
        box: { ...(box as BoxCard), services },
        timeline: timeline.slice(0, limit),
        hasMore,
        running,
        samples: samplesOf(id),
      };
    },

    async language_set({ language }, { caller }) {
      await languages.set(caller.accountId, language);
      return { ok: true };
    },
  };

  return {
    handlers,
    accountRoutes: [feedRoute(topics, views), thumbnailRoute(downloads)],
    ...createPages({ settings, accounts, languages, signIn }),
    extend: extensions.add,
    beginStep: underway.begin,
    languageOf: languages.of,
  };
}

export type App = ReturnType<typeof createApp>;
