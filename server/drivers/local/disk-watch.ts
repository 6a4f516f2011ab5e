import type { DriverEvents } from "../driver.ts";
import { Watchdog } from "../watchdog.ts";
import { diskSpace } from "./capacity.ts";
import { cpuMark } from "./cgroup.ts";
import { diskUsage } from "./disk-usage.ts";
import type { Fleet } from "./fleet.ts";
import type { Quotas } from "./quota.ts";

/** The drivers' watchdog, with this host's ways of measuring. */
export const watchDisks = (dir: string, fleet: Fleet, quotas: Quotas | undefined, events: DriverEvents) =>
  new Watchdog({
    space: () => diskSpace(dir),
    activity(id) {
      const cgroup = fleet.get(id).launch()?.cgroup;
      return cgroup && cpuMark(cgroup);
    },
    async measure(id, limit) {
      const machine = fleet.get(id);
      machine.trimLog();
      return machine.state() === "off" ? undefined : (quotas?.measure(machine, limit) ?? diskUsage(machine));
    },
    warn: (id, reason) => events.diskFull(id, reason),
    end: (id) => fleet.stop(id),
  });
