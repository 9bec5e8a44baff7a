import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { newLimiter, outcomes, releases } from "./support/limiters.js";
import { onRedis, unique } from "./support/redis.js";

const HOUR_MS = 3_600_000;

for (const [release, Ratelimit] of Object.entries(releases)) {
  for (const responseEncoding of ["base64", false]) {
    describe(`analytics of ${release} with base64 ${responseEncoding ? "on" : "off"}`, () => {
      const [redis, prefix] = [onRedis({ responseEncoding }), unique()];
      const limiter = newLimiter(Ratelimit, "slidingWindow", { redis, prefix, limit: 3, analytics: true });
      const { analytics } = limiter;

      before(async () => {
        await outcomes(limiter, "busy", 5, { geo: { country: "NZ" } });
        await outcomes(limiter, "quiet", 1, { geo: { country: "PE" } });
        await analytics.record({ identifier: "quiet", success: true, country: "PE", time: Date.now() - 10 * HOUR_MS });
        await analytics.record({ identifier: "banned", success: "denied", time: Date.now() - 30 * HOUR_MS });
      });

      it("reports each identifier's usage since a time", async () => {
        const busy = { success: 3, blocked: 2 };

        assert.deepEqual(await analytics.getUsage(Date.now() - 5 * HOUR_MS), { busy, quiet: { success: 1, blocked: 0 } });
        assert.deepEqual(await analytics.getUsage(Date.now() - 24 * HOUR_MS), { busy, quiet: { success: 2, blocked: 0 } });
        assert.deepEqual(Object.keys(await analytics.getUsage()).sort(), ["banned", "busy", "quiet"]);
      });

      it("reports usage hour by hour", async () => {
        const hours = await analytics.getUsageOverTime(72, "success");

        assert.equal(hours.length, 72);
        assert.deepEqual(totals(hours, "success"), { true: 5, false: 2, denied: 1 });
      });

      it("reports a series by any field", async () => {
        const yesterday = Date.now() - 24 * HOUR_MS;

        assert.deepEqual(totals(await analytics.series("identifier", yesterday), "identifier"), { busy: 5, quiet: 2 });
        assert.deepEqual(totals(await analytics.series("country", yesterday), "country"), { NZ: 5, PE: 2 });
      });

      it("reports who was most allowed, limited and denied", async () => {
        const busy = { identifier: "busy", count: 3 };

        assert.deepEqual(await analytics.getMostAllowedBlocked(72), {
          allowed: [busy, { identifier: "quiet", count: 2 }],
          ratelimited: [{ identifier: "busy", count: 2 }],
          denied: [{ identifier: "banned", count: 1 }],
        });
        assert.deepEqual((await analytics.getMostAllowedBlocked(72, 1)).allowed, [busy]);
      });

      it("does not keep events for ever", async () => {
        const keys = await redis.keys(`${prefix}:events:*`);

        assert.ok(keys.length >= 3);
        for (const key of keys) assert.ok((await redis.ttl(key)) > 0, key);
      });
    });
  }
}

/** Adds up a report's hours, since the test may have run across the end of one. */
function totals(hours, field) {
  const sums = {};
  for (const [value, count] of hours.flatMap((hour) => Object.entries(hour[field] ?? {}))) {
    sums[value] = (sums[value] ?? 0) + count;
  }
  return sums;
}
