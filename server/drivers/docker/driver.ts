import { messageOf, SandboxError } from "../../../tools/errors.ts";
import { log } from "../../platform/log.ts";
import { runsEngine } from "../container/index.ts";
import type { Driver, DriverEvents, Limits, MachineState } from "../driver.ts";
import { Copies } from "./copies.ts";
import { DiskGuard } from "./disk-guard.ts";
import { Disks } from "./disks.ts";
import { EngineAway } from "./engine.ts";
import { type DockerOptions, Host, type Parts } from "./host.ts";
import { Lines } from "./lines.ts";
import { Machines } from "./machines.ts";
import { Records } from "./records.ts";
import { boxSpec } from "./specs.ts";
import { isOn, statesOf } from "./states.ts";

/** The service must start and end without an engine. */
const unlessAway = <T>(work: Promise<T>) =>
  work.catch((error) => (error instanceof EngineAway ? undefined : Promise.reject(error)));

/** Boxes as containers of a Docker engine, on this machine or another. */
export function createDockerDriver(options: DockerOptions): Driver {
  const records = new Records(options.data);
  const host = new Host(options, records, takeStock);
  const machines = new Machines(host.engine, records.owner);
  const disks = new Disks(machines, host.images, records);
  const copies = new Copies(machines, records, () => host.room().diskBytes);
  const lines = new Lines(host.engine, machines, records);
  const guard = new DiskGuard(machines, { warn: async (id, reason) => events?.diskFull(id, reason), end: stop });
  let events: DriverEvents | undefined;

  async function takeStock({ gauge }: Parts): Promise<void> {
    await guard.follow(gauge);
    for (const id of records.ids()) {
      const owed = records.get(id)?.owed;
      if (owed) await { stop, purge }[owed](id).catch((err) => log.warn({ err, box: id }, `A ${owed} failed again`));
    }
    for (const [id, state] of await statesOf(machines, records)) {
      const limits = records.get(id)?.limits;
      if (state === "frozen") guard.frozen.add(id);
      if (state === "off") copies.makeSoon(id);
      else if (limits) guard.watch(id, limits, false);
    }
  }

  async function start(id: string, limits: Limits, toolchains: string[] = []): Promise<void> {
    const { helpers, boxdVolume, image, security } = await host.ready();
    await copies.settle(id);
    const [found, before] = [await machines.inspect(id), records.get(id)];
    if (isOn(found, before)) return thaw(id);
    if (found?.State.Running) await machines.kill(id);
    const engineVolume = runsEngine(toolchains, options) ? machines.engineVolumeOf(id) : undefined;
    const parts = { boxdVolume, engineVolume, security, runtime: options.runtime };
    const blank = () => host.images.withToolchains(image, toolchains, () => {});
    await disks.contain(id, found, (disk) => boxSpec(id, disk, limits, parts), blank);
    try {
      await helpers.giveNetwork(machines.nameOf(id), machines.start(id));
    } catch (error) {
      await stop(id);
      if (error instanceof EngineAway) throw error;
      throw new SandboxError("box_failed", `The box did not boot. ${messageOf(error)}`);
    }
    records.set(id, { limits, startedAt: (await machines.inspect(id))?.State.StartedAt });
    guard.watch(id, limits, !before);
  }

  async function thaw(id: string): Promise<void> {
    guard.frozen.delete(id);
    await machines.setPaused(id, false);
  }

  /** An engine that is away brings its containers back with it, so what it could not be told is noted. */
  async function end(id: string, owed: "stop" | "purge", work: () => Promise<void>): Promise<void> {
    guard.forget(id);
    lines.forget(id);
    await work().catch((error) => {
      const record = records.get(id);
      if (record && record.owed !== "purge") records.set(id, { ...record, owed });
      if (!(error instanceof EngineAway)) throw error;
    });
  }

  function stop(id: string): Promise<void> {
    return end(id, "stop", () => machines.kill(id).then(() => copies.makeSoon(id)));
  }

  async function purge(id: string): Promise<void> {
    await copies.settle(id);
    await end(id, "purge", () => machines.remove(id).then(() => records.delete(id)));
  }

  return {
    async prepare(report, listener) {
      events = listener;
      await host.ready(report);
    },
    // The image has it.
    prepareDesktop: async () => {},
    async prepareToolchains(toolchains, report) {
      runsEngine(toolchains, options);
      await host.images.withToolchains((await host.ready(report)).image, toolchains, report);
    },
    start,
    connect: (id) => lines.open(id),
    async freeze(id) {
      await machines.setPaused(id, true);
      guard.frozen.add(id);
    },
    thaw,
    stop,
    purge,
    snapshot: (id, snapshotId) => disks.snapshot(id, snapshotId),
    async seed(id, snapshotId) {
      await host.ready();
      await copies.settle(id);
      await disks.seed(id, snapshotId);
    },
    deleteSnapshot: (snapshotId) => machines.removeImage(machines.snapshotOf(snapshotId)),
    async list() {
      const known = records.ids().map((id): [string, MachineState] => [id, "off"]);
      return new Map([...known, ...((await unlessAway(statesOf(machines, records))) ?? [])]);
    },
    diskBytes: async (id) => guard.lastBytes(id) ?? (await unlessAway(machines.inspect(id, true)))?.SizeRw ?? 0,
    room: async () => host.room(),
    async close() {
      await host.close();
      await guard.close();
      await copies.finish();
    },
  };
}
