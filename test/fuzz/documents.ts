// Each reader of a JSON file, with a sound file, and with what must hold of whatever it accepts.
import assert from "node:assert";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startWithDefaults } from "../../adapter/project-file.ts";
import { iosKit } from "../../connector/devices/ios.ts";
import { readHarnesses, variablesOf } from "../../server/agents/harnesses.ts";
import { layerFileIn, readManifest } from "../../server/backup/manifest.ts";
import type { MapJobs } from "../../server/logs/threads/map-thread.ts";
import { thread } from "../../server/platform/thread.ts";
import { sandboxStart } from "../../tools/boxes.ts";
import { dir, offersOf, type Parse, refusal } from "./rig.ts";

const mapJob = thread<MapJobs>(new URL("../../dist/server/map-thread.js", import.meta.url), { execArgv: [] });
const map = { version: 3, sourceRoot: "src", sources: ["a.ts"], names: ["a"], mappings: "AAAAA;AACA" };
const hollow = { offset: { line: 1e9, column: 0 }, map };

async function traced(text: string): Promise<void> {
  const [bytes, positions] = [Buffer.from(text), [1, 2, 1e8].map((line) => ({ line, column: 5 }))];
  await mapJob("check", bytes).catch((error) => Promise.reject(/memory/.test(error) ? error : refusal(error)));
  const places = await mapJob("trace", { id: text, path: "/a.js.map", bytes, positions });
  for (const place of places ?? []) assert.match(place ?? ":1:1", /:\d+:\d+$/);
}

function saved(name: string, text: string): string {
  writeFileSync(join(dir, name), text);
  return join(dir, name);
}

const disk = { layers: ["one"], details: "{}" };
const phone = { name: "iPhone 16", identifier: "a", productFamily: "iPhone" };

/** `more` are files that are made to be costly. */
export const documents: Record<string, [sound: object, parse: Parse, more?: object[]]> = {
  "backup's manifest": [
    {
      ...{ format: 1, createdAt: "2027-01-01T00:00:00.000Z", owners: "root", files: { "a/b": "0" } },
      ...{ layers: { one: "0" }, boxes: { "sbx-a": disk }, snapshots: { "snap-a": disk } },
    },
    async (text) => {
      saved("backup.json", text);
      const { createdAt, files, layers, boxes, snapshots } = await readManifest(dir);
      assert(Date.parse(createdAt));
      const used = [...Object.values(boxes), ...Object.values(snapshots)].flatMap((one) => one.layers);
      for (const name of [...Object.keys({ ...files, ...boxes, ...snapshots }), ...used])
        assert(join(dir, name).startsWith(`${dir}/`));
      for (const name of Object.keys(layers)) assert(layerFileIn(dir, name).startsWith(`${dir}/layers/`));
    },
  ],
  "parallelsandbox.json": [
    { name: "a", size: 1, egress: { allow: ["a.test"] }, services: [{ name: "web", port: 80, env: { A: "b" } }] },
    (text) => {
      saved("parallelsandbox.json", text);
      return startWithDefaults({}, async (args) => sandboxStart.input.parse(args));
    },
  ],
  "operator's harnesses": [
    { ours: { cmd: "a", key: "KEY", baseUrl: "https://a.test", env: { A: "{model}" } } },
    async (text) => {
      const reading = Promise.resolve(saved("harnesses.json", text)).then(readHarnesses);
      const all = await reading.catch((error) => Promise.reject(refusal(error)));
      for (const harness of all.values()) variablesOf(harness, "ask");
    },
  ],
  "source map": [
    map,
    traced,
    [
      { sections: [hollow] },
      { ...map, sections: { length: 1, 0: hollow } },
      { ...map, sourceRoot: "a/../".repeat(100_000), sources: Array(100_000).fill("a") },
    ],
  ],
  "source map in sections": [{ version: 3, sections: [{ offset: { line: 0, column: 1 }, map }] }, traced],
  "simctl's runtimes": [
    { runtimes: [{ identifier: "a.iOS-18", version: "18.2", isAvailable: true, supportedDeviceTypes: [phone] }] },
    (text) => offersOf(iosKit, text),
  ],
};
