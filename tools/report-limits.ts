import { SandboxError } from "./errors.ts";

/** Shared by the page, which stops the person in time, and the service, which refuses more. */
export const reportLimits = {
  textChars: 10_000,
  marks: 50,
  pictures: 30,
  recordings: 5,
  recordingSec: 300,
  bytes: 200 * 2 ** 20,
} as const;

export function checkReportSize(bytes: number): void {
  if (bytes <= reportLimits.bytes) return;
  const cause = `The report has ${Math.ceil(bytes / 2 ** 20)} MiB, and may have ${reportLimits.bytes / 2 ** 20}.`;
  throw new SandboxError("too_large", cause, "Remove a recording or some pictures, and send it again.");
}
