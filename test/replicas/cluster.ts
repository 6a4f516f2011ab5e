// Several replicas on this machine. Each has a data folder of its own, but all run the same machines.

import { mkdirSync, symlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { copyBoxd } from "../../server/drivers/local/boxd-copy.ts";
import { root, scratchDir, TestService, takeDown } from "../support/service.ts";
import { sharedEnv } from "./shared-env.ts";
import { startPostgres, startS3 } from "./stores.ts";

interface Stores {
  postgres: Awaited<ReturnType<typeof startPostgres>>;
  s3: Awaited<ReturnType<typeof startS3>>;
}

/** Filled by `useStores`. */
export const stores = {} as Stores;

export function useStores(): Stores {
  beforeAll(async () => {
    [stores.postgres, stores.s3] = await Promise.all([startPostgres(), startS3()]);
  });
  afterAll(() => Promise.all([stores.postgres.close(), stores.s3.close()]));
  return stores;
}

export async function newCluster({ postgres, s3 }: Stores, flags: string[] = []) {
  const env = await sharedEnv(postgres.url, s3.newUrl());
  const home = scratchDir("cluster");
  // The local driver expects to be alone as it prepares its folder.
  mkdirSync(join(home, "machines/boxd"), { recursive: true });
  copyBoxd(join(root, "dist/boxd"), join(home, "machines/boxd"));
  const all: TestService[] = [];
  return {
    env,
    query: (text: string) => postgres.query(text, env.PARALLELSANDBOX_DATABASE_URL),

    add(changes: Record<string, string> = {}): Promise<TestService> {
      const replica = new TestService(flags, { ...env, ...changes });
      symlinkSync(join(home, "machines"), join(replica.data, "machines"));
      all.push(replica);
      return replica.start();
    },

    async close(): Promise<void> {
      const running = all.filter(({ process }) => process.exitCode === null && !process.signalCode);
      await Promise.all(running.map((replica) => replica.kill()));
      await takeDown(home);
      await Promise.all(all.map(({ data }) => rm(data, { recursive: true })));
    },
  };
}

export type Cluster = Awaited<ReturnType<typeof newCluster>>;

/** The same address at another replica. */
export const through = (replica: TestService, url: string): string =>
  Object.assign(new URL(url), { port: new URL(replica.url).port }).href;
