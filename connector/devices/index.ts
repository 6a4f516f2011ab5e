import { createHash } from "node:crypto";
import { once } from "node:events";
import type { Http2Session } from "node:http2";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { json } from "node:stream/consumers";
import { CONTROL, DEVICE_HOST_PATH, LEAVING, order } from "../../boxd/protocol/device-host.ts";
import { abort } from "../../boxd/protocol/splice.ts";
import { encodeJson } from "../../boxd/protocol/wire.ts";
import { defaultHome } from "../../sdk/local-home.ts";
import { messageOf, SandboxError } from "../../tools/errors.ts";
import { within } from "../../tools/waits.ts";
import { type Login, runConnector } from "../run.ts";
import { androidKit } from "./android.ts";
import { createFleet } from "./fleet.ts";
import { iosKit } from "./ios.ts";
import type { Kit } from "./kit.ts";

/** Devices outlast a restart of the service, but not its end. */
const ORPHANED_MS = 30 * 60_000;
const GOODBYE_MS = 8000;

interface Settings extends Login {
  maxDevices: number;
  trustIosApps?: boolean;
}

async function findKits({ trustIosApps }: Settings): Promise<Kit[]> {
  const untrusted =
    "A simulator's apps can do all that this user can, so it takes --trust-ios-apps, on a Mac with Xcode.";
  const lacks: string[] = [];
  const lacking = (platform: string) => (error: unknown) => void lacks.push(`No ${platform}: ${messageOf(error)}`);
  const found = [
    await androidKit().catch(lacking("Android")),
    trustIosApps ? await iosKit().catch(lacking("iOS")) : lacking("iOS")(untrusted),
  ];
  const kits = found.filter((kit) => kit !== undefined);
  if (!kits.length) throw new SandboxError("not_found", "This machine has no device to offer.", lacks.join("\n"));
  for (const lack of lacks) console.error(lack);
  return kits;
}

export async function offerDevices(settings: Settings): Promise<void> {
  const kits = await findKits(settings);
  const folder = createHash("sha256").update(settings.token).digest("hex").slice(0, 12);
  const fleet = createFleet(kits, join(defaultHome(), "devices", folder), settings.maxDevices);
  let line: Http2Session | undefined;
  let orphaned: NodeJS.Timeout | undefined;
  let isLeaving = false;

  const takeOrder = (stream: Duplex) =>
    json(stream.iterator({ destroyOnReturn: false }))
      .then(async (given) => stream.end(encodeJson(await fleet.obey(order.parse(given))).bytes))
      .catch(() => abort(stream));

  async function leave(): Promise<void> {
    isLeaving = true;
    if (line && !line.destroyed) line.goaway(LEAVING);
    await Promise.allSettled([fleet.wipeAll(), line && within(GOODBYE_MS, once(line, "close"))]);
    process.exit();
  }
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, leave);

  await runConnector(settings, {
    path: DEVICE_HOST_PATH,
    summary: kits
      .flatMap(({ offers }) => offers.map(({ platform, osVersion }) => `${platform} ${osVersion}`))
      .join(", "),
    tokenHint: "Get one with `parallelsandbox device-host-add NAME`.",
    async reach(address) {
      if (isLeaving) throw new Error("it is shutting down");
      return address === CONTROL ? takeOrder : fleet.reach(address);
    },
    opened(opened) {
      clearTimeout(orphaned);
      line = opened.once("close", () => {
        // A later line may be open by now.
        if (line !== opened) return;
        line = undefined;
        orphaned = setTimeout(fleet.wipeAll, ORPHANED_MS).unref();
      });
    },
  }).finally(fleet.wipeAll);
}
