import { useService } from "../support/service.ts";
import { driverSuite } from "./suite.ts";

const service = useService(["--driver", "local", "--idle-sec", "2"]);

driverSuite({
  connect: () => service,
  restart: () => service.kill().then(() => service.start()),
  traits: { processesSurviveSleep: true, sharesLoopback: true },
});
