// Loaded only for --s3-url.
import { Agent } from "node:http";
import { Agent as SecureAgent } from "node:https";
import { Readable } from "node:stream";
import {
  CreateBucketCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  PutObjectCommand,
  S3Client,
  type S3ServiceException,
} from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import type { Blobs } from "./blobs.ts";

/** With S3's 10,000 parts, a blob has 78 GiB at most. An upload holds three parts in memory. */
const PART_BYTES = 8 * 2 ** 20;

/** `s3://BUCKET/PREFIX` is Amazon's, and `https://HOST/BUCKET/PREFIX` any other store's. */
function placeOf(url: URL) {
  const isAmazon = url.protocol === "s3:";
  const path = url.pathname.split("/").filter(Boolean).map(decodeURIComponent);
  const [Bucket, ...prefix] = isAmazon ? [url.host, ...path] : path;
  const [accessKeyId, secretAccessKey] = [decodeURIComponent(url.username), decodeURIComponent(url.password)];
  const client = new S3Client({
    region: url.searchParams.get("region") ?? process.env.AWS_REGION ?? "us-east-1",
    followRegionRedirects: true,
    ...(!isAmazon && { endpoint: url.origin, forcePathStyle: true }),
    ...(accessKeyId && { credentials: { accessKeyId, secretAccessKey } }),
    // Not every store knows the newer checksums.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    // The default of 50 would let slow downloads hold up all others.
    requestHandler: {
      httpAgent: new Agent({ keepAlive: true }),
      httpsAgent: new SecureAgent({ keepAlive: true }),
      connectionTimeout: 10_000,
      // Until the answer begins. By default a store that has fallen silent is waited for without end.
      requestTimeout: 120_000,
      throwOnRequestTimeout: true,
    },
  });
  return { client, Bucket, keyOf: (key: string) => [...prefix, key].join("/") };
}

/** Makes the bucket if there is none. */
export async function s3Blobs(url: string): Promise<Blobs> {
  const { client, Bucket, keyOf } = placeOf(new URL(url));
  const statusOf = (error: S3ServiceException) => error.$metadata?.httpStatusCode;
  // HeadBucket would pass credentials that only read, and fail those that are held to the prefix.
  await client
    .send(new PutObjectCommand({ Bucket, Key: keyOf("writable"), Body: "yes" }))
    .catch((error) =>
      statusOf(error) === 404 ? client.send(new CreateBucketCommand({ Bucket })) : Promise.reject(error),
    )
    .catch((error) => {
      // Another replica made it at the same moment.
      if (statusOf(error) === 409) return;
      const cause = statusOf(error) === 403 ? "the store refuses these credentials" : error.message || error.code;
      throw new Error(`--s3-url: the bucket ${Bucket} cannot be used: ${cause}`);
    });

  return {
    async put(key, bytes) {
      let size = 0;
      async function* counted() {
        for await (const chunk of bytes) {
          size += Buffer.byteLength(chunk);
          yield Buffer.from(chunk);
        }
      }
      const params = { Bucket, Key: keyOf(key), Body: Readable.from(counted(), { objectMode: false }) };
      await new Upload({ client, params, partSize: PART_BYTES, queueSize: 2 }).done();
      return size;
    },

    async open(key, range) {
      const Range = range && `bytes=${range.start}-${range.end}`;
      return (await client.send(new GetObjectCommand({ Bucket, Key: keyOf(key), Range }))).Body as Readable;
    },

    async delete(key) {
      await client.send(new DeleteObjectCommand({ Bucket, Key: keyOf(key) })).catch((error) => {
        // Amazon's store deletes what is not there. Google's says so.
        if (error.name !== "NoSuchKey") throw error;
      });
    },
  };
}
