// PostgreSQL and the S3 store take long to start, so one of each serves all of these.
import { describe } from "vitest";
import { useStores } from "./cluster.ts";

useStores();
describe("both databases and both stores", async () => void (await import("./both-stores.ts")));
describe("through any replica", async () => void (await import("./any-replica.ts")));
describe("builds", async () => void (await import("../builds/on-replicas.ts")));
describe("schedules", async () => void (await import("../schedules/on-replicas.ts")));
describe("when a replica or the database ends", async () => void (await import("./endings.ts")));
