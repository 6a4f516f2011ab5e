// Plain installs: commands whose output follows from manifests and lockfiles alone. Whatever is not known to be one is not.
import { resolve } from "node:path";
import { type BytePath, parentOf, toBytePath } from "../../../sync/paths.ts";
import { textOf } from "./files.ts";
import { packagesReadSources, programsOf } from "./packages.ts";

export interface Install {
  /** Globs from dir, and absolute paths. */
  manifests: string[];
  /** The project brings code or sources of its own into the install. */
  readsSources: boolean;
}

interface Installer {
  /** All of one command, with single spaces. */
  command: RegExp;
  inspect(dir: BytePath, command: string, cmd: string): Install;
}

/** Switches, and options whose value is a word or an address. None of them names a file or another folder. */
const commandOf = (start: string, switches: string, options = "(?!)") =>
  new RegExp(
    `^(?:${start})(?: (?:-q|--quiet|--silent|-v|--verbose|--offline|--no-progress|${switches}|(?:${options})[= ](?:\\w[\\w,:-]*|https?://[\\w.:/@-]+)))*$`,
  );

const hasAny = (dir: BytePath, names: string[]) => names.some((name) => textOf(`${dir}/${name}`));
const holds = (dir: BytePath, names: string[], pattern: RegExp) =>
  names.some((name) => pattern.test(textOf(`${dir}/${name}`)));

