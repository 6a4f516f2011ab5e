// A machine is a Secret and a volume claim, both named by its id, and while it is on also a pod.
import { randomBytes } from "node:crypto";
import type { V1Secret } from "@kubernetes/client-node";
import type { PodRole } from "../../../boxd/protocol/pod.ts";
import { SandboxError } from "../../../tools/errors.ts";
import type { Limits } from "../driver.ts";
import { type Api, allPages, merging, unlessGone, unlessThere } from "./api.ts";
import { ROLE } from "./options.ts";

/** For the copy of the image's system folders. */
const SYSTEM_BYTES = 2 ** 30;
export const volumeBytes = ({ diskBytes }: Limits) => Math.ceil((diskBytes + SYSTEM_BYTES) / 2 ** 20) * 2 ** 20;

interface Notes {
  /** The image that its disk was, or will be, filled from. */
  image: string;
  /** A saved disk that is yet to take the place of its own. */
  seed?: string;
  /** What it held when it was last stopped. */
  bytes?: string;
  /** Set once its volume holds files. */
  hasRun?: string;
}

export interface MachineRecord extends Notes {
  id: string;
  /** Opens its gate. */
  key: Buffer;
  createdAt: number;
}

const recordOf = ({ metadata, data }: V1Secret): MachineRecord => ({
  ...(metadata?.annotations as unknown as Notes),
  id: metadata?.name ?? "",
  key: Buffer.from(atob(data?.key ?? ""), "hex"),
  createdAt: Number(metadata?.creationTimestamp),
});

export class Records {
  constructor(
    private readonly api: Api,
    private readonly storageClassName?: string,
  ) {}

  async find(name: string): Promise<MachineRecord | undefined> {
    const secret = await unlessGone(() => this.api.core.readNamespacedSecret({ name, namespace: this.api.namespace }));
    return secret && recordOf(secret);
  }

  async all(role: PodRole): Promise<MachineRecord[]> {
    const { core, namespace } = this.api;
    const labelSelector = `${ROLE}=${role}`;
    return (await allPages((page) => core.listNamespacedSecret({ namespace, labelSelector, ...page }))).map(recordOf);
  }

  /** One that exists keeps its notes. */
  async ensure(name: string, role: PodRole, notes: Notes): Promise<MachineRecord> {
    const metadata = { name, labels: { [ROLE]: role }, annotations: { ...notes } };
    const body = { metadata, immutable: true, stringData: { key: randomBytes(32).toString("hex") } };
    const made = await unlessThere(() => this.api.core.createNamespacedSecret({ namespace: this.api.namespace, body }));
    return made ? recordOf(made) : ((await this.find(name)) ?? this.ensure(name, role, notes));
  }

  /** `null` takes a note away. */
  async note(name: string, annotations: { [Name in keyof Notes]?: string | null }): Promise<void> {
    const { core, namespace } = this.api;
    await unlessGone(() =>
      core.patchNamespacedSecret({ name, namespace, body: { metadata: { annotations } } }, merging),
    );
  }

  async ensureVolume({ id: name, hasRun, seed }: MachineRecord, role: PodRole, limits: Limits): Promise<void> {
    const { core, namespace } = this.api;
    // A quota is checked before the name is, so a full one would refuse a claim that exists.
    const claim = await unlessGone(() => core.readNamespacedPersistentVolumeClaim({ name, namespace }));
    // One that was deleted lasts as long as its pod, and no other pod can have it.
    if (claim && !claim.metadata?.deletionTimestamp) return;
    // An empty one in its place would pass for the box's own.
    if (hasRun && !seed) throw new SandboxError("box_failed", "Its volume was deleted, and its files with it.");
    const resources = { requests: { storage: `${volumeBytes(limits) / 2 ** 20}Mi` } };
    const spec = { accessModes: ["ReadWriteOnce"], storageClassName: this.storageClassName, resources };
    const body = { metadata: { name, labels: { [ROLE]: role } }, spec };
    await unlessThere(() => core.createNamespacedPersistentVolumeClaim({ namespace, body }));
  }

  /** The Secret goes last, so that a volume is never left with nothing to list it. */
  async remove(name: string): Promise<void> {
    const { core, namespace } = this.api;
    await unlessGone(() => core.deleteNamespacedPersistentVolumeClaim({ name, namespace }));
    await unlessGone(() => core.deleteNamespacedSecret({ name, namespace }));
  }
}
