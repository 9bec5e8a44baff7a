import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertFields } from "../sdk/support/assert.js";
import { algorithms, newLimiter, outcomes } from "./support/limiters.js";
import { onRedis, unique } from "./support/redis.js";

// Each of these changed a script. ratelimit.test.js covers 2.0.8 and the newest in depth.
const RELEASES = ["1.0.0", "1.0.3", "1.1.3", "1.2.1", "2.0.0", "2.0.5", "2.0.7", "2.0.8", "2.1.0"];
const DAY_MS = 86_400_000;

async function assertRefused(MultiRegionRatelimit) {
  for (const algorithm of ["fixedWindow", "slidingWindow"]) {
    const limiter = newLimiter(MultiRegionRatelimit, algorithm, { redis: [onRedis()], limit: 1 });

    await assert.rejects(limiter.limit("a"), (error) => /MultiRegionRatelimit is not served/.test(error.errors?.[0] ?? error));
  }
}

for (const release of RELEASES) {
  const { Ratelimit, MultiRegionRatelimit } = await import(`ratelimit-${release}`);
  const since = (first) => RELEASES.indexOf(release) >= RELEASES.indexOf(first);
  const limiterWith = (algorithm, options) => newLimiter(Ratelimit, algorithm, { redis: onRedis(), prefix: unique(), ...options });

  describe(release, { concurrency: true }, () => {
    for (const algorithm of algorithms) {
      it(`${algorithm} allows each identifier its limit`, async () => {
        const limiter = limiterWith(algorithm, { limit: 3 });
        const keepsLastToken = release === "1.0.0" && algorithm === "tokenBucket"; // the library's own mistake

        assert.deepEqual(await outcomes(limiter, "a", 4), [true, true, !keepsLastToken, false]);
        assertFields(await limiter.limit("b"), { success: true, limit: 3, remaining: 2 });
      });

      if (!since("1.1.3")) continue;

      it(`${algorithm} charges a cost, tells what remains, and resets`, async () => {
        const limiter = limiterWith(algorithm, { limit: 10 });
        const remaining = async () => {
          const reply = await limiter.getRemaining("a");
          return since("2.0.0") ? reply.remaining : reply;
        };

        assertFields(await limiter.limit("a", { rate: 7 }), { success: true, remaining: 3 });
        assert.equal(await remaining(), 3);
        await limiter.resetUsedTokens("a");
        assert.equal(await remaining(), 10);
      });

      if (!since("2.0.7")) continue;

      it(`${algorithm} takes a refund when nothing is left`, async () => {
        const limiter = limiterWith(algorithm, { limit: 2 });
        await limiter.limit("a", { rate: 2 });

        assertFields(await limiter.limit("a", { rate: -1 }), { success: true, remaining: 1 });
      });
    }

    if (since("1.1.3")) {
      it("tokenBucket charges a cost that it refuses", async () => {
        const limiter = limiterWith("tokenBucket", { limit: 2 });

        assertFields(await limiter.limit("a", { rate: 3 }), { success: false });
        assertFields(await limiter.limit("a"), { success: false });
      });
    }

    if (since("2.0.7")) {
      it("tokenBucket keeps a refund past its limit until the next refill", async () => {
        const limiter = limiterWith("tokenBucket", { limit: 2 });
        await limiter.limit("a", { rate: -2 });

        assertFields(await limiter.limit("a"), { success: true, remaining: 3 });
      });
    }

    it("cachedFixedWindow shares its count", async () => {
      const prefix = unique();
      const another = () => limiterWith("cachedFixedWindow", { prefix, limit: 5, ephemeralCache: new Map() });

      assertFields(await another().limit("a"), { remaining: 4 });
      assertFields(await another().limit("a"), { remaining: 3 });
    });

    it("reports usage, from events that expire", async (t) => {
      const [redis, prefix] = [onRedis(), unique()];
      const interval = t.mock.method(globalThis, "setInterval", () => {}); // 1.0.0 would keep the process alive
      const limiter = limiterWith("fixedWindow", { redis, prefix, limit: 2, analytics: true });
      interval.mock.restore();

      await outcomes(limiter, "a", 3);

      assert.deepEqual(await limiter.analytics.getUsage(Date.now() - DAY_MS), { a: { success: 2, blocked: 1 } });
      const [key] = await redis.keys(`${prefix}:events:*`);
      assert.ok((await redis.ttl(key)) > 0);
      if (since("1.1.3")) {
        const top = await limiter.analytics.getMostAllowedBlocked(24);
        assert.deepEqual([top.allowed, top.ratelimited ?? top.blocked], [[{ identifier: "a", count: 2 }], [{ identifier: "a", count: 1 }]]);
      }
    });

    it("is refused the multi-region limiter by name", () => assertRefused(MultiRegionRatelimit));
  });
}

it("tokenBucket of the newest release does not charge a cost that it refuses", async () => {
  const { Ratelimit } = await import("@upstash/ratelimit");
  const limiter = newLimiter(Ratelimit, "tokenBucket", { redis: onRedis(), prefix: unique(), limit: 2 });

  assertFields(await limiter.limit("a", { rate: 3 }), { success: false });
  assertFields(await limiter.limit("a"), { success: true, remaining: 1 });
});

it("the newest release is refused the multi-region limiter by name", async () => {
  const { MultiRegionRatelimit } = await import("@upstash/ratelimit");

  await assertRefused(MultiRegionRatelimit);
});
