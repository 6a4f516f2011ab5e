// Runs the turns that boxd hands over, one at a time.
import { EventEmitter, once } from "node:events";
import { client, type ElicitationSchema } from "@agentclientprotocol/sdk/unstable";
import { type Answer, type Question, textLimits } from "../../../tools/agents.ts";
import { messageOf } from "../../../tools/errors.ts";
import type { FromDriver, ToDriver } from "../messages.ts";
import { type Harness, openHarness } from "./harness.ts";
import { Meter } from "./meter.ts";
import { formQuestion, permissionQuestion } from "./questions.ts";
import { clip, Transcript } from "./transcript.ts";

const CARRY_ON = "The connection to the model was cut. Carry on from where you were with the last request, which was:";
const unfinished: Record<string, string> = {
  max_tokens: "The model reached its limit of tokens.",
  max_turn_requests: "The harness reached its limit of requests in a turn.",
  refusal: "The model refused to go on, and will not remember this message.",
};

/** A harness's own explanation is often in `data`. */
function errorOf(error: unknown): string {
  const { data } = error as { data?: unknown };
  return clip(`${messageOf(error)} ${data ? JSON.stringify(data) : ""}`.trim(), textLimits.detail);
}

export class Conversation {
  /** Emits `steer`, and each answer under its question's position. */
  readonly #heard = new EventEmitter().setMaxListeners(0);
  #harness: Harness | undefined;
  /** Set while the harness works on a prompt. What it says at other times is a replay of its history. */
  #transcript: Transcript | undefined;
  #stop = new AbortController();
  #mayAllow = false;
  #service = { wasCut: false, isAway: false };
  #meter: Meter | undefined;

  readonly #app = client({ name: "parallelsandbox" })
    .onNotification("session/update", ({ params: { update } }) => {
      if (update.sessionUpdate !== "usage_update") this.#transcript?.hear(update);
      else if (update.cost?.currency === "USD") this.#meter?.hear(update.cost.amount);
    })
    .onRequest("session/request_permission", async ({ params: { toolCall, options }, signal }) => {
      const question = permissionQuestion(this.#transcript?.toolCall(toolCall) ?? toolCall, options);
      const isRunning = this.#transcript && !this.#stop.signal.aborted;
      const isAllowed = this.#mayAllow && isRunning && question.kind === "permission";
      const allowed = isAllowed && options.find(({ kind }) => kind === "allow_once");
      const answer = allowed ? { option: allowed.optionId } : await this.#ask(question, signal);
      if (!answer || !("option" in answer)) return { outcome: { outcome: "cancelled" } };
      return { outcome: { outcome: "selected", optionId: answer.option } };
    })
    .onRequest("elicitation/create", async ({ params, signal }) => {
      if (params.mode !== "form") return { action: "decline" };
      const answer = await this.#ask(formQuestion(params.message, params.requestedSchema as ElicitationSchema), signal);
      if (!answer) return { action: "cancel" };
      return "values" in answer ? { action: "accept", content: answer.values } : { action: "decline" };
    });

  constructor(private readonly emit: (message: FromDriver) => void) {}

  hear(message: ToDriver): void {
    if (message.type === "turn") void this.#run(message);
    else if (message.type === "cut") this.#service = { wasCut: true, isAway: true };
    else if (message.type === "cancel") {
      void this.#harness?.cancel();
      this.#stop.abort();
    } else {
      this.#service.isAway = false;
      this.#heard.emit("steer");
      for (const { position, answer } of message.answers) this.#heard.emit(`${position}`, answer);
    }
  }

  async #ask(question: Question, withdrawn: AbortSignal): Promise<Answer | undefined> {
    const [transcript, signal] = [this.#transcript, AbortSignal.any([withdrawn, this.#stop.signal])];
    if (!transcript || signal.aborted) return undefined;
    const position = transcript.nextPosition();
    transcript.send({ type: "asked", position, question });
    const [answer] = await once(this.#heard, `${position}`, { signal }).catch(() => []);
    if (transcript === this.#transcript) transcript.send({ type: "settled", position });
    return answer;
  }

  /** The service carries the harness's connections, and not every harness asks again after one is cut. */
  async #prompt(harness: Harness, prompt: string, transcript: Transcript) {
    const { signal } = this.#stop;
    for (let text = prompt; ; text = `${CARRY_ON}\n\n${prompt}`) {
      signal.throwIfAborted();
      try {
        return await harness.prompt(text);
      } catch (error) {
        if (!this.#service.wasCut || signal.aborted) throw error;
        transcript.notice("The service was away, which cut the model off. The agent was asked to carry on.");
        if (this.#service.isAway) await once(this.#heard, "steer", { signal });
        this.#service.wasCut = false;
      }
    }
  }

  async #run({ prompt, launch, folder }: Extract<ToDriver, { type: "turn" }>): Promise<void> {
    const transcript = new Transcript(this.emit);
    const onExit = (error: string) => {
      this.#transcript?.send();
      this.emit({ type: "broken", error });
    };
    this.#stop = new AbortController();
    this.#service = { wasCut: false, isAway: false };
    this.#meter ??= new Meter(launch.remembersCost ? `${folder}/cost` : undefined);
    this.#mayAllow = launch.permissions === "allow";
    try {
      const notice = (text: string) => transcript.notice(text);
      this.#harness ??= await openHarness(launch, { app: this.#app, folder, notice, onExit });
      this.#transcript = transcript;
      const { stopReason, usage } = await this.#prompt(this.#harness, prompt, transcript);
      // Updates that came before the answer may still be on their way through the library.
      await new Promise(setImmediate);
      const outcome = stopReason === "end_turn" ? "done" : stopReason === "cancelled" ? stopReason : "failed";
      const error =
        outcome === "failed" ? (unfinished[stopReason] ?? clip(`It stopped with ${stopReason}.`)) : undefined;
      transcript.send({ type: "ended", outcome, error, spent: this.#meter.endTurn(usage) });
    } catch (error) {
      const spent = this.#meter.endTurn();
      transcript.send(this.#harness && { type: "ended", outcome: "failed", error: errorOf(error), spent });
      if (!this.#harness) onExit(errorOf(error));
    }
    this.#transcript = undefined;
    this.#stop.abort();
  }
}
