import * as boxd from "../../boxd/protocol/screen.ts";
import { describeActions } from "../../tools/screen.ts";
import type { Boxes } from "../boxes/index.ts";
import type { Commands } from "../commands/index.ts";
import type { Media } from "../media/index.ts";
import type { BoxCall, Handlers, OpenBox } from "../platform/call.ts";
import { log } from "../platform/log.ts";
import type { Takeovers } from "../takeover/index.ts";
import { createNews, type NewsDependencies } from "./news.ts";
import { requestsOf } from "./requests.ts";
import { capture, present, record, shoot } from "./shot.ts";

interface Dependencies extends NewsDependencies {
  boxes: Boxes;
  commands: Commands;
  media: Media;
  takeovers: Takeovers;
}

export function createScreen({ boxes, commands, media, takeovers, ...others }: Dependencies) {
  async function keepEvidence(box: OpenBox, { cmd, note, files }: boxd.Evidence, origin?: string) {
    await takeovers.refuseIfHeld(box);
    const fetch = async ({ kind, name }: boxd.ScreenFile) => ({
      kind,
      content: (await box.link.open(boxd.screenFile, { name })).bytes,
    });
    return media.keep(box, { summary: cmd, note }, await Promise.all(files.map(fetch)), origin);
  }
  const news = createNews(others, keepEvidence);

  boxes.extend({
    // It ends with an error whenever the box does.
    connected: async (box) => void news.follow(box).catch(() => {}),
    async started({ link }, { orientation }) {
      if (orientation) await link.call(boxd.orient, { orientation });
    },
  });

  commands.extend({
    answered: ({ evidence }, { box, origin }) =>
      evidence &&
      keepEvidence(box, evidence, origin).then(
        (kept) => ({ media: kept }),
        // The command's own result must not be lost over it.
        (err) => {
          log.warn({ err, box: box.id }, "A command's evidence was not kept");
          return {};
        },
      ),
  });

  const withLogs = <T>({ box }: BoxCall, work: Promise<T>) => work.finally(() => news.catchUp(box));

  const handlers: Handlers<"sandbox_shot" | "sandbox_act"> = {
    async sandbox_shot(input, call) {
      const requests = requestsOf(input);
      await takeovers.refuseIfHeld(call.box);
      if (input.record) return record(media, input, call);
      const shooting = shoot(media, requests, input, call);
      return requests.some(({ target }) => target === "url" || target === "tab") ? withLogs(call, shooting) : shooting;
    },

    async sandbox_act({ actions, tab, note }, call) {
      await takeovers.waitIfHeld(call.box);
      const { reply, bytes } = await withLogs(call, call.box.link.open(boxd.act, { actions, tab }));
      const { url, pictures } = await present(media, call, { summary: describeActions(actions), note }, bytes);
      return { ok: !reply.error, ...reply, url, pictures };
    },
  };

  /** Of the page at `url`, or else of the screen. */
  async function pictureIdOf(box: OpenBox, url: string | undefined, note: string) {
    await takeovers.refuseIfHeld(box);
    return capture(media, box, url ? { target: "url", url } : { target: "screen" }, note);
  }

  return { handlers, pictureIdOf };
}

export type Screen = ReturnType<typeof createScreen>;
