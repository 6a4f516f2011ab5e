// A device host holds a line as a connector does. A stream to CONTROL carries one order and its answer, as JSON. A stream
// to a device's id carries the box's own bytes: adb's protocol for Android, and HTTP for iOS.
import { z } from "zod";
import { platform } from "../../tools/devices.ts";

export const DEVICE_HOST_PATH = "/v1/device-host";
export const CONTROL = "control";
/**
 * The code of the GOAWAY by which a host says that it ends its devices for good. The service then closes the line. If
 * the host closed it, with bytes still coming in, the reset could overtake its last words.
 */
export const LEAVING = 4000;
export const MAX_DEVICES = 64;

const label = z.string().max(100);
const deviceId = z.string().regex(/^dev-[a-z0-9]{12}$/);

const choice = z.object({ platform, osVersion: label, model: label });
export type Choice = z.output<typeof choice>;

/** The first model is the default. */
const offer = z.object({ platform, osVersion: label, models: z.array(label).max(500) });
export type Offer = z.output<typeof offer>;

export const order = z.discriminatedUnion("kind", [
  /** Every other device is wiped. */
  z.object({ kind: z.literal("keep"), ids: z.array(deviceId).max(MAX_DEVICES) }),
  z.object({ kind: z.literal("start"), id: deviceId, choice }),
  /** Answered once the device is no longer starting, or after `ms`. */
  z.object({ kind: z.literal("wait"), id: deviceId, ms: z.number().min(0).max(3_600_000) }),
]);
export type Order = z.output<typeof order>;

/** The answer to every order. */
export const hostState = z.object({
  capacity: z.int().min(0).max(MAX_DEVICES),
  offers: z.array(offer).max(100),
  devices: z.array(z.object({ id: deviceId, failure: z.string().max(2000).optional() })).max(MAX_DEVICES),
});
export type HostState = z.output<typeof hostState>;

const pixel = z.int().min(0).max(20_000);
const ms = z.int().min(0).max(10_000);

/** Points are pixels of the device's own picture. */
export const gesture = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("tap"), x: pixel, y: pixel }),
  /** One that does not move is a long press. */
  z.object({ kind: z.literal("swipe"), x: pixel, y: pixel, toX: pixel, toY: pixel, ms }),
  z.object({ kind: z.literal("text"), text: z.string().regex(/^[ -~]{1,2000}$/, "Give 1 to 2000 ASCII characters") }),
  z.object({
    kind: z.literal("key"),
    key: z.enum(["Enter", "Backspace", "Tab", "Escape", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Home"]),
  }),
]);
export type Gesture = z.output<typeof gesture>;
export type Key = Extract<Gesture, { kind: "key" }>["key"];
