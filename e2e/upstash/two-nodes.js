import assert from "node:assert/strict";
import process from "node:process";
import { it } from "node:test";
import { pluck } from "../sdk/support/assert.js";
import { algorithms, newLimiter, releases } from "./support/limiters.js";
import { at, onRedis, unique } from "./support/redis.js";

// Otherwise each node would get its hundred calls in one request.
const oneByOne = { enableAutoPipelining: false };
const nodes = [onRedis(oneByOne), at(process.env.OTHER_NODE_URL, oneByOne)];

for (const [release, Ratelimit] of Object.entries(releases)) {
  for (const algorithm of algorithms) {
    it(`${algorithm} of ${release} admits exactly 50 of 200 concurrent calls`, async () => {
      const prefix = unique();
      const limiters = nodes.map((redis) => newLimiter(Ratelimit, algorithm, { redis, prefix, limit: 50 }));

      const results = await Promise.all(Array.from({ length: 200 }, (_, i) => limiters[i % 2].limit("a")));

      const admitted = results.filter(({ success }) => success);
      assert.equal(admitted.length, 50);
      assert.deepEqual(new Set(pluck(admitted, "remaining")), new Set(Array(50).keys()));
    });
  }
}
