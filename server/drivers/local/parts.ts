import { join, resolve } from "node:path";
import { log } from "../../platform/log.ts";
import { copyBoxd } from "./boxd-copy.ts";
import { requireLocalDisk } from "./capacity.ts";
import { Desktop } from "./desktop.ts";
import { hostCaveats, requireHost } from "./host.ts";
import { baseLayer, type Report } from "./layer.ts";
import { ownBaseLayer } from "./own-base.ts";
import { projectQuotas } from "./quota.ts";
import { ToolchainLayers } from "./toolchain-layers.ts";

export interface LocalOptions {
  dataDir: string;
  /** The OCI runtime's program. */
  runtime?: string;
  /** A tar of the operator's own root filesystem. */
  baseRootfs?: string;
  /** The built boxd. */
  boxdDir: string;
}

/** Checks the host, and readies what every machine in `dir` is made of. */
export async function gatherParts(options: LocalOptions, dir: string, report: Report, closing: AbortSignal) {
  const { runtime: named = "runc", baseRootfs, boxdDir } = options;
  const runtime = named.includes("/") ? resolve(named) : named;
  await requireHost(runtime);
  requireLocalDisk(dir);
  const standard = await baseLayer(report, closing);
  const base = baseRootfs ? await ownBaseLayer(resolve(baseRootfs), standard, runtime, report, closing) : standard;
  for (const { what, why, fix } of hostCaveats()) log.warn(`This machine lacks ${what}. ${why} ${fix}`);
  closing.throwIfAborted();
  return {
    runtime,
    boxd: copyBoxd(boxdDir, join(dir, "boxd")),
    layers: new ToolchainLayers(base, runtime, dir, closing),
    desktop: new Desktop(closing),
    quotas: projectQuotas(dir),
  };
}

export type Parts = Awaited<ReturnType<typeof gatherParts>>;
