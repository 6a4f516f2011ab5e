import type { Duplex } from "node:stream";
import { setImmediate } from "node:timers/promises";
import type { V1Pod } from "@kubernetes/client-node";
import { SandboxError } from "../../../tools/errors.ts";
import { within } from "../../../tools/waits.ts";
import type { Blobs } from "../../platform/blobs.ts";
import { HOUR_MS, inBackground, repeat } from "../../platform/time.ts";
import { runsEngine } from "../container/index.ts";
import type { Driver, DriverEvents, Limits, MachineState } from "../driver.ts";
import { openApi } from "./api.ts";
import type { Gate } from "./gate.ts";
import { isOn, Machines } from "./machines.ts";
import type { KubernetesOptions } from "./options.ts";
import { hasEnded, isBox, wasStopped, whyEnded } from "./pod-status.ts";
import type { MachineRecord } from "./records.ts";
import { SavedDisks } from "./saved-disks.ts";
import { builderLimits, Toolchains, toolchainsDisk } from "./toolchains.ts";

/** A stop waits no longer than this to learn what the disk holds. */
const LAST_MEASURE_MS = 2000;

const snapshotName = (snapshotId: string) => `snapshot-${snapshotId}`;
const seedName = (id: string) => `seed-${id}`;

export function createKubernetesDriver(options: KubernetesOptions, openBlobs: () => Promise<Blobs>): Driver {
  const machines = new Machines(openApi(options.kubeNamespace), options);
  const { pods, records } = machines;
  const disks = new SavedDisks(openBlobs);
  const toolchains = new Toolchains(machines, disks);
  /** By the pod's uid. A lost node closes none of them. */
  const links = new Map<string | undefined, Set<Duplex>>();
  const mourned = new Set<string | undefined>();
  const closing = new AbortController();
  let events: DriverEvents | undefined;

  pods.events.on("change", (pod, isGone) => {
    if (!isBox(pod) || !(isGone || hasEnded(pod))) return;
    const { name = "", uid } = pod.metadata ?? {};
    for (const link of links.get(uid) ?? []) link.destroy();
    links.delete(uid);
    const isNews = !mourned.has(uid) && !wasStopped(pod);
    if (isGone) mourned.delete(uid);
    else mourned.add(uid);
    if (isNews && events) inBackground(`Clearing away the pod of ${name}`, tellAndRemove(name, pod));
  });

  async function tellAndRemove(id: string, pod: V1Pod): Promise<void> {
    // By then the links above have closed.
    await setImmediate();
    await events?.ended?.(id, whyEnded(pod));
    if (hasEnded(pod)) await pods.remove(pod);
  }

  async function openLink(gate: Gate, pod: V1Pod): Promise<Duplex | undefined> {
    const link = await gate.link();
    const open = links.get(pod.metadata?.uid) ?? new Set();
    if (link) links.set(pod.metadata?.uid, open.add(link.once("close", () => open.delete(link))));
    return link;
  }

  /** The note goes before the box can start, or a later start would put the seed over its work. */
  async function loadSeed(record: MachineRecord, seed: string): Promise<void> {
    const loader = await machines.untilReady(record, "loader");
    await loader.load(await disks.open(seed));
    await records.note(record.id, { seed: null });
    await Promise.all([loader.end(), disks.delete(seedName(record.id))]);
  }

  async function boot(record: MachineRecord, pod: V1Pod | undefined, limits: Limits, names: string[]): Promise<void> {
    const { id, seed } = record;
    if (!isOn(pod)) {
      const box = { limits, engine: runsEngine(names, options) };
      await Promise.all([records.ensureVolume(record, "box", limits), pod && pods.remove(pod)]);
      await machines.create({ id, image: machines.image, box, seedImage: seed && record.image });
      if (seed) await loadSeed(record, seed);
    }
    await machines.untilReady(record);
    if (!record.hasRun) await records.note(id, { hasRun: "true" });
  }

  async function start(id: string, limits: Limits, names: string[] = []): Promise<void> {
    const notes = { image: machines.image, seed: names.length ? toolchainsDisk(machines.image, names) : undefined };
    // A full quota refuses even a Secret that exists.
    const [found, pod] = await Promise.all([records.find(id), pods.find(id)]);
    const record = found ?? (await records.ensure(id, "box", notes));
    await boot(record, pod, limits, names).catch((error) => {
      // Every wake makes a pod. The cluster's refusal of one is no reason to give the box up.
      const isRefusal = error.code === "machine_full" || error.code === "setup_needed";
      throw record.hasRun && isRefusal ? new SandboxError("not_ready", error.message, error.hint) : error;
    });
  }

  async function stop(id: string): Promise<void> {
    const measuring = machines.reach(id, (gate) => gate.usage()).catch(() => undefined);
    const bytes = await within(LAST_MEASURE_MS, measuring);
    await Promise.all([machines.turnOff(id), bytes !== undefined && records.note(id, { bytes: String(bytes) })]);
  }

  return {
    bootsAtOnce: 256,
    async prepare(_, listener) {
      // Shows at once whether the namespace, its rules and the service's rights allow a box.
      const box = { limits: builderLimits, engine: options.privilegedBoxes };
      await machines.create({ id: "trial", image: machines.image, box }, "All").catch((error) => {
        if (error.code !== "machine_full") throw error;
      });
      events = listener;
      repeat("Clearing away abandoned builds", HOUR_MS, closing.signal, () => toolchains.sweep());
      pods.watch();
    },
    prepareDesktop: async () => {},
    async prepareToolchains(names, report) {
      runsEngine(names, options);
      if (names.length) await toolchains.prepare(names, report);
    },
    start,
    async connect(id) {
      const link = await machines.reach(id, openLink);
      if (!link) throw new SandboxError("box_unreachable", "The box's machine is off.");
      return link;
    },
    // A pod holds its requests for as long as it exists, so a box sleeps without one.
    freeze: stop,
    thaw: async () => {},
    stop,
    async purge(id) {
      if ((await records.find(id))?.seed) await disks.delete(seedName(id));
      await machines.remove(id);
    },
    async snapshot(id, snapshotId) {
      const [record, name] = [await records.find(id), snapshotName(snapshotId)];
      if (!record) throw new SandboxError("not_found", `Box ${id} has no disk.`);
      if (record.seed) return (await disks.copy(record.seed, name)).bytes;
      const archive = await machines.reach(id, (gate) => gate.save());
      if (archive) return disks.put(name, archive, record.image);
      return machines.withDisk(record, async (gate) => disks.put(name, await gate.save(), record.image));
    },
    async seed(id, snapshotId) {
      const { image, bytes } = await disks.copy(snapshotName(snapshotId), seedName(id));
      const notes = { image, seed: seedName(id), bytes: String(bytes) };
      await records.ensure(id, "box", notes);
      await records.note(id, notes);
    },
    deleteSnapshot: (snapshotId) => disks.delete(snapshotName(snapshotId)),
    async list() {
      const [all, running] = await Promise.all([records.all("box"), pods.all()]);
      const on = new Set(running.filter(isOn).map((pod) => pod.metadata?.name));
      return new Map(all.map(({ id }): [string, MachineState] => [id, on.has(id) ? "running" : "off"]));
    },
    async diskBytes(id) {
      return (await machines.reach(id, (gate) => gate.usage())) ?? Number((await records.find(id))?.bytes ?? 0);
    },
    // The scheduler, the autoscaler and the namespace's quota decide that.
    room: async () => ({ memoryBytes: Number.POSITIVE_INFINITY, diskBytes: Number.POSITIVE_INFINITY }),
    close() {
      closing.abort();
      return pods.close();
    },
  };
}
