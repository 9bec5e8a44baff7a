import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import process from "node:process";
import { Redis } from "@upstash/redis";

assert.ok(process.env.UPSTASH_REDIS_REST_URL, "UPSTASH_REDIS_REST_URL is not set: run these tests with `go test ./e2e`");

/** Returns the official client, configured by the UPSTASH_REDIS_REST_* variables. */
export const onRedis = (options) => Redis.fromEnv(options);

/** Returns a client for the other address that `duepost dev` names. */
export const onCache = (options) => at(process.env.CACHE_URL, options);

/** Returns a client for any address that takes the same token. */
export const at = (url, options) => new Redis({ url, token: process.env.UPSTASH_REDIS_REST_TOKEN, ...options });

/** Returns a name that no other test uses. */
export const unique = () => `test-${randomUUID()}`;
