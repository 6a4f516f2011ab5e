// How a pod is laid out. Its gate is a container that the box cannot change, and the only one that the network sees.

/** No protocol has this port, so it is in nobody's way. */
export const GATE_PORT = 5;
/** A gate requests little CPU, and on a busy node gets no more. */
export const HANDSHAKE_MS = 30_000;
/** Both ends know one key, so neither needs a certificate. */
export const gateTls = { minVersion: "TLSv1.3", ciphers: "TLS_AES_128_GCM_SHA256" } as const;

/** The whole volume, in the gate. */
export const VOLUME = "/.sbx/volume";
export const SCRATCH = "/.sbx/scratch";
/** The box only reads this folder. */
export const FROM_GATE = "/.sbx/gate";
/** The box's first script. The gate puts it there once the network is closed, so a box never starts before that. */
export const BOOT = `${FROM_GATE}/boot`;
/** What puts a box under its seccomp filter before that. */
export const [LOADER, SETPRIV, FILTER] = [`${FROM_GATE}/loader`, `${FROM_GATE}/setpriv`, `${FROM_GATE}/filter`];
/** boxd holds its box still for each `HOLD` until the `RELEASE`, and ends it when the connection ends. */
export const CONTROL_SOCKET = `${FROM_GATE}/control`;
export const [HOLD, RELEASE, HELD, NOT_HELD] = ["h", "r", "+", "-"];
export const FROM_BOX = "/.sbx/link";
export const BOXD_SOCKET = `${FROM_BOX}/boxd`;

/** Without the right to mount, a root filesystem can only be kept one top folder at a time. */
export const keptFolders = ["etc", "home", "media", "mnt", "opt", "root", "srv", "tmp", "usr", "var", "work"];
/** Where top folders that the box made itself wait for its next start. */
export const PARKED = "/var/lib/sbx-parked";

/** A `builder` installs toolchains, and so has the cluster's network. A `disk` pod is a gate with no box behind it. */
export type PodRole = "box" | "builder" | "disk";
