import { createHash } from "node:crypto";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { exclusively, needProgram } from "../support/programs.ts";
import { root, run, scratchDir, TestService } from "../support/service.ts";

const user = "parallelsandbox-test";
const home = `/var/lib/${user}`;

const makeUser = `
id ${user} >/dev/null 2>&1 || useradd --system --create-home --home-dir ${home} --shell /usr/sbin/nologin ${user}
chmod 700 ${home}
for kind in subuid subgid; do
  grep -q ^${user}: /etc/$kind && continue
  first=$(awk -F: 'BEGIN { end = 100000 } $2 + $3 > end { end = $2 + $3 } END { print end }' /etc/$kind)
  usermod --add-\${kind}s $first-$((first + 65535)) ${user}
done`;

// The checkout and Node may lie in root's home, so the user gets copies, also of the libraries that a Node may keep
// beside it. All but the build is kept for the next run.
const install = `
kept=$1 app=$2 data=$3 node=$4; cd "$5"; shift 5
if [ ! -e "$kept/done" ]; then
  mkdir -p "$kept/bin" "$kept/lib/node_modules"
  cp -R --parents "$@" "$kept"
  cp "$node" "$kept/bin/node"
  ldd "$node" | grep -o "$(dirname "$node")/[^ ]*" | xargs -r cp -t "$kept/lib"
  cp -R "$(dirname "$node")/../lib/node_modules/npm" "$kept/lib/node_modules" || true
  chown -R ${user}: "$kept"; touch "$kept/done"
fi
cp -R dist package.json "$app"; ln -s "$kept/node_modules" "$app"
chown -R ${user}: "$app" "$data"`;

/** A command line that runs the command line program as a system user, whom this creates. */
async function installForUser(app: string, data: string): Promise<[string, ...string[]]> {
  await needProgram("newuidmap", "uidmap");
  const lock: { packages: Record<string, { dev?: boolean; integrity?: string }> } = JSON.parse(
    readFileSync(join(root, "package-lock.json"), "utf8"),
  );
  const needed = Object.entries(lock.packages).filter(
    ([path, { dev }]) => path && !dev && existsSync(join(root, path)),
  );
  const version = createHash("sha256").update(process.version + JSON.stringify(needed));
  const kept = join(home, version.digest("hex").slice(0, 12));
  const paths = needed.map(([path]) => path);
  await exclusively(user, `${makeUser}\n${install}`, kept, app, data, realpathSync(process.execPath), root, ...paths);
  const becomeUser = ["setpriv", `--reuid=${user}`, `--regid=${user}`, "--init-groups", "--reset-env"];
  return ["env", "--chdir=/", ...becomeUser, join(kept, "bin/node"), join(app, "dist/cli/main.js")];
}

/** A service that does not run as root, whoever runs the tests. */
export class OrdinaryUserService extends TestService {
  readonly #app = scratchDir("app");
  #installed?: Promise<[string, ...string[]]>;

  protected override command() {
    this.#installed ??= process.getuid?.() === 0 ? installForUser(this.#app, this.data) : super.command();
    return this.#installed;
  }

  async down(): Promise<void> {
    const [program, ...first] = await this.command();
    await run(program, [...first, "down", "--data", this.data]);
  }

  removeCopy = () => rm(this.#app, { recursive: true });
}
