import { Router } from "express";
import { DEVICE_HOST_PATH, LEAVING } from "../../boxd/protocol/device-host.ts";
import { SandboxError } from "../../tools/errors.ts";
import { within } from "../../tools/waits.ts";
import { type Boxes, hasEnded } from "../boxes/index.ts";
import { tokenHashOf } from "../environments/index.ts";
import { type Network, showAddress } from "../network/index.ts";
import type { Context } from "../platform/context.ts";
import { guardedBy } from "../platform/guard.ts";
import { inBackground } from "../platform/time.ts";
import { deviceHandlers } from "./handlers.ts";
import { createLeases, idInSerial } from "./leases.ts";

export { deviceMigrations } from "./tables.ts";

const SWEEP_MS = 10_000;
/** A host that hangs must not hold up a stop. */
const STOP_WAIT_MS = 1000;

export function createDevices(context: Context, { boxes, network }: { boxes: Boxes; network: Network }) {
  const leases = createLeases(context, boxes);
  context.replicas.repeat("Looking after devices", SWEEP_MS, leases.sweep);

  boxes.extend({
    async connected(box) {
      // A box that starts or is restored has none, and is spared the query.
      if (box.status === "starting" || !(await leases.ofBox(box.id)).length) return;
      inBackground("Showing a box its devices", leases.show(box));
    },
    async moved(box) {
      if (hasEnded(box)) await within(STOP_WAIT_MS, leases.release(await leases.ofBox(box.id)));
    },
  });

  network.extend({
    async claim(box, to) {
      const id = idInSerial(showAddress(to));
      if (!id) return undefined;
      return async () => {
        const lease = (await leases.ofBox(box.id)).find((one) => one.id === id);
        if (!lease)
          throw new SandboxError("not_found", `This box has no device ${id}.`, "Get one with sandbox_device.");
        return leases.dial(await leases.hostOf(lease), lease.id);
      };
    },
  });

  const router = Router().get(DEVICE_HOST_PATH, guardedBy("signature"), async (request) => {
    const tokenHash = tokenHashOf(request);
    const find = () => leases.hosts.where("tokenHash", "=", tokenHash).executeTakeFirst();
    const host = await find();
    if (!host)
      throw new SandboxError("unauthorized", "No device host has this token.", "Get one with device_host_add.");
    // A second process would be told to keep devices that only the first has.
    if (await leases.isOnline(host)) throw new SandboxError("conflict", "Another process uses this token.");
    const isKnown = async () => Boolean(await find());
    await leases.lines.accept(request, tokenHash, isKnown, (session) => {
      inBackground("Greeting a device host", leases.settle(host));
      session.once("goaway", (code) => {
        const revoke = () => leases.revokeAll(host, "its host was shut down.");
        if (code === LEAVING) inBackground("Releasing a host's devices", leases.locked(host.id, revoke));
      });
    });
  });

  return { handlers: deviceHandlers(leases), router };
}
