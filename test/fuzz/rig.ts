// What the parsers' process runs in: a scratch folder, which also holds stand-ins for a device host's programs.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { hostState } from "../../boxd/protocol/device-host.ts";
import type { Kit } from "../../connector/devices/kit.ts";
import { messageOf, SandboxError } from "../../tools/errors.ts";

/** It may refuse its text with a `SandboxError`. Any other error is a fault. */
export type Parse = (text: string) => unknown;

export const dir = mkdtempSync(join(tmpdir(), "psbx-parsers-"));
process.once("exit", () => rmSync(dir, { recursive: true }));

export const refusal = (error: unknown) => new SandboxError("invalid_argument", messageOf(error));

const images = ["x86_64", "arm64-v8a"].map((abi) => `system-images/android-34/default/${abi}/image`);
for (const name of ["xcrun", "emulator/emulator", "cmdline-tools/latest/bin/avdmanager", ...images]) {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  writeFileSync(join(dir, name), '#!/bin/sh\nexec cat "$ANDROID_HOME/printed"', { mode: 0o755 });
}
Object.assign(process.env, { ANDROID_HOME: dir, PATH: `${dir}:${process.env.PATH}` });

/** A kit may give up on what its programs print. An offer that the service refuses would cost the host all others. */
export async function offersOf(makeKit: () => Promise<Kit>, printed: string): Promise<void> {
  writeFileSync(join(dir, "printed"), printed);
  const { offers } = await makeKit().catch((error) => Promise.reject(refusal(error)));
  hostState.shape.offers.parse(offers);
}
