// A foreground command during which the screen changes leaves a screenshot and a recording.
import { statSync } from "node:fs";
import { basename } from "node:path";
import { commands } from "../commands/registry.ts";
import { until } from "../commands/waiting.ts";
import type * as protocol from "../protocol/commands.ts";
import type { Evidence, ScreenFile } from "../protocol/screen.ts";
import type { MessageHandlers } from "../serve.ts";
import { displayEvents, displayIfUp } from "./display.ts";
import { type Frame, pngOf, widthOfChange } from "./frame.ts";
import type { Mirror } from "./mirror.ts";
import { announceEvidence } from "./news.ts";
import { STATE } from "./places.ts";
import { Recorder } from "./recorder.ts";
import { keepPicture } from "./shelf.ts";

/** A blinking caret is no change, and nor is the pointer that appears on a new display. */
const [CARET_WIDTH, POINTER_WIDTH] = [2, 32];
/** A display that hangs must not hold up commands. */
const PATIENCE_MS = 500;
const MAX_RECORDERS = 4;
let recorders = 0;

const lastInput = () => statSync(`${STATE}/input`, { throwIfNoEntry: false })?.mtimeMs;

class Witness {
  #mirror?: Mirror;
  #unfollow?: () => void;
  #recorder?: Recorder;
  #hasChanged = false;
  #inputBefore?: number;
  readonly #onUp = (mirror: Mirror) => this.#watch(mirror, POINTER_WIDTH);

  constructor(mirror?: Mirror) {
    displayEvents.on("up", this.#onUp);
    if (!mirror) return;
    this.#inputBefore = lastInput();
    this.#watch(mirror, CARET_WIDTH);
  }

  #watch(mirror: Mirror, ignoredWidth: number): void {
    this.#mirror = mirror;
    this.#unfollow?.();
    let before = mirror.frame;
    this.#unfollow = mirror.follow((frame: Frame) => {
      if (this.#hasChanged) return;
      this.#hasChanged = widthOfChange(before, frame) > ignoredWidth;
      if (this.#hasChanged && recorders < MAX_RECORDERS) this.#record(mirror, before);
      before = frame;
    });
  }

  /** It fails in a box that is out of disk or processes. Thrown into the mirror, that would end the display. */
  #record(mirror: Mirror, first: Frame): void {
    try {
      this.#recorder = new Recorder(mirror, first);
      recorders++;
    } catch (error) {
      console.error(error);
    }
  }

  async finish(): Promise<ScreenFile[]> {
    displayEvents.off("up", this.#onUp);
    const mirror = this.#mirror;
    if (!mirror) return [];
    if (lastInput() !== this.#inputBefore) await mirror.settle();
    await mirror.refresh(PATIENCE_MS);
    this.#unfollow?.();
    if (!this.#hasChanged) return [];
    // The command's result stands without them, as when it has filled the disk.
    const [picture, video] = await Promise.allSettled([
      pngOf(mirror.frame).then(keepPicture),
      this.#recorder?.stop().finally(() => recorders--),
    ]);
    const files: ScreenFile[] = [];
    if (picture.status === "fulfilled") files.push({ kind: "screenshot", name: basename(picture.value) });
    if (video.status === "fulfilled" && video.value)
      files.push({ kind: "recording", name: basename(video.value.path) });
    return files;
  }
}

type Exec = MessageHandlers<typeof protocol>["exec"];

export const withEvidence =
  (exec: Exec): Exec =>
  async (request, exchange) => {
    if (request.background || commands.has(request.execId)) return exec(request, exchange);
    const mirror = displayIfUp();
    if (mirror) await mirror.refresh(PATIENCE_MS);
    const witness = new Witness(mirror);
    const finish = async (): Promise<Evidence | undefined> => {
      const files = await witness.finish();
      const { cmd, note } = commands.get(request.execId)?.entry ?? { cmd: "" };
      return files.length ? { cmd, note, files } : undefined;
    };
    let isAnswered = false;
    try {
      const reply = await exec(request, exchange);
      isAnswered = !!reply.ending && !exchange.signal.aborted;
      return isAnswered ? { ...reply, evidence: await finish() } : reply;
    } finally {
      if (!isAnswered) void afterEndOf(request, finish);
    }
  };

/** For a command that outlasts its caller's wait. */
async function afterEndOf({ execId, timeoutSec }: protocol.CommandSpec, finish: () => Promise<Evidence | undefined>) {
  const command = commands.get(execId);
  if (command) await until(() => !!command.entry.ending, { ms: timeoutSec * 1000, on: [command, "change"] });
  const evidence = await finish();
  if (evidence) announceEvidence(evidence);
}
