import { expect, test } from "vitest";
import { curl } from "../network/support.ts";
import { eventually } from "../support/service.ts";
import { podOf, type Stage, sh } from "./support/boxes.ts";
import { BOXES } from "./support/release.ts";

export function endingsSuite(stage: Stage): void {
  const untilExplained = (id: string, words: string) =>
    eventually(async () => {
      const status = await stage.release.client.call("sandbox_status", { id });
      expect(status).toMatchObject({ status: "frozen", statusReason: expect.stringContaining(words) });
    }, 120_000);

  test("an eviction is explained, and the box comes back with its whole root filesystem", async () => {
    const { back: id, release } = stage;
    await sh(release.client, id, "mkdir /data; for dir in /data /usr/local /root /work; do echo $dir >$dir/mark; done");
    await sh(release.client, id, "chown 1234 /data/mark; touch /etc/ld.so.preload");
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: id } };
    await release.cluster.create(eviction, `--raw=/api/v1/namespaces/sandbox-boxes/pods/${id}/eviction`);
    await untilExplained(id, "Its pod was evicted");
    await release.cluster.kubectl("cordon", "node-1");
    const cmd = "cat /{data,usr/local,root,work}/mark; stat -c %u /data/mark /etc/ld.so.preload";
    const { stdout, notices } = await release.client.call("sandbox_exec", { id, cmd });
    await release.cluster.kubectl("uncordon", "node-1");
    expect([stdout, notices]).toEqual(["/data\n/usr/local\n/root\n/work\n1234\n0\n", undefined]);
  });

  test("a lost node is explained, and a link's traffic starts the box on the other", async () => {
    const { back: id, front, release } = stage;
    const { kubectl, cutPower } = release.cluster;
    const { client } = release;
    await sh(client, id, "echo last >mark");
    await cutPower("node-2");
    // What the node controller does after a minute of silence.
    await kubectl("taint", "node", "node-2", "node.kubernetes.io/out-of-service=:NoExecute");
    await untilExplained(id, "Its node, node-2, was lost");
    expect(await eventually(() => sh(client, front, curl("api")), 120_000)).toBe("from node-2");
    expect(await client.call("sandbox_exec", { id, cmd: "cat mark" })).toMatchObject({
      stdout: "last\n",
      notices: [expect.stringContaining("folders that it made directly under /")],
    });
    expect((await podOf(release, id))?.spec?.nodeName).toBe("node-1");
  });

  test("a box whose volume was deleted fails, and gets no empty one in its place", async () => {
    const { back: id, release } = stage;
    const { kubectl } = release.cluster;
    // As a storage driver may, it keeps the claim for a while after the pod.
    const finalizers = (...names: string[]) =>
      kubectl("patch", BOXES, `pvc/${id}`, "--type=merge", "-p", JSON.stringify({ metadata: { finalizers: names } }));
    await finalizers("example.com/slow");
    await kubectl("delete", BOXES, "--wait=false", `pod/${id}`, `pvc/${id}`);
    await untilExplained(id, "Its pod was deleted");
    await expect(sh(release.client, id, "true")).rejects.toThrow("Its volume was deleted");
    await finalizers();
  });

  test("a stop gives the pod back and keeps the volume, and a purge leaves nothing", async () => {
    const { front: id, release } = stage;
    const objects = ["pod", "pvc", "secret"].map((kind) => `${kind}/${id}`);
    const left = () => release.cluster.kubectl("get", BOXES, "--ignore-not-found", "-oname", ...objects);
    await release.client.call("sandbox_stop", { id });
    expect(await left()).toBe(`persistentvolumeclaim/${id}\nsecret/${id}`);
    await release.client.call("sandbox_stop", { id, purge: true });
    await eventually(async () => expect(await left()).toBe(""));
  });
}
