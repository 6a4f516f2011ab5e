import { totalmem } from "node:os";
import { resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { z } from "zod";
import { defaultHome } from "../sdk/local-home.ts";
import { privateAddress } from "../tools/network.ts";
import { toolchain } from "../tools/toolchains.ts";
import { type KubeSettings, kubeFlags, kubeNamespaceFlag } from "./kube-flags.ts";
import { databaseFlag, type StorageSettings, storageFlags } from "./platform/storage-flags.ts";

export interface Settings extends StorageSettings, KubeSettings {
  data: string;
  port: number;
  host: string;
  publicUrl?: string;
  previewDomain?: string;
  tlsCert?: string;
  tlsKey?: string;
  trustProxy?: string;
  oidcIssuer?: string;
  oidcClientId?: string;
  oidcClientSecret?: string;
  driver?: "local" | "docker" | "kubernetes";
  boxImage?: string;
  baseImage: string;
  privilegedBoxes?: boolean;
  dockerAccounts: "own" | "all" | "none";
  runtime: string;
  toolchains: string[];
  baseRootfs?: string;
  registryUrl?: string;
  registryGib: number;
  idleSec: number;
  allowEgress: string[];
  proxyResolves?: boolean;
  stopAfterSec: number;
  pool: number;
  maxBoxes: number;
  maxBoxesPerAccount: number;
  callsPerMinute: number;
  boxDiskGib: number;
  buildCacheGib: number;
  historyDays: number;
  mediaDays: number;
  mediaGib: number;
  harnesses?: string;
  transcribeUrl?: string;
  transcribeModel: string;
  transcribeKey?: string;
}

const number =
  (min: number, max: number, whole = true) =>
  (text: string) => {
    const value = text.trim() ? Number(text) : Number.NaN;
    if (value >= min && value <= max && (!whole || Number.isInteger(value))) return value;
    throw new InvalidArgumentError(`Give a ${whole ? "whole " : ""}number from ${min} to ${max}.`);
  };

function origin(text: string): string {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && url.pathname === "/") return url.origin;
  throw new InvalidArgumentError("Give an address with no path, such as https://sandbox.example.com.");
}

/** Providers name either the API's base or the endpoint itself. */
function transcriptions(text: string): string {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new InvalidArgumentError("Give an address such as https://speech.example.com/v1.");
  }
  url.pathname = url.pathname.replace(/(\/audio\/transcriptions)?\/*$/, "/audio/transcriptions");
  return url.href;
}

/** The twin in the environment holds several, with commas between. */
const more = (schema: z.ZodType<string>) => (text: string, earlier: string[]) => {
  const given = schema.array().safeParse(text.split(/[\s,]+/).filter(Boolean));
  if (given.success) return [...earlier, ...given.data];
  throw new InvalidArgumentError(`${given.error.issues[0]?.message}.`);
};

/** It throws a plain error, since commander would repeat the value, and with it a password. */
function registryUrl(text: string): string | undefined {
  if (!text.trim()) return undefined;
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && !/%(?![\da-f]{2})/i.test(url.href)) return url.href;
  throw new Error("--registry-url: give https://USER:PASSWORD@HOST/PATH. In a password, write / as %2F and % as %25.");
}

function domain(text: string): string {
  const name = text
    .trim()
    .toLowerCase()
    .replace(/^\*?\./, "");
  if (/^([a-z\d-]+\.)*[a-z][a-z\d-]*(:\d{1,5})?$/.test(name)) return name;
  throw new InvalidArgumentError("Give a domain with no scheme, such as previews.example.com.");
}

/** Each flag has a twin in the environment: `--idle-sec` is `PARALLELSANDBOX_IDLE_SEC`. */
function flag(flags: string, description: string): Option {
  const option = new Option(flags, description);
  const twin = `PARALLELSANDBOX_${option.name().toUpperCase().replaceAll("-", "_")}`;
  // Commander turns a switch on whatever its variable says.
  const isOff = option.isBoolean() && /^(|0|false|no|off)$/i.test(process.env[twin]?.trim() ?? "unset");
  return isOff ? option : option.env(twin);
}

export const dataFlag = () =>
  flag("--data <dir>", "where the database, disks, files and keys are kept")
    .argParser((path) => resolve(path))
    .default(defaultHome());

export const driverFlag = () =>
  flag("--driver <name>", "what runs the boxes; default: local where it works, else docker").choices([
    "local",
    "docker",
    "kubernetes",
  ]);

export const imageFlags = () => [
  flag("--box-image <name>", "a ready box image, for Docker and Kubernetes; `parallelsandbox image` writes its recipe"),
  flag("--base-image <name>", "the Debian image in which Docker builds the box image").default("debian:trixie-slim"),
];

