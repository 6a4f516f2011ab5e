import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkedFile } from "../../server/reviews/report/file-types.ts";
import { tieToMarks } from "../../server/reviews/report/wording.ts";
import { inChunks } from "../support/chunks.ts";

const options = { seed: 6, numRuns: 200 };

test("a file's type is judged alike however it is cut into chunks, and its bytes pass unchanged", async () => {
  const heads = fc.constantFrom("\0\0\0 ftyp", "\0\0\0 fty", "ftyp", "");
  const property = fc.asyncProperty(
    heads,
    fc.uint8Array(),
    fc.integer({ min: 1, max: 9 }),
    async (head, rest, size) => {
      const bytes = Buffer.concat([Buffer.from(head), rest]);
      const reading = buffer(checkedFile("video/mp4", inChunks(bytes, size)).content);
      if (bytes.toString("latin1", 4, 8) === "ftyp") expect(await reading).toEqual(bytes);
      else await expect(reading).rejects.toThrow("is not the video/mp4");
    },
  );
  await fc.assert(property, options);
});

test("each mark of a recording is tied to one phrase, and to one that was being said if there is any", () => {
  const second = fc.nat(60);
  const phrases = fc.array(fc.tuple(second, fc.nat(5)), { minLength: 1 });
  const property = fc.property(phrases, fc.array(fc.tuple(fc.constantFrom("a", "b"), second)), (spans, moments) => {
    const speech = spans.map(([startSec, length]) => ({ startSec, endSec: startSec + length, text: "word" }));
    const pin = { kind: "pin" as const, text: "", area: { x: 0, y: 0, width: 0, height: 0 }, target: {} };
    const marks = moments.map(([recordingId, atSec]) => ({ ...pin, during: { recordingId, atSec } }));
    const segments = tieToMarks(speech, "a", marks);
    moments.forEach(([recordingId, atSec], index) => {
      const holders = segments.filter(({ marks }) => marks?.includes(index + 1));
      const isDuring = ({ startSec, endSec }: (typeof speech)[number]) => startSec <= atSec && atSec <= endSec;
      expect(holders.map(isDuring)).toEqual(recordingId === "a" ? [speech.some(isDuring)] : []);
    });
  });
  fc.assert(property, options);
});
