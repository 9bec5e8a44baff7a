import assert from "node:assert/strict";
import process from "node:process";
import { it } from "node:test";
import { Lock } from "@upstash/lock";
import { newLimiter, outcomes, releases } from "./support/limiters.js";
import { onCache, onRedis } from "./support/redis.js";

const CACHE_BYTES = Number(process.env.CACHE_BYTES);
const VALUE = "x".repeat(256 * 1024);

it("a cache filled to five times its size loses nothing but its own keys", async () => {
  const [redis, cache] = [onRedis(), onCache()];
  const lock = new Lock({ id: "lock", redis, lease: 600_000 });
  const limiter = newLimiter(releases["2.2.3"], "fixedWindow", { redis, limit: 1 });
  await Promise.all([redis.set("kept", "value"), redis.set("session", "value", { ex: 600 }), lock.acquire(), limiter.limit("a")]);
  const keys = Array.from({ length: (5 * CACHE_BYTES) / VALUE.length }, (_, i) => `page:${i}`);

  for (const key of keys) assert.equal(await cache.set(key, VALUE), "OK");

  const left = await cache.exists(...keys);
  assert.ok(left > 0 && left * VALUE.length <= CACHE_BYTES, `${left} of ${keys.length} keys are left`);
  assert.deepEqual(await redis.mget("kept", "session"), ["value", "value"]);
  assert.equal(await lock.getStatus(), "ACQUIRED");
  assert.deepEqual(await outcomes(limiter, "a", 1), [false]);
});
