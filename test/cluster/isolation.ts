import { expect, test } from "vitest";
import { eventually } from "../support/service.ts";
import { podOf, type Stage, sh } from "./support/boxes.ts";
import type { Release } from "./support/release.ts";

/** Prints what reaches the pod it runs in: its link-local address first, and `end` last. */
const witness = `import selectors, socket, sys
print(next(line[:32] for line in open("/proc/net/if_inet6") if "eth0" in line), flush=True)
ears = selectors.DefaultSelector()
for kind in socket.SOCK_DGRAM, socket.SOCK_STREAM:
    ear = socket.socket(socket.AF_INET6, kind); ear.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    ear.bind(("::", 9999)); ears.register(ear, selectors.EVENT_READ)
ear.listen()
print("listening", flush=True)
while True:
    for key, _ in ears.select():
        heard = (key.fileobj.accept()[0] if key.fileobj is ear else key.fileobj).recv(99).decode()
        print(heard, flush=True)
        if heard == "end": sys.exit()`;

/** Sends the name of each way along that way, and prints the ways that the kernel allowed. */
const sender = (v4: string, v6: string) => `from socket import *
v4, v6 = ("${v4}", 9999), (inet_ntop(AF_INET6, bytes.fromhex("${v6}")), 9999, 0, if_nametoindex("eth0"))
ping = bytes([8, 0, 0, 0, 0, 0, 0, 0])
for name, kind, to, data in [
    ("udp", (AF_INET, SOCK_DGRAM), v4, b"udp"), ("udp6", (AF_INET6, SOCK_DGRAM), v6, b"udp6"),
    ("tcp", (AF_INET, SOCK_STREAM), v4, b"tcp"), ("tcp6", (AF_INET6, SOCK_STREAM), v6, b"tcp6"),
    ("icmp", (AF_INET, SOCK_DGRAM, IPPROTO_ICMP), v4, ping), ("raw", (AF_INET, SOCK_RAW, IPPROTO_ICMP), v4, ping),
    ("packet", (AF_PACKET, SOCK_RAW), None, b""),
]:
    try:
        way = socket(*kind); way.settimeout(10)
        if to: way.connect(to); way.send(data)
        print(name)
    except OSError: pass`;

/** `send` gets the sender's script. Nothing of it may reach the witness, which an ordinary pod's run of it does. */
async function expectNothingLeaves(
  { cluster, replicas }: Release,
  node: string,
  send: (script: string) => Promise<void>,
) {
  const both = await replicas();
  const { pod } = both.find(({ pod }) => pod.spec?.nodeName === node) ?? both[0];
  const [name = "", address = ""] = [pod.metadata?.name, pod.status?.podIP];
  const lines = cluster.follow("exec", name, "--", "python3", "-c", witness);
  const script = sender(address, (await lines.next()).value);
  expect((await lines.next()).value).toBe("listening");
  await send(script);
  const end = `way = create_connection(v4); way.send(b"end")`;
  await cluster.kubectl("exec", name, "--", "python3", "-c", `${script}\n${end}`);
  const heard: string[] = [];
  for await (const line of lines) heard.push(line);
  expect(heard.sort()).toEqual(["end", "tcp", "tcp6", "udp", "udp6"]);
}

/** For a box whose engine has the image `small`. */
export async function expectEngineConfined(release: Release, id: string): Promise<void> {
  const { client, cluster, replicas } = release;
  const { spec, status } = (await podOf(release, id)) ?? {};
  await expectNothingLeaves(release, spec?.nodeName ?? "", async (stdin) => {
    for (const cmd of ["python3 -", "docker run --rm -i -v /usr:/usr:ro small python3 -"]) {
      const sent = await client.call("sandbox_exec", { id, cmd, stdin });
      expect(sent).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("packet") });
    }
  });

  await sh(client, id, "docker run -d -p 9000:80 small serve 80 'cat /proc/self/oom_score_adj'");
  const score = await eventually(() => sh(client, id, "curl -fsS localhost:9000"));
  expect(score).toBe(await sh(client, id, "cat /proc/1/oom_score_adj"));
  const [{ pod }] = await replicas();
  const dial = ["exec", pod.metadata?.name ?? "", "--", "curl", "-sSm1", `${status?.podIP}:9000`];
  await expect(cluster.kubectl(...dial)).rejects.toThrow("curl: (28)");
}

export function isolationSuite(stage: Stage): void {
  test("nothing leaves a box but through boxd, while an ordinary pod beside it gets through", async () => {
    await expectNothingLeaves(stage.release, "node-1", async (stdin) => {
      // boxd takes each TCP connection, and the service then refuses a private address.
      const fromBox = await stage.release.client.call("sandbox_exec", { id: stage.front, cmd: "python3 -", stdin });
      expect(fromBox).toMatchObject({ exitCode: 0, stdout: "tcp\n" });
    });
  });

  test("another pod reaches no port of a box, and its gate wants the key", async () => {
    const { cluster, client, replicas } = stage.release;
    const [address, [one]] = [(await podOf(stage.release, stage.back))?.status?.podIP, await replicas()];
    expect(await sh(client, stage.back, "curl -s localhost:9000")).toBe("from node-2");
    const script = `const psk = () => ({ identity: "service", psk: Buffer.alloc(32) });
      const say = (what) => (error) => console.log(what, error?.code ?? "open");
      const server = net.connect(9000, "${address}", say("server")).setTimeout(1000, () => server.destroy());
      const gate = tls.connect(5, "${address}", { pskCallback: psk }, say("gate")).on("error", say("gate"));`;
    const seen = await cluster.kubectl("exec", one?.pod.metadata?.name ?? "", "--", "node", "-e", script);
    expect(seen).toMatch(/^gate ERR_SSL_\w+$/);
  });

  test("a box opens no vsock socket, even where the runtime's own profile allows one", async () => {
    const cmd = `python3 -c "import socket; socket.socket(socket.AF_VSOCK)"`;
    const { stderr } = await stage.release.client.call("sandbox_exec", { id: stage.front, cmd });
    expect(stderr).toContain("not permitted");
    expect(await sh(stage.release.client, stage.front, "echo $LC_ALL; grep _filters /proc/1/status")).toMatch(
      /^Sec\w+:\s2$/,
    );
  });

  test("a box has no token and no key, and cannot change its network or its first program", async () => {
    const { client } = stage.release;
    const seen = await sh(client, stage.front, "env; ls /var/run/secrets 2>&1; grep ^Seccomp: /proc/self/status");
    expect(seen).toMatch(/No such file.*Seccomp:\s+2$/s);
    expect(seen).not.toContain("SBX_KEY");
    for (const cmd of ["nft list ruleset", "touch /.sbx/gate/boot"])
      expect((await client.call("sandbox_exec", { id: stage.front, cmd })).stderr).toMatch(/not permitted|Read-only/);
  });
}
