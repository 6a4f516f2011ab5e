import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { startWithDefaults } from "../../adapter/project-file.ts";
import { newHome } from "../clients/support.ts";

test("the project's file does not replace what a fork inherits", async () => {
  const { home, write } = newHome();
  write("parallelsandbox.json", '{"secrets": ["TOKEN"]}');
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(home);
  onTestFinished(() => cwd.mockRestore());
  const sent = (args: object) => startWithDefaults(args, async (final) => final as object);
  expect(await sent({})).toMatchObject({ secrets: ["TOKEN"] });
  expect(await sent({ from: "sbx-parent" })).toEqual({ from: "sbx-parent" });
});

test("a file that is not UTF-8 is refused, not misread", async () => {
  const { home } = newHome();
  writeFileSync(join(home, "parallelsandbox.json"), Buffer.from('{"goal": "Café"}', "latin1"));
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(home);
  onTestFinished(() => cwd.mockRestore());
  await expect(startWithDefaults({}, async () => ({}))).rejects.toThrow(/parallelsandbox.json: .*utf-8/);
});
