// The operator's commands. Outside drivers/, this is the only file that names a concrete driver.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Command, Option } from "commander";
import { messageOf, SandboxError } from "../tools/errors.ts";
import { loadBackup, loadRestore } from "./backup/index.ts";
import { down } from "./down.ts";
import { chooseDriver, type DriverName } from "./drivers/choice.ts";
import type { Architecture } from "./drivers/container/index.ts";
import type { Driver } from "./drivers/driver.ts";
import { formatOf, requireReadable } from "./platform/format.ts";
import { openBlobs, openDatabase } from "./platform/storage.ts";
import {
  addServeFlags,
  databaseUrlFlag,
  dataFlag,
  driverFlag,
  imageFlags,
  namespaceFlag,
  type Settings,
} from "./settings.ts";

interface DriverKind {
  create(settings: Settings): Driver;
  /** Prints what it finds, and resolves to whether boxes can run. */
  doctor(settings: Settings): Promise<boolean>;
  setUp(settings: Settings): Promise<void>;
}

const boxdDir = fileURLToPath(new URL("../boxd", import.meta.url));
const ALL_THERE = "This machine has all that boxes need.";

/** Each is loaded only when chosen: the local one is for Linux alone. */
const drivers: Record<DriverName, () => Promise<DriverKind>> = {
  async local() {
    const { checkHost, createLocalDriver, hostCaveats, setUpHost } = await import("./drivers/local/index.ts");
    return {
      create: ({ data, runtime, baseRootfs }) => createLocalDriver({ dataDir: data, runtime, baseRootfs, boxdDir }),
      async doctor() {
        const lacks = await checkHost();
        for (const { what, why, fix } of [...lacks, ...hostCaveats()])
          console.log(`Missing: ${what}\n  Why: ${why}\n  Fix: ${fix}`);
        return lacks.length === 0;
      },
      setUp: () => setUpHost(console.log),
    };
  },
  async docker() {
    const { createDockerDriver, findEngine, setUpEngine } = await import("./drivers/docker/index.ts");
    return {
      create: ({ runtime, ...settings }) =>
        createDockerDriver({ ...settings, boxdDir, runtime: runtime === "runc" ? undefined : runtime }),
      async doctor({ data }) {
        console.log(`Boxes run on ${await findEngine(data)}.`);
        return true;
      },
      setUp: (settings) => setUpEngine({ ...settings, boxdDir }, console.log),
    };
  },
  async kubernetes() {
    const { createKubernetesDriver, findCluster } = await import("./drivers/kubernetes/index.ts");
    return {
      create: (settings) => createKubernetesDriver(settings, () => openBlobs(settings)),
      async doctor({ kubeNamespace }) {
        console.log(`Boxes run in ${await findCluster(kubeNamespace)}.`);
        return true;
      },
      setUp: async ({ kubeNamespace }) => void (await findCluster(kubeNamespace)),
    };
  },
};

async function kindOf(settings: Settings) {
  const name = await chooseDriver(settings);
  if (settings.baseRootfs && name !== "local")
    throw new Error("--base-rootfs is for the local driver. Use --box-image.");
  return { name, ...(await drivers[name]()) };
}

const program = new Command("parallelsandbox").hook("preAction", (_program, chosen) => {
  const { data } = chosen.opts<Partial<Settings>>();
  if (data) requireReadable(formatOf(data), data);
});

function command(name: string, ...flags: Option[]): Command {
  return flags.reduce((built, flag) => built.addOption(flag), program.command(name));
}

addServeFlags(command("serve"))
  .option("--no-setup", "never install what the machine lacks; callers are told to run `setup`")
  .action(async (settings: Settings & { setup: boolean }) => {
    const { name, create, setUp } = await kindOf(settings);
    // It may ask for sudo, which needs the terminal.
    if (settings.setup && name === "local") await setUp(settings);
    // The other commands need few of the features, and start in half the time without them.
    const { serve } = await import("./serve.ts");
    await serve({ ...settings, driver: name }, create(settings));
  });

command("down", dataFlag(), driverFlag(), databaseUrlFlag(), namespaceFlag()).action(async (settings: Settings) => {
  const { create } = await kindOf(settings);
  console.log(
    await down(
      settings.data,
      () => create(settings),
      () => openDatabase(settings),
    ),
  );
});

/** So that a run which is told to end clears up after itself. */
function interruption(): AbortSignal {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => stop.abort());
  return stop.signal;
}

const localDisks = async () => (await import("./drivers/local/index.ts")).localDisks;

command("backup", dataFlag(), driverFlag(), databaseUrlFlag())
  .argument("<dir>", "a new folder for the backup")
  .action(async (dir: string, settings: Settings) => {
    const { name, create } = await kindOf(settings);
    const createDriver = () => create(settings);
    const local = name === "local" ? { archive: (await localDisks())(settings.data), createDriver } : undefined;
    console.log(await (await loadBackup())(settings, resolve(dir), interruption(), local));
  });

command("restore", dataFlag())
  .argument("<dir>", "a backup; --data names a new folder for it")
  .action(async (dir: string, { data }: Settings) => {
    const disks = process.platform === "linux" ? await localDisks() : undefined;
    console.log(await (await loadRestore())(resolve(dir), data, interruption(), disks));
  });

command("doctor", dataFlag(), driverFlag(), namespaceFlag()).action(async (settings: Settings) => {
  if (await (await kindOf(settings)).doctor(settings)) console.log(ALL_THERE);
  else process.exitCode = 1;
});

command("setup", dataFlag(), driverFlag(), ...imageFlags()).action(async (settings: Settings) => {
  await (await kindOf(settings)).setUp(settings);
  console.log(ALL_THERE);
});

const archFlag = new Option("--arch <name>", "of the machines that run boxes").choices(["x64", "arm64"]);
command("image", archFlag.default(process.arch), ...imageFlags().slice(1))
  .argument("<dir>", "where to write the box image's build context")
  .action(async (dir: string, { arch, baseImage }: { arch: Architecture; baseImage: string }) => {
    await (await import("./drivers/container/index.ts")).writeImageContext(dir, boxdDir, baseImage, arch);
    const platform = `linux/${arch === "x64" ? "amd64" : arch}`;
    console.log(`Build it with: docker build --platform ${platform} --tag NAME ${JSON.stringify(dir)}`);
  });

await program.parseAsync().catch((error) => {
  const hint = error instanceof SandboxError ? `\n${error.hint}` : "";
  console.error(`parallelsandbox: ${messageOf(error)}${hint}`);
  process.exit(1);
});
