import { readdirSync, rmSync } from "node:fs";
import { Readable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { fileBlobs } from "../../server/platform/blobs.ts";
import { scratchDir } from "../support/service.ts";

test("a large download cannot fill the service's disk, and a small one still fits", async () => {
  const root = scratchDir("blobs");
  onTestFinished(() => rmSync(root, { recursive: true }));
  const put = (key: string, MiB: number, reserveBytes: number) =>
    fileBlobs(root, reserveBytes).put(key, Readable.from(Array(MiB).fill(Buffer.alloc(2 ** 20))));
  await expect(put("refused", 17, Number.POSITIVE_INFINITY)).rejects.toMatchObject({ code: "disk_full" });
  await Promise.all([put("small", 16, Number.POSITIVE_INFINITY), put("large", 17, 0)]);
  expect(readdirSync(root).sort()).toEqual(["large", "small"]);
});
