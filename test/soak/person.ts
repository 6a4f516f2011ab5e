// The person at the app, who reaches the service past the proxy.
import type { World } from "./world.ts";

/** The headers that a signed-in browser sends. No connection is kept, since it would count as a leak. */
export async function signIn({ url, client }: World["service"]): Promise<Record<string, string>> {
  const link = await client.call("signin_link", {});
  const { headers } = await fetch(link.url, { method: "POST", headers: { origin: url }, redirect: "manual" });
  const cookies = headers.getSetCookie().map((cookie) => cookie.split(";")[0]);
  return { origin: url, cookie: cookies.join("; "), connection: "close" };
}

/** Sends `text` in the request, and tells the ledger if that is acknowledged. Resolves to the answer's JSON, if so. */
export async function tell(world: World, text: string, path: string, request: RequestInit) {
  const { service, person, ledger, disk } = world;
  const from = Date.now();
  const answer = await fetch(service.url + path, { ...request, headers: person }).catch(() => undefined);
  const json = (await answer?.json().catch(() => {})) as { noteId?: string; code?: string; error?: string } | undefined;
  if (!json || (json.code === "disk_full" && disk.wasFullSince(from))) return undefined;
  if (json.code) return void ledger.violate("wrong error", `${path} gave ${json.code}: ${json.error}`);
  ledger.notes.add(text);
  return json;
}
