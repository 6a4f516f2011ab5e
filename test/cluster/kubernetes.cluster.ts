// One cluster serves all of these, in this order. The last ones leave it a node short.
import { afterAll, beforeAll, beforeEach, describe } from "vitest";
import { driverSuite } from "../drivers/suite.ts";
import { answering } from "../network/support.ts";
import { chartSuite } from "./chart.ts";
import { endingsSuite } from "./endings.ts";
import { expectEngineConfined, isolationSuite } from "./isolation.ts";
import { replicasSuite } from "./replicas.ts";
import { type Stage, startOn } from "./support/boxes.ts";
import { installRelease } from "./support/release.ts";

const stage = {} as Stage;

beforeAll(async () => {
  stage.release = await installRelease({ pool: 1, privileged: true, env: { PARALLELSANDBOX_IDLE_SEC: 48 } });
});
afterAll(() => stage.release?.close());
beforeEach(({ onTestFailed }) => onTestFailed(async () => console.error(await stage.release.log())));

describe("every tool", () => {
  driverSuite({
    connect: () => stage.release,
    restart: () => stage.release.restart(),
    age: (id) => stage.release.age(id),
    checkEngineBox: (id) => expectEngineConfined(stage.release, id),
    traits: { processesSurviveSleep: false, sharesLoopback: false },
  });
});

describe("with a box on each node", () => {
  beforeAll(async () => {
    const api = { name: "api", port: 9000, cmd: answering("from node-2", "::") };
    stage.back = await startOn(stage.release, "node-2", { services: [api] });
    const web = { name: "web", port: 8000, web: true, cmd: answering("<title>Shop</title>Welcome") };
    const link = { name: "api", port: 80, fromBox: stage.back, fromPort: 9000 };
    stage.front = await startOn(stage.release, "node-1", { services: [web, link] });
  });
  describe("the chart", () => chartSuite(stage));
  describe("isolation, where no NetworkPolicy is enforced", () => isolationSuite(stage));
  describe("two replicas", () => replicasSuite(stage));
  describe("a pod's end", () => endingsSuite(stage));
});
