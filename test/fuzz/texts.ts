// Each parser of free text, with the tokens that it looks for.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { type Format, json, toml } from "../../adapter/install/formats.ts";
import { parsePatch } from "../../app/box/patch.ts";
import { patternOf } from "../../boxd/builds/inputs/files.ts";
import { installOf } from "../../boxd/builds/inputs/installs.ts";
import { failureOf } from "../../boxd/failure.ts";
import { changesBetween, compact } from "../../boxd/screen/browser/outline-text.ts";
import { withInclude } from "../../cli/ssh-settings.ts";
import { terminalFilter, withoutQuestions } from "../../cli/terminal-text.ts";
import { androidKit } from "../../connector/devices/android.ts";
import { canonicalHost, isListed } from "../../sdk/addresses.ts";
import { plainText } from "../../server/commands/plain-text.ts";
import { readPages } from "../../server/docs/pages.ts";
import { htmlOf } from "../../server/docs/site.ts";
import { readDotenv } from "../../server/environments/dotenv.ts";
import { rowOf } from "../../server/logs/entry.ts";
import { isAllowed, originPattern } from "../../server/logs/origins.ts";
import { scrubber } from "../../server/platform/log-secrets.ts";
import { parseSince } from "../../server/platform/since.ts";
import { createCookies } from "../../server/previews/cookie.ts";
import { inward, outward } from "../../server/previews/headers.ts";
import { changeHead } from "../../server/previews/page-head.ts";
import { widenPolicy } from "../../server/previews/policy.ts";
import { parseImage } from "../../server/registry/names.ts";
import { fillHeader } from "../../server/secrets/binding.ts";
import { Masker } from "../../server/secrets/masker.ts";
import { firstWordOf } from "../../server/slack/commands.ts";
import { IgnoreRules } from "../../sync/ignore-rules.ts";
import { dir, offersOf, type Parse, refusal } from "./rig.ts";

const passage = {
  origin: "http://a.localhost",
  posesAs: "http://localhost",
  ports: [80],
  sibling: "http://b.localhost",
};
const arrival = { id: 1, accountId: "a", source: "a", skewMs: 0, mask: String };

const manifest = (name: string, cmd: string) => (text: string) => {
  writeFileSync(join(dir, name), text);
  try {
    installOf(dir, cmd);
  } catch (error) {
    // As the build's thread does, which names a path that the system refuses.
    throw failureOf(error).code === "internal" ? error : failureOf(error);
  } finally {
    writeFileSync(join(dir, name), "{}");
  }
};
for (const name of ["uv.lock", "Gemfile.lock", "yarn.lock", "package.json"]) writeFileSync(join(dir, name), "{}");

const masker = new Masker([{ value: "aaaaaaab", label: "*" }]);
const cuts = { cutStart: true, cutEnd: true };
/** Their caller refuses the file for any error, so only time and memory count. */
const edited = (format: Format) => (text: string) => {
  try {
    format.read(text);
    format.set(text, ["servers", "ours"], undefined);
  } catch (error) {
    throw refusal(error);
  }
};

