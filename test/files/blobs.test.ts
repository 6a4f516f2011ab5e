import { readdirSync, rmSync, statfsSync } from "node:fs";
import { Readable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { fileBlobs } from "../../server/platform/blobs.ts";
import { scratchDir } from "../support/service.ts";

test("neither a large download nor many small ones can fill the service's disk", async () => {
  const root = scratchDir("blobs");
  onTestFinished(() => rmSync(root, { recursive: true }));
  const put = (key: string, MiB: number, reserveBytes: number) =>
    fileBlobs(root, reserveBytes).put(key, Readable.from(Array(MiB).fill(Buffer.alloc(2 ** 20))));
  const { bavail, bsize } = statfsSync(root);
  const free = bavail * bsize;
  await expect(put("refused", 18, 2 * free)).rejects.toMatchObject({ code: "disk_full" });
  await expect(put("refused too", 1, 8 * free)).rejects.toMatchObject({ code: "disk_full" });
  await Promise.all([put("small", 16, 2 * free), put("large", 18, 0)]);
  expect(readdirSync(root).sort()).toEqual(["large", "small"]);
});
