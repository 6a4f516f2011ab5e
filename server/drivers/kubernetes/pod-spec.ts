import type { V1Container, V1Pod } from "@kubernetes/client-node";
import { NAME_SERVER } from "../../../boxd/protocol/box-network.ts";
import * as layout from "../../../boxd/protocol/pod.ts";
import { bootCommand, boxCapabilities, boxEnvironment, engineCapabilities, nodeCommand } from "../container/index.ts";
import type { Limits } from "../driver.ts";
import { type KubernetesOptions, ROLE } from "./options.ts";
import { volumeBytes } from "./records.ts";

/** Time to copy the box's own top folders to its volume. A box with none ends at once. */
const GRACE_SEC = 240;
/** Kubernetes' own default waits five minutes for a node that is silent. */
const LOST_NODE_SEC = 30;

export interface PodPlan {
  id: string;
  image: string;
  /** Without it, the pod only gives access to the disk. */
  box?: { limits: Limits; install?: string[]; engine?: boolean };
  /** The pod first waits to be given a saved disk, which was made from this image. */
  seedImage?: string;
}

const variables = (all: Record<string, string | undefined>) =>
  Object.entries(all).flatMap(([name, value]) => (value ? { name, value } : []));
/** Kubernetes reads `$$` as `$`, and `$(NAME)` as a variable. */
const verbatim = (words: string[]) => words.map((word) => word.split("$").join("$$"));
const setting = (name: string) => process.env[name] || process.env[name.toUpperCase()];
/** As the service itself reads them. apt knows only the lower case. */
const proxies = () => ({
  http_proxy: setting("http_proxy") || setting("https_proxy"),
  https_proxy: setting("https_proxy"),
  no_proxy: setting("no_proxy"),
});
const mebibytes = (bytes: number) => `${Math.ceil(bytes / 2 ** 20)}Mi`;
const only = (add: string[]) => ({ drop: ["ALL"], add });

const unconfined = { type: "Unconfined" };
const forEngine = { capabilities: only(engineCapabilities), seccompProfile: unconfined, appArmorProfile: unconfined };
/** Beside the box's folders, and so in no saved disk: the gate may neither read nor make what marks an overlay's layers. */
const engineData = { name: "disk", subPath: "docker", mountPath: "/var/lib/docker" };

/** With `LC_ALL=C`, it reads nothing of the box's disk. */
const underFilter = [
  layout.LOADER,
  "--library-path",
  layout.FROM_GATE,
  layout.SETPRIV,
  "--seccomp-filter",
  layout.FILTER,
];

function gate({ id, image, box }: PodPlan, role: layout.PodRole): V1Container {
  const untilClosed = ["/bin/sh", "-c", `until [ -e ${layout.BOOT} ]; do sleep 0.05; done`];
  return {
    name: "gate",
    image,
    // The lock keeps a pod off a volume that one which was given up for lost still writes to.
    command: verbatim(["flock", "--no-fork", `${layout.VOLUME}/lock`, ...nodeCommand("/.sbx/boxd/gate.cjs")]),
    env: [
      ...variables({ SBX_ROLE: role, SBX_VOLUME_BYTES: String(box ? volumeBytes(box.limits) : 0) }),
      ...variables(box?.engine ? { SBX_ENGINE: "1" } : {}),
      { name: "SBX_KEY", valueFrom: { secretKeyRef: { name: id, key: "key" } } },
    ],
    // The kubelet starts the next container only once this has returned.
    lifecycle: box && { postStart: { exec: { command: untilClosed } } },
    resources: { requests: { cpu: "10m", memory: "32Mi" }, limits: { cpu: "2", memory: "512Mi" } },
    securityContext: {
      readOnlyRootFilesystem: true,
      allowPrivilegeEscalation: false,
      capabilities: only(["NET_ADMIN", "NET_BIND_SERVICE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETFCAP"]),
    },
    terminationMessagePolicy: "FallbackToLogsOnError",
    volumeMounts: [
      { name: "disk", mountPath: layout.VOLUME },
      { name: "scratch", mountPath: layout.SCRATCH },
      { name: "from-gate", mountPath: layout.FROM_GATE },
      { name: "from-box", mountPath: layout.FROM_BOX },
    ],
  };
}

function boxContainer({ id, image }: PodPlan, { limits, install, engine }: Required<PodPlan>["box"], reserve: number) {
  const share = (part: number) => ({
    cpu: `${Math.ceil(limits.cpus * part * 1000)}m`,
    memory: mebibytes(limits.memoryBytes * part),
  });
  return {
    name: "box",
    image,
    command: verbatim([...(engine ? [] : underFilter), layout.BOOT, ...(install ?? bootCommand(layout.BOXD_SOCKET))]),
    env: variables({ ...boxEnvironment(id, limits), LC_ALL: "C", ...(install ? proxies() : { SBX_GATE: "1" }) }),
    resources: {
      requests: { ...share(reserve), "ephemeral-storage": "16Mi" },
      limits: { ...share(1), "ephemeral-storage": mebibytes(limits.diskBytes) },
    },
    securityContext: engine ? forEngine : { capabilities: only(boxCapabilities) },
    terminationMessagePolicy: "FallbackToLogsOnError",
    volumeMounts: [
      ...layout.keptFolders.map((name) => ({ name: "disk", subPath: `root/${name}`, mountPath: `/${name}` })),
      ...(engine ? [engineData] : []),
      { name: "from-gate", mountPath: layout.FROM_GATE, readOnly: true },
      { name: "from-box", mountPath: layout.FROM_BOX },
      { name: "shm", mountPath: "/dev/shm" },
    ],
  } satisfies V1Container;
}

export function podSpec(plan: PodPlan, { kubePod, kubeReserve, kubeRuntimeClass }: KubernetesOptions): V1Pod {
  const { id, box, seedImage } = plan;
  const role = box ? (box.install ? "builder" : "box") : "disk";
  const inMemory = (name: string, bytes: number) => ({
    name,
    emptyDir: { medium: "Memory", sizeLimit: mebibytes(bytes) },
  });
  const lostNode = ["not-ready", "unreachable"].map((state) => ({
    key: `node.kubernetes.io/${state}`,
    operator: "Exists",
    effect: "NoExecute",
    tolerationSeconds: LOST_NODE_SEC,
  }));
  return {
    metadata: {
      name: id,
      labels: { [ROLE]: role },
      // An autoscaler must not end a box at work to save a node.
      annotations: { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true" },
    },
    spec: {
      ...kubePod,
      tolerations: [...lostNode, ...(kubePod?.tolerations ?? [])],
      runtimeClassName: kubeRuntimeClass,
      restartPolicy: "Never",
      terminationGracePeriodSeconds: role === "box" ? GRACE_SEC : 1,
      activeDeadlineSeconds: role === "box" ? undefined : 3600,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      ...(role !== "builder" && { dnsPolicy: "None", dnsConfig: { nameservers: [NAME_SERVER] } }),
      securityContext: { seccompProfile: { type: "RuntimeDefault" } },
      initContainers: seedImage ? [{ ...gate({ id, image: seedImage }, "disk"), name: "loader" }] : undefined,
      containers: [gate(plan, role), ...(box ? [boxContainer(plan, box, kubeReserve)] : [])],
      volumes: [
        { name: "disk", persistentVolumeClaim: { claimName: id } },
        { name: "scratch", emptyDir: {} },
        inMemory("from-gate", 8 * 2 ** 20),
        inMemory("from-box", 2 ** 20),
        ...(box ? [inMemory("shm", box.limits.memoryBytes / 2)] : []),
      ],
    },
  };
}