/** `longest` is the most that can reach it, or as much as a real file holds. */
export const texts: Record<string, [longest: number, tokens: string[], parse: Parse]> = {
  "install command": [
    120_000,
    [" --audit", " -r", "&&", "CI=1 ", " --omit="],
    (text) => installOf(dir, `npm ci${text}`),
  ],
  "requirements.txt": [
    300_000,
    ["--hash ", "[", "==", "#", ";"],
    manifest("requirements.txt", "pip install -r requirements.txt"),
  ],
  "pyproject.toml": [300_000, ["path", "build-backend", "="], manifest("pyproject.toml", "uv sync")],
  Gemfile: [300_000, ["#", "eva", "gem "], manifest("Gemfile", "bundle install")],
  "pnpm-workspace.yaml": [
    300,
    ["packages:", "- ", "'", "[", "#", "!", "*"],
    (text) => manifest("pnpm-workspace.yaml", "pnpm i")(text.replaceAll("/", "a")),
  ],
  "package.json": [
    300,
    ['{"workspaces":', '{"packages":', '{"bin":', "}", "[", "]", "null"],
    manifest("package.json", "npm ci"),
  ],
  glob: [
    1000,
    ["*", "*a", "**/", "{a,b}", "(", ")", "[", "+(a)", "!"],
    (text) => patternOf(dir, text).matches(`${dir}/${"a".repeat(60)}`),
  ],
  ".gitignore": [
    4096,
    ["*", "*a", "**/", "[", "]", "!", "-"],
    (text) => new IgnoreRules().with(text, "a").ignores(`a/${"a".repeat(60)}`, false),
  ],
  "log entry": [
    500_000,
    ["at ", "(", "@", ":1", "http://a/", "?"],
    (text) => rowOf({ level: "error", msg: text, stack: text, url: "http://a/" }, arrival),
  ],
  "preview cookie": [
    16_000,
    ["psbx_preview=", ".", ";"],
    (text) => createCookies("key").read({ boxId: "a", label: "a" }, "http:", text),
  ],
  "request to a preview": [16_000, ["psbx_", ";", "="], (text) => inward({ cookie: text, referer: text }, passage)],
  "answer of a preview": [
    16_000,
    [";", "domain", "=", "http://localhost", ":"],
    (text) => outward({ "set-cookie": [text], location: text }, passage),
  ],
  "Slack command": [100_000, ["`", "*", "(", ")"], firstWordOf],
  dotenv: [100_000, ["A=", "'", "#", "export ", 'A="\n'], readDotenv],
  patch: [500_000, ["diff --git ", "a/", " b/", "@@ -1 +1 @@\n", "+++ ", "--- "], parsePatch],
  "command's output": [32_000, ["\x1b[", "\x1b]", "\x1b[A", "\x1b[2J", "\b", "a\b", ";"], plainText],
  "output on a terminal": [65_000, ["\x1b[", "\x1b", ";", "m"], (text) => terminalFilter()(Buffer.from(text))],
  scrollback: [256_000, ["\x1b[", "\x1b]", "\x1bP$q", ";"], (text) => withoutQuestions(Buffer.from(text))],
  "masked output": [100_000, ["aaab", "\n[… 1 bytes left out …]\n", "\ufffd"], (text) => masker.text(text, cuts)],
  "line of the service's log": [100_000, ["://", "?", "?a", "bearer ", "/r/", "@"], scrubber({})],
  "header with a bound secret": [16_000, ["Basic ", "=", "+"], (text) => fillHeader(text, [])],
  "head of a page": [
    250_000,
    ["<", "<a", "<!--", "<meta ", "<script>", "'", " content=", " http-equiv=content-security-policy "],
    (text) => buffer(changeHead(Readable.from([Buffer.from(text)]), { tags: "", policy: String })),
  ],
  "page's policy": [
    16_000,
    ["default-src ", "script-src ", ";", ",", "'none'"],
    (text) => widenPolicy(text, { origin: "http://a", appOrigin: "http://b", nonce: "n" }),
  ],
  "page's outline": [
    100_000,
    ["- generic:\n", " [ref=e1]", " [ref=", " - a\n"],
    (text) => changesBetween(text, compact(text.split("\n"))),
  ],
  origin: [1000, ["a://", "*.", ":*", "[", "%"], (text) => isAllowed([originPattern(text)], text)],
  host: [
    1000,
    ["[", "]", ":", ".", "*.", "0x"],
    (text) => isListed({ host: `${canonicalHost(text)}`, port: 1 }, [text]),
  ],
  "span of time": [1000, ["1h", "1.", "9", "T"], (text) => parseSince(text, 0)],
  "image's name": [1000, ["a-", "a_", ".", ":", "@sha256:"], (text) => parseImage("acc_a", text)],
  "ssh's settings": [100_000, ["# ParallelSandbox\n", "Include "], (text) => withInclude(text, "/a")],
  "client's JSON": [3000, ['{"a":', "}", "[", ",", "//", "/*", '{"servers":', "null"], edited(json)],
  "client's TOML": [3000, ["[", "]", "[servers]\n", "[servers.ours]\n", "a=", "a.", "{", "#"], edited(toml)],
  "page of the manual": [
    3000,
    ["# ", "[", "](", ")", "```", "|a|b\n|-|-\n", "|", "../", "- [a](b)\n"],
    (text) => {
      writeFileSync(join(dir, "README.md"), text);
      for (const page of readPages(dir).values()) htmlOf(page, page);
    },
  ],
  "avdmanager's list": [20_000, ["pixel_7\n", "(", "Warning: "], (text) => offersOf(androidKit, text)],
};
