import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, resolve } from "node:path";
import { messageOf, SandboxError } from "../../../tools/errors.ts";
import { shellWord } from "../../../tools/shell-word.ts";
import { findCgroupHome, missingControllers } from "./cgroup-home.ts";
import { readText } from "./files.ts";
import { debianKeyring } from "./layer.ts";
import { boxIds, hostPath, isRoot, outputOf, ownerShell, ownUnshare } from "./shell.ts";

export interface Lack {
  what: string;
  why: string;
  fix: string;
}

/** A lack, and how root can mend it: with a Debian package, or by a script. */
export interface Need extends Lack {
  package?: string;
  script?: string;
}

const bySetup = "Run `parallelsandbox setup`.";

export const findProgram = (name: string): string | undefined =>
  (name.includes("/") ? ["."] : hostPath.split(":")).map((dir) => resolve(dir, name)).find(existsSync);

function packageNeeds(runtime: string): Need[] {
  const wanted = [
    {
      name: "runc",
      there: runtime !== "runc" || findProgram("runc"),
      why: "It starts each box in its own namespaces.",
    },
    { name: "mmdebstrap", there: findProgram("mmdebstrap"), why: "It builds the box image from Debian's packages." },
    { name: "debian-archive-keyring", there: existsSync(debianKeyring), why: "It vouches for the image's packages." },
    { name: "mount", there: findProgram("mount"), why: "It puts a box's disk together." },
    { name: "iproute2", there: findProgram("ip"), why: "It gives a box its address." },
    { name: "nftables", there: findProgram("nft"), why: "It leads a box's connections to the service." },
    { name: "uidmap", there: isRoot || findProgram("newuidmap"), why: "It gives boxes user ids that are not yours." },
  ];
  return wanted
    .filter(({ there }) => !there)
    .map(({ name, why }) => ({
      what: `the package ${name}`,
      why,
      fix: findProgram("apt-get") ? bySetup : `Install ${name} with this system's package manager.`,
      package: name,
    }));
}

function rangeNeed(file: "subuid" | "subgid"): Need[] {
  const { username, uid } = userInfo();
  const ranges = [...readText(`/etc/${file}`).matchAll(/^([^:\n]+):(\d+):(\d+)/gm)].map(([, owner, first, count]) => ({
    own: owner === username || owner === String(uid),
    end: Number(first) + Number(count),
    count: Number(count),
  }));
  const what = `a range of 65,536 ids for ${username} in /etc/${file}`;
  const why = "The users of a box, its root included, are these ids on the host.";
  // unshare takes the first range that a user has.
  const own = ranges.find((range) => range.own);
  if (own) return own.count > boxIds.count ? [] : [{ what, why, fix: "Widen that user's first range in the file." }];
  const first = Math.max(100_000, ...ranges.map((range) => range.end));
  const script = `usermod --add-${file}s ${first}-${first + 65_535} ${shellWord(username)}`;
  return [{ what, why, fix: bySetup, script }];
}

const restrictsNamespaces = () => readText("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").startsWith("1");

/** Children keep the profile, so the runtime needs none of its own. */
function appArmorNeed(): Need {
  const profile = `abi <abi/4.0>,
profile parallelsandbox ${dirname(ownUnshare)}/unshare-* flags=(unconfined) {
  userns,
}`;
  const file = "/etc/apparmor.d/parallelsandbox";
  return {
    what: "an AppArmor profile that allows user namespaces",
    why: `This system denies them to programs without one. The profile covers only ${ownUnshare}, a copy of unshare that only you may run.`,
    fix: bySetup,
    script: [
      `install -D -o ${userInfo().uid} -m 500 /usr/bin/unshare ${ownUnshare}`,
      `echo ${shellWord(profile)} >${file}`,
      `apparmor_parser --replace ${file}`,
    ].join("\n"),
  };
}

/** Kernels and containers refuse namespaces in many ways, so this tries one. */
async function namespaceNeeds(): Promise<Need[]> {
  const trial = ownerShell(`mount -n -t tmpfs trial /dev/pts${isRoot ? "; unshare --user true" : ""}`, [], {
    unshare: ["--mount"],
  });
  const refusal = await outputOf(trial).then(() => "", messageOf);
  if (!refusal) return [];
  if (!isRoot && restrictsNamespaces()) return [appArmorNeed()];
  return [
    {
      what: "the right to make user and mount namespaces",
      why: `Boxes are made of them, and a trial failed: ${refusal}`,
      fix: "Use a machine or VM with util-linux 2.38 or later and user.max_user_namespaces above 0. A container must be privileged.",
    },
  ];
}

export async function hostNeeds(runtime = "runc"): Promise<Need[]> {
  if (process.platform !== "linux")
    return [
      {
        what: "Linux",
        why: "The local driver makes boxes out of Linux namespaces.",
        fix: "Run the service on a Linux machine or VM, such as WSL 2, and point the adapter at it.",
      },
    ];
  const needs = [...packageNeeds(runtime), ...(isRoot ? [] : [...rangeNeed("subuid"), ...rangeNeed("subgid")])];
  if (runtime !== "runc" && !findProgram(runtime))
    needs.push({ what: `the runtime ${runtime}`, why: "--runtime names it.", fix: "Install it, or correct the name." });
  return needs.length > 0 ? needs : namespaceNeeds();
}

/** What the host lacks to run boxes. */
export const checkHost = async (): Promise<Lack[]> =>
  (await hostNeeds()).map(({ what, why, fix }) => ({ what, why, fix }));

const without: Record<string, string> = {
  memory: "A box's memory is limited for each process, and not in total.",
  pids: "Tasks are limited for each box, and not for all together.",
  cpu: "A box's CPU is not limited.",
};

/** What boxes run without on this host. Unlike a lack, it stops nothing. */
export function hostCaveats(): Lack[] {
  const missing = process.platform === "linux" ? missingControllers(findCgroupHome()) : [];
  if (missing.length === 0) return [];
  return [
    {
      what: `cgroup controllers that this user may use: ${missing.join(", ")}`,
      why: missing.map((name) => without[name]).join(" "),
      fix: "Run the service as root, or in a systemd login on a host with cgroup v2.",
    },
  ];
}

export function setupNeeded(lacks: Lack[]): SandboxError {
  const causes = lacks.map(({ what, why }) => `This machine lacks ${what}. ${why}`);
  return new SandboxError("setup_needed", causes.join("\n"), [...new Set(lacks.map(({ fix }) => fix))].join(" "));
}

export async function requireHost(runtime: string): Promise<void> {
  const needs = await hostNeeds(runtime);
  if (needs.length > 0) throw setupNeeded(needs);
}
