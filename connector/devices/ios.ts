// Each lease gets a new simulator, which is deleted afterwards.
import { createHash } from "node:crypto";
import { z } from "zod";
import { type Kit, run } from "./kit.ts";
import { serveSimulator } from "./simulator.ts";

const simctl = (...args: string[]) => run("xcrun", ["simctl", ...args]);

const deviceType = z.object({ name: z.string().max(100), identifier: z.string(), productFamily: z.string() });
const runtimeList = z.object({
  runtimes: z.array(
    z.object({
      identifier: z.string(),
      version: z.string().max(100),
      isAvailable: z.boolean(),
      supportedDeviceTypes: z.array(deviceType).default([]),
    }),
  ),
});
const deviceList = z.object({
  devices: z.record(z.string(), z.array(z.object({ name: z.string(), udid: z.string() }))),
});

/** By which a later run finds it again. */
const nameFor = (folder: string) => `ParallelSandbox ${createHash("sha256").update(folder).digest("hex").slice(0, 16)}`;

/** Fails with what this machine lacks. */
export async function iosKit(): Promise<Kit> {
  const runtimes = runtimeList
    .parse(JSON.parse(await simctl("list", "-j", "runtimes")))
    .runtimes.filter(({ identifier, isAvailable }) => isAvailable && identifier.includes(".iOS-"));
  if (!runtimes.length) throw new Error("Xcode has no iOS runtime. Run `xcodebuild -downloadPlatform iOS`.");
  const isPhone = ({ productFamily }: z.output<typeof deviceType>) => Number(productFamily === "iPhone");

  return {
    offers: runtimes.map(({ version, supportedDeviceTypes }) => ({
      platform: "ios",
      osVersion: version,
      models: supportedDeviceTypes.toSorted((a, b) => isPhone(b) - isPhone(a)).map(({ name }) => name),
    })),

    async boot(folder, { model, osVersion }, signal) {
      const runtime = runtimes.find(({ version }) => version === osVersion);
      const type = runtime?.supportedDeviceTypes.find(({ name }) => name === model);
      if (!runtime || !type) throw new Error(`There is no ${model} with iOS ${osVersion}.`);
      const udid = (await simctl("create", nameFor(folder), type.identifier, runtime.identifier)).trim();
      await run("xcrun", ["simctl", "bootstatus", udid, "-b"], { signal });
      const join = serveSimulator(udid, folder, signal);
      return { reach: async () => join };
    },

    async wipe(folder) {
      const { devices } = deviceList.parse(JSON.parse(await simctl("list", "-j", "devices")));
      for (const { name, udid } of Object.values(devices).flat()) {
        if (name !== nameFor(folder)) continue;
        // It fails for one that is not running.
        await simctl("shutdown", udid).catch(() => {});
        await simctl("delete", udid);
      }
    },
  };
}
