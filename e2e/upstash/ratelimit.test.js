import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertFields } from "../sdk/support/assert.js";
import { waitFor } from "../sdk/support/wait.js";
import { algorithms, newLimiter, outcomes, releases } from "./support/limiters.js";
import { onCache, onRedis, unique } from "./support/redis.js";

for (const [release, Ratelimit] of Object.entries(releases)) {
  for (const algorithm of algorithms) {
    describe(`${algorithm} of ${release}`, () => {
      const limiterWith = (options) => newLimiter(Ratelimit, algorithm, { redis: onRedis(), prefix: unique(), ...options });

      it("allows each identifier its limit", async () => {
        const limiter = limiterWith({ limit: 2 });

        assertFields(await limiter.limit("a"), { success: true, limit: 2, remaining: 1 });
        assertFields(await limiter.limit("a"), { success: true, limit: 2, remaining: 0 });
        const refused = await limiter.limit("a");

        assertFields(refused, { success: false, limit: 2, remaining: 0 });
        assert.ok(refused.reset > Date.now());
        assertFields(await limiter.limit("b"), { success: true, remaining: 1 });
      });

      it("charges a cost, and takes a refund", async () => {
        const limiter = limiterWith({ limit: 10 });

        assertFields(await limiter.limit("a", { rate: 7 }), { success: true, remaining: 3 });
        assertFields(await limiter.limit("a", { rate: -2 }), { success: true, remaining: 5 });
        assertFields(await limiter.limit("a", { rate: 6 }), { success: false });
      });

      it("allows again as time passes", async () => {
        const limiter = limiterWith({ limit: 1, window: "300 ms" });
        const burst = () => Promise.all([limiter.limit("a"), limiter.limit("a")]);
        await waitFor("a refusal", async () => (await burst()).some(({ success }) => !success));

        assertFields(await limiter.blockUntilReady("a", 30_000), { success: true });
      });

      it("tells what remains without spending it", async () => {
        const limiter = limiterWith({ limit: 5 });
        assertFields(await limiter.getRemaining("a"), { remaining: 5, limit: 5 });

        const { reset } = await limiter.limit("a", { rate: 2 });

        assert.deepEqual(await limiter.getRemaining("a"), { remaining: 3, limit: 5, reset });
        assertFields(await limiter.limit("a"), { remaining: 2 });
      });

      it("resets one identifier", async () => {
        const limiter = limiterWith({ limit: 1 });
        await Promise.all([limiter.limit("a"), limiter.limit("ab")]);

        await limiter.resetUsedTokens("a");

        assert.deepEqual(await outcomes(limiter, "a", 2), [true, false]);
        assert.deepEqual(await outcomes(limiter, "ab", 1), [false]);
      });

      it("follows a dynamic limit until it is removed", async () => {
        const limiter = limiterWith({ limit: 1, dynamicLimits: true });

        await limiter.setDynamicLimit({ limit: 3 });

        assert.deepEqual(await limiter.getDynamicLimit(), { dynamicLimit: 3 });
        assertFields(await limiter.getRemaining("a"), { remaining: 3, limit: 3 });
        assert.deepEqual(await outcomes(limiter, "a", 4), [true, true, true, false]);

        await limiter.setDynamicLimit({ limit: false });

        assert.deepEqual(await limiter.getDynamicLimit(), { dynamicLimit: null });
        assert.deepEqual(await outcomes(limiter, "b", 2), [true, false]);
      });

      it("is refused on the cache", async () => {
        await assert.rejects(limiterWith({ limit: 1, redis: onCache() }).limit("a"), /use \/redis/);
      });
    });
  }

  it(`cachedFixedWindow of ${release} shares its count, in a key that expires`, async () => {
    const [redis, prefix] = [onRedis(), unique()];
    const another = () => newLimiter(Ratelimit, "cachedFixedWindow", { redis, prefix, limit: 5, ephemeralCache: new Map() });

    assertFields(await another().limit("a"), { success: true, remaining: 4 });
    assertFields(await another().limit("a"), { success: true, remaining: 3 });
    assertFields(await another().getRemaining("a"), { remaining: 3 });
    const [key] = await redis.keys(`${prefix}:*`);
    assert.ok((await redis.ttl(key)) > 0);
  });
}

it("2.2.3 resets no identifier but the one it names", async () => {
  const limiter = newLimiter(releases["2.2.3"], "fixedWindow", { redis: onRedis(), prefix: unique(), limit: 1 });
  const identifiers = ["[a]*", "[a]*:b", "ab"];
  const limitAll = () => Promise.all(identifiers.map((identifier) => outcomes(limiter, identifier, 1)));
  await limitAll();

  await limiter.resetUsedTokens("[a]*");

  assert.deepEqual(await limitAll(), [[true], [false], [false]]);
});
