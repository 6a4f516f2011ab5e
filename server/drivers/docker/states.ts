import type { MachineState } from "../driver.ts";
import type { Container, Machines } from "./machines.ts";
import type { BoxRecord, Records } from "./records.ts";

/** A container that the engine or a person has started again has no network, and runs none of the box's work. */
export const isOn = (found: Container | undefined, record: BoxRecord | undefined): boolean =>
  Boolean(found?.State.Running && !found.RestartCount && !record?.owed && found.State.StartedAt === record?.startedAt);

/** Of each box that has a container. */
export async function statesOf(machines: Machines, records: Records): Promise<Map<string, MachineState>> {
  const states = new Map(await machines.states());
  for (const [id, state] of states) {
    if (state !== "off" && !isOn(await machines.inspect(id), records.get(id))) states.set(id, "off");
  }
  return states;
}
