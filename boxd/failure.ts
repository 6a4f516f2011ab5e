import { asSandboxError, type ErrorCode, SandboxError } from "../tools/errors.ts";

/** What the system refuses because of what was asked, wherever a handler meets it. */
const causes: Record<string, [ErrorCode, cause: string, hint?: string]> = {
  ENOSPC: ["disk_full", "The box's disk is full"],
  EDQUOT: ["disk_full", "The box's disk is full"],
  ENAMETOOLONG: ["invalid_argument", "A path is too long", "Keep each name to 255 bytes, and the path to 4,095."],
  ELOOP: ["conflict", "Links on a path lead in a circle", "Mend the link, or name another path."],
  ENOTDIR: ["conflict", "A file stands where a path needs a folder", "Remove it, or name another path."],
  EROFS: ["conflict", "A path is read-only", "Name another path."],
};

export function failureOf(error: unknown): SandboxError {
  const { code, message } = error as NodeJS.ErrnoException;
  const [failure, cause, hint] = (code && causes[code]) || [];
  if (failure) return new SandboxError(failure, `${cause}: ${message.slice(0, 300)}`, hint);
  return asSandboxError(error);
}