const PACKAGE_LOCKS = ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"];
const PACKAGE_FILES = [
  ...PACKAGE_LOCKS,
  "**/{package.json,.npmrc,*.patch,*.diff,*.prisma}",
  "{pnpm-workspace.yaml,.yarnrc,.yarnrc.yml,.nvmrc,.node-version,.pnp.cjs,.puppeteerrc*,prisma.config.*,patches}",
  ".yarn/{patches,plugins,releases}",
];
const PYTHON_FILES = [
  "**/pyproject.toml",
  "{uv.lock,uv.toml,poetry.lock,poetry.toml,.python-version,README*,LICEN[CS]E*}",
];
/** The project itself is installed as a link to its sources, unless something builds or copies them. */
const BUILDS_SOURCES =
  /^[ \t]*(dynamic|build|backend-path|find-links)\s*=|\bhooks\b|\bpath\s*=|file:|\[tool\.poetry\.build|build-backend\s*=(?!\s*["'](hatchling|uv_build|poetry\.|flit_core))|\b(directory|path) = "|type = "(directory|file)"/m;
const PIP = "(?:[\\w./-]*/)?(?:pip3?|python[\\d.]* -m pip|uv pip)";
const REQUIREMENTS = /(?:^|\s)(?:-[rc]|--requirement|--constraint)[ =]?\s*([\w./-]+)/g;
/** A name with versions, markers and hashes, or an index. All else may be a path. */
const FROM_AN_INDEX =
  /^([\w.-]*\w\s*(\[[\w\s,.-]*\]\s*)?([<>=!~;(][^@/$]*)?\\?|--hash[= ]\S+\s*\\?|(-i|--(extra-)?index-url)[= ]\s*https?:\S+)$/;

function requirementsOf(dir: BytePath, command: string): Install {
  const named = (text: string, from: BytePath) =>
    [...text.matchAll(REQUIREMENTS)].map(([, name = ""]) => resolve(from, name));
  const files = new Set(named(command, dir));
  let readsSources = files.size === 0;
  for (const file of files) {
    const lines = textOf(file)
      .split("\n")
      .map((line) => line.replace(/(^|\s)#.*/s, "").trim());
    for (const line of lines.filter(Boolean)) {
      const more = named(line, parentOf(file));
      for (const next of more) files.add(next);
      readsSources ||= !more.length && (!FROM_AN_INDEX.test(line) || /\.(whl|zip|gz|bz2|xz|tar|tgz)\b/.test(line));
    }
  }
  return { manifests: [...files, "{uv.toml,pyproject.toml,.python-version}"], readsSources };
}

const installers: Installer[] = [
  {
    command: commandOf(
      "npm (?:ci|clean-install|install|i)|(?:corepack )?(?:pnpm (?:install|i)|yarn(?: install)?)",
      "--(?:no-)?(?:audit|fund|optional|frozen-lockfile|update-notifier)|--(?:ignore-scripts|ignore-engines|prefer-offline|legacy-peer-deps|immutable|pure-lockfile|non-interactive|production|prod|force|foreground-scripts|workspaces|include-workspace-root|recursive)|-r",
      "--(?:omit|include|loglevel|reporter|registry|audit|fund|progress|network-timeout)",
    ),
    inspect: (dir, _command, cmd) => ({
      manifests: [...PACKAGE_FILES, ...programsOf(dir)],
      readsSources: !hasAny(dir, PACKAGE_LOCKS) || packagesReadSources(dir, cmd),
    }),
  },
  {
    command: commandOf(
      "uv sync|poetry (?:install|sync)",
      "--(?:frozen|locked|dev|no-dev|all-extras|all-groups|all-packages|no-install-project|no-install-workspace|no-root|no-interaction|no-ansi|sync|compile-bytecode)|-n",
      "--(?:extra|extras|group|no-group|with|without|only)",
    ),
    inspect: (dir) => ({
      manifests: PYTHON_FILES,
      readsSources:
        !hasAny(dir, ["uv.lock", "poetry.lock"]) ||
        hasAny(dir, ["setup.py", "setup.cfg", "hatch.toml"]) ||
        holds(dir, ["pyproject.toml", "uv.toml", "uv.lock", "poetry.lock"], BUILDS_SOURCES) ||
        holds(dir, ["uv.lock"], /editable = "(?!\.")/),
    }),
  },
  {
    command: commandOf(
      `${PIP} install`,
      "(?:-[rc]|--requirement|--constraint)[ =][\\w./-]+|--(?:no-cache-dir|no-deps|require-hashes|upgrade|user|break-system-packages|disable-pip-version-check)|-U|(?:--target|-t)[ =][\\w./-]+",
      "-i|--(?:extra-)?index-url",
    ),
    inspect: requirementsOf,
  },
  {
    command: commandOf(
      "bundle(?: install)?",
      "--(?:deployment|frozen|local)|-j\\d+|--path[ =][\\w./-]+",
      "-j|--(?:jobs|retry|without|with)",
    ),
    inspect: (dir) => ({
      manifests: ["{Gemfile,Gemfile.lock,.ruby-version,.tool-versions}", ".bundle/config", "vendor/cache"],
      readsSources:
        !hasAny(dir, ["Gemfile.lock"]) ||
        holds(dir, ["Gemfile.lock"], /^PATH|remote: (?!https?:|git@)/m) ||
        holds(
          dir,
          ["Gemfile"],
          /^[^#\n]*(\b(gemspec|path|require_relative|load|File|Dir|IO)\b|eval|`|%x)|^[ \t]*require\b/m,
        ),
    }),
  },
  {
    command: commandOf("cargo fetch", "--locked|--frozen", "--target"),
    inspect: (dir) => ({
      manifests: ["**/Cargo.toml", "{Cargo.lock,rust-toolchain,rust-toolchain.toml}", ".cargo/config*"],
      readsSources: !hasAny(dir, ["Cargo.lock"]),
    }),
  },
  {
    command: commandOf("go mod download", "-x|all"),
    inspect: (dir) => ({
      manifests: ["**/{go.mod,go.sum,go.work,go.work.sum}"],
      readsSources: !hasAny(dir, ["go.mod", "go.work"]) || holds(dir, ["go.mod", "go.work"], /\.\.\/|=>\s*\//),
    }),
  },
];

/** These read nothing of the project, and may stand beside an install. */
const PREPARATION = new RegExp(
  `^(?:(?:python[\\d.]* -m venv|uv venv)(?: [\\w./-]+)?|(?:\\.|source) [\\w./-]*venv/bin/activate|${PIP} install(?: -q)? (?:-U|--upgrade)(?: (?:pip|wheel|setuptools))+)$`,
);
/** Settings that only say where things go. Others can name a script to load. */
const SETTINGS =
  /^(?:(?:CI|NODE_ENV|HUSKY|GOMODCACHE|GOPATH|CARGO_HOME|BUNDLE_PATH|POETRY_VIRTUALENVS_IN_PROJECT)=(?:\$PWD)?[\w./-]* )+/;

/** Nothing for a command that does anything but install. */
export function installOf(dir: BytePath, cmd: string): Install | undefined {
  const plain = toBytePath(cmd.trim()).replace(/[ \t]+/g, " ");
  const installs: Install[] = [];
  for (const part of plain.split("&&")) {
    const command = part.trim().replace(SETTINGS, "");
    const installer = installers.find((installer) => installer.command.test(command));
    if (PREPARATION.test(command)) continue;
    if (!installer) return undefined;
    installs.push(installer.inspect(dir, command, plain));
  }
  if (!installs.length) return undefined;
  return {
    manifests: installs.flatMap(({ manifests }) => manifests),
    readsSources: installs.some(({ readsSources }) => readsSources),
  };
}
