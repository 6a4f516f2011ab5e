import { encodeFrames, type Frame } from "../../sync/frames.ts";
import type { Look, LookRow } from "../../sync/messages.ts";
import type { Target } from "../protocol/files.ts";
import type { Exchange } from "../serve.ts";
import { repoOnBox } from "./git.ts";
import { mirrorAt } from "./mirrors.ts";

/** With the longest paths, a frame stays within what an adapter takes. */
const ROWS_A_FRAME = 128;

async function* framesOf(look: Look, rows: LookRow[]): AsyncGenerator<Frame<Look | LookRow[]>> {
  yield { head: look };
  for (let at = 0; at < rows.length; at += ROWS_A_FRAME) yield { head: rows.slice(at, at + ROWS_A_FRAME) };
}

/** Tells an adapter what the box holds, as far as it does not know already. */
export async function look(request: Target & { generation: string; gzip: boolean }, { follow }: Exchange) {
  const { root, manifest, drift, inTurn } = await mirrorAt(request);
  return inTurn(async () => {
    const { generation, entries } = manifest;
    const drifted = await drift();
    const repos = [...manifest.repos].flatMap((path) => repoOnBox(root, path) ?? []);
    const unknown = generation === request.generation ? [] : [...entries];
    const rows = unknown.map(([path, { mode, size, hash }]): LookRow => [path, mode, size, hash]);
    follow(encodeFrames(framesOf({ generation, repos }, [...drifted, ...rows]), request.gzip));
    return {};
  });
}
