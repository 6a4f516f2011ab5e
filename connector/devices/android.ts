// Each lease gets a new virtual device in a folder of its own. The box speaks to the emulator's adb port itself, so no
// adb server runs on this machine for it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { reachTcp } from "../carry.ts";
import { type Kit, lastWords, run } from "./kit.ts";

const LOOPBACK = "127.0.0.1";
const DEFAULT_MODEL = "pixel_7";
const ABI = process.arch === "arm64" ? "arm64-v8a" : "x86_64";
/** Images with the Play Store are left out: they want a person to allow each adb key. */
const TAGS = ["google_apis", "default"];
const OLDER_RELEASES: Record<number, string> = { 28: "9", 29: "10", 30: "11", 31: "12", 32: "12.1" };

/** Otherwise the guest reaches this machine's loopback as 10.0.2.2, and its network. */
const SEALED = [
  ...["-network-user-mode-options", "restrict=on", "-wifi-user-mode-options", "restrict=on"],
  // These go through a process that all emulators share, where the options above do not hold.
  ...["-feature", "-WiFiPacketStream", "-feature", "-BluetoothEmulation", "-feature", "-Uwb"],
  ...["-no-audio", "-camera-back", "none", "-camera-front", "none"],
  // The emulator would start an adb server, which would take the device's one connection.
  ...["-adb-path", "/usr/bin/false", "-skip-adb-auth"],
];

/** Kills the program's whole group once its input ends, so it does not outlive a connector that was killed. */
const TETHER = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';

const entriesOf = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);

/** By version, each with the name of its package. */
function imagesIn(sdk: string): Map<string, string> {
  const images = new Map<string, string>();
  for (const system of entriesOf(join(sdk, "system-images"))) {
    const api = Number(/^android-(\d+)(\.\d+)?$/.exec(system)?.[1]);
    const release = api >= 33 ? api - 20 : OLDER_RELEASES[api];
    const tag = TAGS.find((tag) => existsSync(join(sdk, "system-images", system, tag, ABI)));
    if (release && tag) images.set(`${release} (API ${api})`, ["system-images", system, tag, ABI].join(";"));
  }
  return images;
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, LOOPBACK));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

async function untilListening(port: number, signal: AbortSignal): Promise<void> {
  for (; ; await sleep(200, null, { signal })) {
    const probe = connect(port, LOOPBACK);
    const isOpen = await once(probe, "connect").then(Boolean, () => false);
    probe.destroy();
    if (isOpen) return;
  }
}

/** Fails with what this machine lacks. */
export async function androidKit(): Promise<Kit> {
  const usual = join(homedir(), process.platform === "darwin" ? "Library/Android/sdk" : "Android/Sdk");
  const sdk = process.env.ANDROID_HOME || process.env.ANDROID_SDK_ROOT || usual;
  const emulator = join(sdk, "emulator/emulator");
  if (!existsSync(emulator))
    throw new Error(`There is no ${emulator}. Set ANDROID_HOME, or run \`sdkmanager emulator\`.`);
  const avdmanager = ["latest", ...entriesOf(join(sdk, "cmdline-tools"))]
    .map((version) => join(sdk, "cmdline-tools", version, "bin/avdmanager"))
    .find(existsSync);
  if (!avdmanager) throw new Error(`${sdk} lacks the SDK's command-line tools. Add them with its SDK Manager.`);
  const images = imagesIn(sdk);
  if (!images.size) throw new Error(`No image fits. Run \`sdkmanager "system-images;android-35;google_apis;${ABI}"\`.`);
  const listed = (await run(avdmanager, ["list", "device", "-c"])).split("\n").map((line) => line.trim());
  const models = listed
    .filter((line) => /^\w[\w .()-]{0,99}$/.test(line))
    .sort((a, b) => Number(b === DEFAULT_MODEL) - Number(a === DEFAULT_MODEL))
    .slice(0, 500);
  const endings = new Map<string, Promise<unknown>>();

  return {
    offers: [...images.keys()].map((osVersion) => ({ platform: "android", osVersion, models })),

    async boot(folder, { model, osVersion }, signal) {
      const env = { ...process.env, ANDROID_HOME: sdk, ANDROID_AVD_HOME: folder };
      const create = ["create", "avd", "-n", "leased", "-k", images.get(osVersion) ?? "", "-d", model];
      await run(avdmanager, [...create, "-p", join(folder, "leased.avd")], { env }, "no\n");
      const [consolePort, adbPort = 0, unusedPort] = await freePorts(3);
      signal.throwIfAborted();
      const flags = [
        "-avd",
        "leased",
        "-ports",
        `${consolePort},${adbPort}`,
        "-no-window",
        "-no-snapshot",
        "-no-boot-anim",
      ];
      const child = spawn("sh", ["-c", TETHER, "sh", emulator, ...flags, ...SEALED], {
        // It announces itself to the adb server on this port.
        env: { ...env, ANDROID_ADB_SERVER_PORT: `${unusedPort}` },
        detached: true,
      });
      let said = "";
      for (const output of [child.stdout, child.stderr]) {
        output.on("data", (bytes) => {
          said = (said + bytes).slice(-2000);
        });
      }
      signal.addEventListener("abort", () => child.stdin.destroy());
      const exited = once(child, "exit").catch(() => {});
      endings.set(folder, exited);
      // Its last output may come after its end, and a process that it left behind may hold the pipes for good.
      const drained = Promise.race([once(child, "close").catch(() => {}), exited.then(() => sleep(500))]);
      const ended = drained.then(() => `The emulator ended. ${lastWords(said)}`.trim());
      const failure = await Promise.race([untilListening(adbPort, signal), ended]);
      if (failure) throw new Error(failure);
      return { reach: () => reachTcp(LOOPBACK, adbPort), ended };
    },

    async wipe(folder) {
      await endings.get(folder);
      endings.delete(folder);
    },
  };
}
