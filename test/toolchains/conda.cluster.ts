// A layer with programs from both conda-forge and Debian.
import { expect, test } from "vitest";
import { openSocket } from "../live/support.ts";
import { useService } from "../support/service.ts";
import { actor, asPerson } from "../teams/support.ts";
import { readyBox } from "./support.ts";

const service = useService(["--toolchains", "node-22,apt:hello"]);

test("a toolchain's program is found alike in the foreground, the background, a service, a build and a terminal", async () => {
  const [which, expected] = ["echo $(node -p process.versions.node | cut -c1-2) $(hello)", "22 Hello, world!"];
  const services = [{ name: "site", port: 80, cmd: `${which} >served; python3 -m http.server $PORT` }];
  const { id, exec, sh } = await readyBox(service, { services });
  const { bgId } = await exec(`${which} >behind`, { background: true });
  await service.client.call("sandbox_procs", { id, action: "wait", bgId });
  await sh("mkdir step");
  await service.client.call("sandbox_build", { id, dir: "step", cmd: `${which} >built`, out: ["built"] });
  expect(await sh(`${which}; curl -sS http://site/served; cat behind step/built`)).toBe(`${expected}\n`.repeat(4));
  const { headers } = await asPerson(actor(service.url, service.key));
  const terminal = await openSocket(`${service.url}/v1/boxes/${id}/terminal?wake`, headers);
  terminal.type(`${which}\n`);
  await terminal.shows(expected);
});

test("a layer keeps the box's own settings and package database, and no box's writes reach it or the base", async () => {
  const [first, plain] = [await readyBox(service, {}), await service.box({ toolchains: [] })];
  const settings = "ls -A /tmp /root; cat /etc/resolv.conf /etc/hosts /etc/apt/sources.list; npm config get prefix";
  expect(await first.sh(settings)).toBe(await plain.sh(settings));
  expect(await first.sh("dpkg -s hello git | grep ^Status")).toBe("Status: install ok installed\n".repeat(2));
  expect((await plain.exec("hello")).exitCode).toBe(127);
  await first.sh("echo broken >/usr/bin/hello; echo broken >/usr/bin/git");
  expect(await (await service.box()).sh("hello")).toBe("Hello, world!\n");
  expect(await plain.sh("git --version")).toContain("git version");
});
