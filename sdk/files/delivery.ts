import { newRoom, piecesOf } from "../../sync/content.ts";
import { type Frame, lengthOf, PIECE_BYTES } from "../../sync/frames.ts";
import type { Change, Entry } from "../../sync/messages.ts";
import { type BytePath, joinPath } from "../../sync/paths.ts";
import { FILE, isDenied, isGone } from "../../sync/stamps.ts";
import type { Pack, RepoUpdate } from "./git-pack.ts";
import type { Plan } from "./plan.ts";

function* framesOfRepo({ path, stateId, state }: RepoUpdate, pack: Pack, room: Buffer): Generator<Frame<Change>> {
  for (const { name, file } of pack) {
    const pieces = piecesOf(file, joinPath(path, `.git/objects/pack/${name}`), FILE | 0o444, { room });
    for (const { head, data } of pieces) yield { head: { pack: head }, data };
  }
  yield { head: { repo: path, stateId, state } };
}

/** Turns a plan into frames, and notes what really went: a file can change or vanish after it was planned. */
export class Delivery {
  readonly sent = new Map<BytePath, Entry>();
  readonly unreadable: BytePath[] = [];

  constructor(
    private readonly plan: Plan,
    private readonly updates: RepoUpdate[],
    private readonly packOf: (update: RepoUpdate) => Promise<Pack | undefined>,
  ) {}

  get isLarge(): boolean {
    return this.updates.length > 0 || this.plan.send.reduce((sum, { size }) => sum + size, 0) > PIECE_BYTES;
  }

  async *frames(): AsyncGenerator<Frame<Change>> {
    const room = newRoom();
    // Each goes as soon as it is packed, so that git in the box works while files still come.
    const ready: Generator<Frame<Change>>[] = [];
    const packing = this.updates.map(async (update) => {
      const pack = await this.packOf(update);
      if (pack) ready.push(framesOfRepo(update, pack, room));
    });
    for (const path of this.plan.remove) yield { head: { remove: path } };
    for (const item of this.plan.send) {
      if (ready.length) for (const frames of ready.splice(0)) yield* frames;
      const { file, path, mode } = item;
      try {
        for (const frame of piecesOf(file, path, mode, { hashed: true, room, seen: item })) {
          const { at, hash } = frame.head;
          if (hash !== undefined) this.sent.set(path, { mode, hash, size: at + lengthOf(frame.data ?? []) });
          yield frame;
        }
      } catch (error) {
        if (isDenied(error)) this.unreadable.push(path);
        else if (!isGone(error)) throw error;
      }
    }
    for (const packed of packing) {
      await packed;
      for (const frames of ready.splice(0)) yield* frames;
    }
  }
}
