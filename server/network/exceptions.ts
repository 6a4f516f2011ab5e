// The private addresses that boxes may reach all the same: the operator's, and the host's package mirrors.
import { type Address, addressOfUrl } from "../../sdk/addresses.ts";
import { SandboxError } from "../../tools/errors.ts";
import { packageMirrors } from "../image/index.ts";
import type { Handlers } from "../platform/call.ts";
import type { Context } from "../platform/context.ts";
import { exceptionKey } from "./addresses.ts";
import type { NetworkTables } from "./tables.ts";

const REMOVED = "exception removed";

function keyOf(text: string): string {
  const url = URL.parse(`http://${text}`);
  if (url) return exceptionKey(addressOfUrl(url));
  throw new SandboxError("invalid_argument", `${text} is not a valid address.`, "Give HOST:PORT.");
}

export function createExceptions({ db: database, settings, topics }: Context) {
  const db = database.withTables<NetworkTables>();
  const byFlag = settings.allowEgress.map(keyOf);
  /** Finding them runs programs, so it waits until a private address is asked for. */
  let mirrors: Promise<string[]> | undefined;

  async function allowed(): Promise<string[]> {
    const rows = await db.selectFrom("allowedAddresses").select("address").execute();
    return [...new Set([...byFlag, ...rows.map(({ address }) => address)])].sort();
  }

  async function isException(to: Address): Promise<boolean> {
    const key = exceptionKey(to);
    if ((await allowed()).includes(key)) return true;
    mirrors ??= packageMirrors().then((urls) => urls.map((url) => exceptionKey(addressOfUrl(new URL(url)))));
    return (await mirrors).includes(key);
  }

  const handlers: Handlers<"egress_allow"> = {
    async egress_allow(input) {
      const address = input.address && keyOf(input.address);
      if (address && input.remove) {
        if (byFlag.includes(address)) {
          throw new SandboxError("conflict", `--allow-egress allows ${address}.`, "Restart the service without it.");
        }
        await db.deleteFrom("allowedAddresses").where("address", "=", address).execute();
        topics.notify(REMOVED);
      } else if (address) {
        const insert = db.insertInto("allowedAddresses").values({ address });
        await insert.onConflict((conflict) => conflict.doNothing()).execute();
      }
      return { allowed: await allowed() };
    },
  };

  return { isException, handlers, onRemoval: (listener: () => void) => topics.subscribe(REMOVED, listener) };
}
