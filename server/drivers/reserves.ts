import { MIB } from "../platform/sizes.ts";

/** What a full box may still write, so that commands can run and delete. */
export const slack = 16 * MIB;

const clamp = (value: number, least: number, most: number) => Math.min(most, Math.max(least, value));

/** What boxes leave to their machine, from all that it has. */
export const reserves = {
  disk: (total: number) => clamp(total * 0.05, 1024 * MIB, 2048 * MIB),
  memory: (total: number) => clamp(total * 0.1, 256 * MIB, 4096 * MIB),
};
