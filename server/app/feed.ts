// Keeps an open page up to date. It is a WebSocket because a browser allows a host only six plain connections, which
// six tabs with a stream each would use up.
import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import { appOverview, type News } from "../../tools/app.ts";
import { SandboxError } from "../../tools/errors.ts";
import type { Call, Route } from "../platform/call.ts";
import { log } from "../platform/log.ts";
import { newsTopics } from "../platform/news.ts";
import type { Topics } from "../platform/topics.ts";
import { keepAlive, upgraderOf } from "../platform/websocket.ts";
import type { Views } from "./views.ts";

/** After each message, so that a busy account costs a page a few reads a second and no more. */
const REST_MS = { inbox: 30, boxes: 150 };
const MAX_UNSENT_BYTES = 16 * 2 ** 20;
const MAX_SOCKETS_PER_MEMBER = 100;

/** Runs `work` at once when asked, and once more afterwards for all who asked meanwhile. */
function coalesced(restMs: number, work: () => Promise<void>, onFailure: (error: unknown) => void): () => void {
  let [isWanted, isRunning] = [false, false];
  async function run() {
    for (isRunning = true; isWanted; await sleep(restMs)) {
      isWanted = false;
      await work();
    }
    isRunning = false;
  }
  return () => {
    isWanted = true;
    if (!isRunning) run().catch(onFailure);
  };
}

function feed(socket: WebSocket, call: Call, topics: Topics, views: Views): void {
  const known = new Map<string, { json: string; unsubscribe(): void }>();
  const touched = new Set<string>();
  let [isListStale, isFirst, sentCards] = [true, true, ""];

  const isOpen = () => socket.readyState === socket.OPEN;
  const send = (news: News) =>
    socket.bufferedAmount > MAX_UNSENT_BYTES ? socket.terminate() : socket.send(JSON.stringify(news));
  function fail(err: unknown) {
    log.error({ err }, "A live update failed");
    socket.terminate();
  }

  async function sendInbox() {
    const cards = await views.inbox(call);
    if (JSON.stringify(cards) !== sentCards) send({ cards });
    sentCards = JSON.stringify(cards);
  }

  const follow = (id: string) =>
    topics.subscribe(newsTopics.box(id), () => {
      touched.add(id);
      refreshBoxes();
    });

  async function sendBoxes() {
    const [ids, isAll] = [[...touched], isListStale];
    touched.clear();
    isListStale = false;
    const found = await views.boxes(call, isAll ? undefined : ids);
    if (!isOpen()) return;
    const present = new Set(found.map(({ id }) => id));
    const gone = (isAll ? [...known.keys()] : ids).filter((id) => !present.has(id));
    for (const id of gone) {
      known.get(id)?.unsubscribe();
      known.delete(id);
    }
    const boxes = found.filter((box) => {
      const [json, before] = [JSON.stringify(box), known.get(box.id)];
      known.set(box.id, { json, unsubscribe: before?.unsubscribe ?? follow(box.id) });
      // It may have changed between the read and the subscription.
      if (!before) touched.add(box.id);
      return json !== before?.json;
    });
    if (isFirst) send({ isWhole: true, boxes });
    else if (boxes.length || gone.length || ids.length) send({ boxes, gone, touched: ids });
    isFirst = false;
    if (touched.size) refreshBoxes();
  }

  const refreshInbox = coalesced(REST_MS.inbox, sendInbox, fail);
  const refreshBoxes = coalesced(REST_MS.boxes, sendBoxes, fail);
  function refreshList() {
    isListStale = true;
    refreshBoxes();
  }

  keepAlive(socket, () => {
    // Something that the page can hear, which a ping is not.
    send({});
    // An agent turns idle or away by the clock alone.
    refreshInbox();
    refreshList();
  });
  const { accountId } = call.caller;
  const subscriptions = [
    topics.subscribe(newsTopics.inbox(accountId), refreshInbox),
    topics.subscribe(newsTopics.boxList(accountId), refreshList),
  ];
  socket.on("error", () => socket.terminate());
  socket.once("close", () => {
    for (const end of [...subscriptions, ...[...known.values()].map(({ unsubscribe }) => unsubscribe)]) end();
  });
  refreshInbox();
  refreshList();
}

export function feedRoute(topics: Topics, views: Views): Route {
  const counts = new Map<string, number>();
  const count = (memberId: string, by: number) => counts.set(memberId, (counts.get(memberId) ?? 0) + by);
  return {
    method: "get",
    path: "/v1/app/live",
    tool: appOverview,
    async handle(request, _response, call) {
      const { memberId } = call.caller;
      const upgrade = await upgraderOf(request, 1024);
      if ((counts.get(memberId) ?? 0) >= MAX_SOCKETS_PER_MEMBER) {
        throw new SandboxError("over_limit", `You have ${MAX_SOCKETS_PER_MEMBER} pages open.`, "Close some.");
      }
      upgrade((socket) => {
        count(memberId, 1);
        socket.once("close", () => count(memberId, -1));
        feed(socket, call, topics, views);
      });
      return {};
    },
  };
}
