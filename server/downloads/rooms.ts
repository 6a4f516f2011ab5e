import { SandboxError } from "../../tools/errors.ts";

/** What an account keeps of each kind, so that one kind cannot crowd out another. */
const MAX_GIB = 20;
const MAX_FILES = 100_000;

const hints = {
  downloads: "Each goes after an hour. Use sandbox_pull, which keeps no copy.",
  "reports' files": "Each goes after 30 days. Send the report with words alone.",
  "schedules' patches": "Delete a schedule that is no longer needed.",
};

export type Room = keyof typeof hints;

export function checkRoom(room: Room, { bytes, files }: { bytes: unknown; files: unknown }): void {
  if (Number(bytes) <= MAX_GIB * 2 ** 30 && Number(files) <= MAX_FILES) return;
  const message = `An account keeps at most ${MAX_GIB} GiB of ${room}, in ${MAX_FILES} files.`;
  throw new SandboxError("over_limit", message, hints[room]);
}
