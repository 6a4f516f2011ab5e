// Runs in every previewed page, and evaluates what the box's agents send.
import { jsonOf } from "../log-sdk/text.ts";

const MAX_VALUES = 100_000;
const MAX_RESULT_CHARS = 200_000;
const MAX_RETRY_MS = 30_000;
/** The box has too many pages open. This one connects again when it is used. */
const TRY_AGAIN_LATER = 1013;

const tag = document.currentScript as HTMLScriptElement;
tag.remove();

let socket: WebSocket | undefined;
let retryMs = 0;
let timer: number | undefined;

function send(message: object): void {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

/** The code comes as a module from the service, since a strict CSP forbids `eval`. */
async function run(id: string): Promise<{ json?: string; error?: string }> {
  try {
    const job = await import(new URL(`jobs/${id}`, tag.src).href);
    const json = jsonOf((await job.default.call(window)) ?? null, MAX_VALUES, (element) => element.outerHTML) ?? "null";
    if (json.length <= MAX_RESULT_CHARS) return { json };
    return { error: `Its value is over ${MAX_RESULT_CHARS} characters as JSON. Return a part of it.` };
  } catch (error) {
    return { error: String(error).slice(0, 2000) };
  }
}

function connect(): void {
  clearTimeout(timer);
  if (socket && socket.readyState <= WebSocket.OPEN) return;
  socket = new WebSocket(new URL("socket", tag.src).href.replace(/^http/, "ws"));
  socket.onopen = () => {
    retryMs = 0;
    tell();
  };
  socket.onmessage = async ({ data: id }) => send({ id, ...(await run(id)), url: location.href.slice(0, 2000) });
  socket.onclose = ({ code }) => {
    if (code === TRY_AGAIN_LATER) return;
    retryMs = Math.min(MAX_RETRY_MS, retryMs * 2 + 250);
    timer = setTimeout(connect, retryMs);
  };
}

/** The service picks the page that is in view and was used last. */
const tell = () => send({ hidden: document.hidden });

// A frame of the same site is reached through its parent.
if (!frameElement) {
  connect();
  for (const type of ["pageshow", "focus", "pointerdown", "visibilitychange"]) {
    addEventListener(
      type,
      ({ target }) => {
        if (type === "focus" && target !== window) return;
        connect();
        tell();
      },
      true,
    );
  }
  addEventListener("pagehide", () => socket?.close());
}