export const namespaceFlag = () => kubeNamespaceFlag(flag);
export const databaseUrlFlag = () => databaseFlag(flag);

/** An idle box takes far less; this leaves each one some room to work. */
const MEMORY_PER_BOX = 48 * 2 ** 20;

export function addServeFlags(command: Command): Command {
  const flags = [
    dataFlag(),
    ...storageFlags(flag, number(0, 65535)),
    flag("--port <number>", "0 picks a free one").argParser(number(0, 65535)).default(7420),
    flag("--host <address>", "the address to listen on").default("127.0.0.1"),
    flag("--public-url <url>", "the address that clients use, if it is another").argParser(origin),
    flag("--preview-domain <domain>", "previews get hosts under it; default: the public URL's host").argParser(domain),
    flag("--tls-cert <file>", "serve HTTPS with this certificate chain, in PEM"),
    flag("--tls-key <file>", "the certificate's key, in PEM"),
    flag("--trust-proxy <addresses>", "the proxy that does HTTPS, such as 10.0.0.0/8,loopback"),
    flag("--oidc-issuer <url>", "your company's OpenID provider"),
    flag("--oidc-client-id <id>", "this service's client id there"),
    flag("--oidc-client-secret <secret>", "its secret; give it in the environment, where `ps` does not show it"),
    driverFlag(),
    ...imageFlags(),
    flag(
      "--privileged-boxes",
      "on Docker and Kubernetes, allow the docker toolchain; such a box can leave its sandbox and its network rules",
    ),
    ...kubeFlags(flag, number(0.001, 1, false)),
    flag("--runtime <program>", "another OCI runtime; under gVisor or Kata, boxes have no network").default("runc"),
    flag("--toolchains <names>", "for boxes that name none; repeatable").argParser(more(toolchain)).default([]),
    flag("--docker-accounts <which>", "who gets the docker toolchain, which opens more of the kernel to a box")
      .choices(["own", "all", "none"])
      .default("own"),
    flag("--base-rootfs <file>", "a tar of your own Debian 13 root, for the local driver's boxes"),
    flag("--registry-url <url>", "your own image registry; give it in the environment").argParser(registryUrl),
    flag("--registry-gib <size>", "the images that an account keeps in the built-in one")
      .argParser(number(1e-5, 1e5, false))
      .default(20),
    flag("--idle-sec <seconds>", "when an unused box freezes").argParser(number(1, 1e8)).default(600),
    flag("--stop-after-sec <seconds>", "when a frozen box is stopped").argParser(number(1, 1e8)).default(86_400),
    flag("--allow-egress <host:port>", "a private address that boxes may reach; repeatable")
      .argParser(more(privateAddress))
      .default([]),
    flag("--proxy-resolves", "give HTTPS_PROXY names unchecked; for a proxy that refuses private ranges itself"),
    flag("--pool <count>", "boxes kept ready for the next start").argParser(number(0, 1000)).default(4),
    flag("--max-boxes <count>", "boxes that may exist at once, stopped ones aside")
      .argParser(number(1, 1e6))
      .default(Math.floor(totalmem() / MEMORY_PER_BOX)),
    flag("--max-boxes-per-account <count>", "the same for each account").argParser(number(1, 1e6)).default(1000),
    flag("--calls-per-minute <count>", "for each key or sign-in").argParser(number(1, 1e9)).default(60_000),
    flag("--box-disk-gib <size>", "the disk of a box of size 1")
      .argParser(number(0.01, 1e5, false))
      .default(20),
    flag("--build-cache-gib <size>", "how much output of sandbox_build an account keeps")
      .argParser(number(1e-5, 1e5, false))
      .default(10),
    flag("--history-days <days>", "how long ended boxes' records, usage and the audit log are kept")
      .argParser(number(35, 36_500))
      .default(400),
    flag("--media-days <days>", "how long screenshots and recordings are kept")
      .argParser(number(1e-5, 3650, false))
      .default(7),
    flag("--media-gib <size>", "how much of them an account keeps")
      .argParser(number(1e-5, 1e5, false))
      .default(5),
    flag("--harnesses <file>", "JSON that adds to the harnesses of sandbox_agent, or changes them"),
    flag("--transcribe-url <url>", "an OpenAI-compatible API that turns recordings into text").argParser(
      transcriptions,
    ),
    flag("--transcribe-model <name>", "the model to ask for there").default("whisper-1"),
    flag("--transcribe-key <key>", "its key; give it in the environment, where `ps` does not show it"),
  ];
  for (const option of flags) command.addOption(option);
  return command;
}
