import type { Driver } from "../driver.ts";
import { LocalDriver } from "./driver.ts";
import type { LocalOptions } from "./parts.ts";

export { localDisks } from "./archive.ts";
export { checkHost, hostCaveats } from "./host.ts";
export { setUpHost } from "./setup.ts";

/** Boxes on this machine: an OCI runtime over overlayfs. */
export const createLocalDriver = (options: LocalOptions): Driver => new LocalDriver(options);
