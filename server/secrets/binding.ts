// Where a bound secret may go, and how it gets into a request.
import type { IncomingHttpHeaders } from "node:http";
import { type Address, isListed } from "../../sdk/addresses.ts";

export interface Bound {
  value: string;
  placeholder: string;
}

export const isBoundTo = (hosts: string[], to: Address): boolean =>
  isListed(
    to,
    hosts.map((host) => (host.includes(":") ? host : `${host}:443`)),
  );

const fill = (text: string, secrets: Bound[], encode: (value: string) => string = String): string =>
  secrets.reduce((filled, { placeholder, value }) => filled.replaceAll(placeholder, () => encode(value)), text);

/** Leaves what a path may hold as it is, since servers that take a token there do not always decode it. */
export function fillUrl(url: string, secrets: Bound[]): string {
  const query = url.includes("?") ? url.indexOf("?") : url.length;
  const inPath = (value: string) => encodeURIComponent(value).replaceAll("%3A", ":");
  return fill(url.slice(0, query), secrets, inPath) + fill(url.slice(query), secrets, encodeURIComponent);
}

export function changeValues(headers: IncomingHttpHeaders, change: (value: string) => string): void {
  for (const [name, value = ""] of Object.entries(headers)) {
    headers[name] = Array.isArray(value) ? value.map(change) : change(value);
  }
}

/** git and `curl -u` send a token inside Basic credentials. */
export function fillHeader(value: string, secrets: Bound[]): string {
  const [, scheme, encoded] = /^(Basic +)([\w+/]+={0,2})$/i.exec(value) ?? [];
  const credentials = Buffer.from(encoded ?? "", "base64").toString("latin1");
  const filled = fill(credentials, secrets);
  return filled === credentials ? fill(value, secrets) : scheme + Buffer.from(filled, "latin1").toString("base64");
}
