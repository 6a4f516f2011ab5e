import express, { type Request, type Response } from "express";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isLoopback } from "../../sdk/loopback.ts";
import { checkTransport, proxyOnly } from "../../server/doors/transport.ts";
import { migrate, openSqlite } from "../../server/platform/database.ts";
import type { Settings } from "../../server/settings.ts";
import { safeNext } from "../../server/signin/cookies.ts";
import { networkOf } from "../../server/signin/limits.ts";
import type { Connections } from "../../server/signin/oauth/connections.ts";
import { recordStore } from "../../server/signin/oauth/store.ts";
import { type SignInTables, signInMigrations } from "../../server/signin/tables.ts";

test("`next` never leads to another site", () => {
  const pieces = fc.array(
    fc.constantFrom("/", "\\", ".", "..", "%2e", "\t", "\n", "@", ":", "?", "https:", "example.test"),
  );
  const staysHere = (parts: string[]) =>
    new URL(safeNext(`/${parts.join("")}`), "https://own.test").host === "own.test";
  fc.assert(fc.property(pieces, staysHere), { seed: 1, numRuns: 5000 });
  expect(safeNext("/connect?user_code=A-B#c")).toBe("/connect?user_code=A-B#c");
});

test("only this machine's own names count as loopback", () => {
  const own = ["localhost", "app.localhost", "127.0.0.1", "127.9.9.9", "::1", "[::1]", "::ffff:127.0.0.1"];
  const others = ["", "0.0.0.0", "::", "127.example.test", "localhost.example.test", "notlocalhost", "::ffff:10.0.0.1"];
  expect([...own, ...others].filter(isLoopback)).toEqual(own);
});

test("a new IPv6 address in the same network is no way round a limit", () => {
  expect(networkOf("2001:db8::1")).toBe(networkOf("2001:db8:0:0:9::2"));
  expect(networkOf("2001:db8::1")).not.toBe(networkOf("2001:db8:0:1::1"));
  expect(networkOf("::ffff:192.0.2.1")).toBe(networkOf("192.0.2.1"));
  expect(networkOf("::ffff:192.0.2.1")).not.toBe(networkOf("::ffff:192.0.2.2"));
});

test("listening beyond loopback needs HTTPS, our own or a named proxy's", () => {
  const check = (settings: Partial<Settings>) => () => checkTransport({ host: "::", ...settings } as Settings);
  expect(check({ publicUrl: "https://example.test" })).toThrow("in the clear");
  expect(check({ trustProxy: "loopback", publicUrl: "http://example.test" })).toThrow("in the clear");
  expect(check({ trustProxy: "loopback" })).toThrow("--public-url");
  expect(check({ tlsCert: "cert" })).toThrow("both");
  expect(check({ trustProxy: "loopback", publicUrl: "https://example.test" })).not.toThrow();
  expect(check({ tlsCert: "cert", tlsKey: "key" })).not.toThrow();
});

test("a port that is open for a proxy serves no other peer in the clear", () => {
  const app = express().set("trust proxy", "192.0.2.0/24");
  const from = (remoteAddress: string, path: string) => () =>
    proxyOnly({ app, path, socket: { remoteAddress } } as unknown as Request, {} as Response, () => {});
  expect(from("198.51.100.1", "/mcp")).toThrow("only to the proxy");
  expect(from("198.51.100.1", "/healthz")).not.toThrow();
  expect(from("::ffff:192.0.2.9", "/mcp")).not.toThrow();
});

test("of two requests that have both found a code unused, one gets it", async () => {
  const database = openSqlite(":memory:");
  await migrate(database, signInMigrations);
  const codes = recordStore(database.withTables<SignInTables>(), {} as Connections, "AuthorizationCode");
  await codes.upsert("code", { jti: "code", clientId: "a" }, 60);
  const uses = await Promise.allSettled([codes.consume("code"), codes.consume("code")]);
  expect(uses.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  await expect(codes.consume("code")).rejects.toThrow("invalid_grant");
});
