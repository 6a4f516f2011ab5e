// The chart, installed on a new cluster: two replicas on real PostgreSQL and SeaweedFS.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { Client } from "../../../sdk/client.ts";
import { mirrorProxy } from "../../drivers/mirror-relay.ts";
import { startRegistry } from "../../drivers/registry.ts";
import { listen } from "../../network/support.ts";
import { startPostgres, startS3 } from "../../replicas/stores.ts";
import { eventually, root } from "../../support/service.ts";
import { PATIENCE_MS, startCluster } from "./cluster.ts";
import { BRIDGE } from "./files.ts";
import { placeDockerToolchain } from "./toolchain.ts";

export const BOXES = "--namespace=sandbox-boxes";
const SERVICE = "--selector=app.kubernetes.io/name=parallelsandbox";
const NODE_PORT = 30_080;

export type Release = Awaited<ReturnType<typeof installRelease>>;

interface Choices {
  pool: number;
  env?: Record<string, string | number>;
  /** Whether boxes may have the docker toolchain. */
  privileged?: boolean;
}

export async function installRelease({ pool, env = {}, privileged }: Choices) {
  const starting = [startCluster(), startPostgres(), startS3(), startRegistry()] as const;
  const close = async () => void (await Promise.allSettled(starting.map(async (part) => (await part).close())));

  async function install() {
    const [cluster, postgres, s3, registry] = await Promise.all(starting);
    const { doorway, create, helm, kubectl, image } = cluster;
    const key = randomBytes(24).toString("hex");
    const database = await postgres.newDatabase();
    const s3Url = s3.newUrl();
    const stringData = {
      PARALLELSANDBOX_DATABASE_URL: await doorway.offer(database),
      PARALLELSANDBOX_S3_URL: await doorway.offer(s3Url),
      PARALLELSANDBOX_REGISTRY_URL: await doorway.offer(registry.url),
      PARALLELSANDBOX_SECRETS_KEY: randomBytes(24).toString("hex"),
      PARALLELSANDBOX_ADMIN_KEY: key,
      HTTPS_PROXY: await doorway.offer(`http://127.0.0.1:${await listen(await mirrorProxy())}`),
      NO_PROXY: BRIDGE,
    };
    await create({ apiVersion: "v1", kind: "Secret", metadata: { name: "parallelsandbox" }, stringData });
    const url = `http://127.0.0.1:${await doorway.reach("10.200.0.11", NODE_PORT)}`;
    // No image can be built here in seconds. The box's own has Node, and the checkout is mounted into it.
    await helm(["install", "sandbox", join(root, "deploy/helm")], {
      image,
      volumes: [{ name: "app", hostPath: { path: "/run/app" } }],
      volumeMounts: [{ name: "app", mountPath: "/app", readOnly: true }],
      publicUrl: url,
      trustProxy: `${BRIDGE}/14`,
      service: { type: "NodePort", nodePort: NODE_PORT },
      boxes: { image, pool, runtimeClass: "whole", reserve: 0.01, privileged },
      env,
    });
    const client = new Client(async () => ({ url, key }));

    /** Waits until both are ready, and gives a way to each. */
    async function replicas() {
      const pods = await eventually(async () => {
        const all = await cluster.pods(SERVICE);
        const ready = all.filter(
          (pod) => pod.status?.containerStatuses?.[0]?.ready && !pod.metadata?.deletionTimestamp,
        );
        if (ready.length === 2) return ready;
        throw new Error(`The replicas are not ready: ${JSON.stringify(all.map((pod) => pod.status))}`);
      }, PATIENCE_MS);
      const found = [];
      for (const pod of pods) {
        const own = `http://127.0.0.1:${await doorway.reach(pod.status?.podIP ?? "", 7420)}`;
        found.push({ pod, url: own, key, client: new Client(async () => ({ url: own, key })) });
      }
      return found;
    }

    /** The address of the replica that the box's calls are passed to. */
    const holderOf = async (id: string): Promise<string> =>
      (await postgres.query(`select host from holders join replicas on id = replica where key = '${id}'`, database))[0]
        ?.host;
    /** As if nobody had used the box for an hour. */
    const age = (id: string) =>
      postgres.query(`update boxes set "lastUsedAt" = "lastUsedAt" - 3600000 where id = '${id}'`, database);

    async function untilServed() {
      await replicas();
      await eventually(() => client.call("whoami", {}));
    }

    /** Kills both replicas at once. */
    async function restart() {
      const before = (await replicas()).map(({ pod }) => pod);
      await Promise.all(before.map(cluster.kill));
      const containers = before.map((pod) => pod.status?.containerStatuses?.[0]?.containerID);
      await eventually(async () => {
        for (const { status } of await cluster.pods(SERVICE))
          if (containers.includes(status?.containerStatuses?.[0]?.containerID)) throw new Error("Not yet restarted.");
      }, PATIENCE_MS);
      await untilServed();
    }

    await Promise.all([untilServed(), privileged && placeDockerToolchain(s3Url)]);
    const log = () => kubectl("logs", SERVICE, "--tail=40", "--prefix");
    return { cluster, url, key, client, replicas, restart, holderOf, age, log, close };
  }

  return install().catch(async (error) => {
    await close();
    throw error;
  });
}
