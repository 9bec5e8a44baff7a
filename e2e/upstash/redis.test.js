import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { describe, it } from "node:test";
import { assertBetween } from "../sdk/support/assert.js";
import { waitFor } from "../sdk/support/wait.js";
import { onCache, onRedis, unique } from "./support/redis.js";

for (const [path, connect] of Object.entries({ "/redis": onRedis, "/cache": onCache })) {
  for (const responseEncoding of ["base64", false]) {
    describe(`${path} with base64 ${responseEncoding ? "on" : "off"}`, () => {
      const redis = connect({ responseEncoding });
      describeValues(redis);
      describeCollections(redis);
      describeBatches(redis);
    });
  }
}

function describeValues(redis) {
  it("answers a ping", async () => {
    assert.equal(await redis.ping(), "PONG");
  });

  it("gives back what was set", async () => {
    const values = ["text", "OK", "", "naïve 日本 🙂\r\n\0", 1_000_000, -1.5, true, { cart: [1, { name: "é" }] }];
    const keys = values.map(unique);

    for (const [i, value] of values.entries()) {
      assert.equal(await redis.set(keys[i], value), "OK");
      assert.deepEqual(await redis.get(keys[i]), value);
    }

    assert.deepEqual(await redis.mget(...keys, unique()), [...values, null]);
  });

  it("sets on a condition", async () => {
    const key = unique();
    assert.equal(await redis.set(key, "never", { xx: true }), null);
    assert.equal(await redis.set(key, "first", { nx: true }), "OK");
    assert.equal(await redis.set(key, "never", { nx: true }), null);
    assert.equal(await redis.set(key, "second", { get: true }), "first");
  });

  it("expires keys", async () => {
    const key = unique();
    await redis.set(key, "value", { ex: 1000 });
    assertBetween(await redis.ttl(key), 900, 1000);
    await redis.setex(key, 2000, "value");
    assertBetween(await redis.ttl(key), 1900, 2000);
    assert.equal(await redis.expire(key, 3000), 1);
    assertBetween(await redis.pttl(key), 2_900_000, 3_000_000);

    assert.equal(await redis.pexpire(key, 20), 1);

    await waitFor("the key to expire", async () => (await redis.get(key)) === null);
    assert.equal(await redis.ttl(key), -2);
  });

  it("counts", async () => {
    const key = unique();
    assert.equal(await redis.incr(key), 1);
    assert.equal(await redis.incrby(key, 1_000_000), 1_000_001);
    assert.equal(await redis.decr(key), 1_000_000);
    assert.equal(await redis.decrby(key, 1_000_005), -5);
  });

  it("deletes", async () => {
    const keys = [unique(), unique(), unique()];
    await Promise.all(keys.map((key) => redis.set(key, "value")));

    assert.equal(await redis.getdel(keys[0]), "value");
    assert.equal(await redis.exists(...keys), 2);
    assert.equal(await redis.del(...keys), 2);
    assert.equal(await redis.exists(...keys), 0);
  });

  it("renews a session as it reads it", async () => {
    const key = unique();
    await redis.set(key, { user: 7 }, { ex: 100 });

    assert.deepEqual(await redis.getex(key, { ex: 1000 }), { user: 7 });

    assertBetween(await redis.ttl(key), 900, 1000);
  });
}

function describeCollections(redis) {
  it("keeps a session in a hash", async () => {
    const key = unique();
    assert.equal(await redis.hset(key, { status: "OK", visits: 1, roles: ["admin"] }), 3);
    assert.equal(await redis.hincrby(key, "visits", 2), 3);
    assert.deepEqual(await redis.hget(key, "roles"), ["admin"]);
    assert.equal(await redis.hdel(key, "roles"), 1);

    assert.deepEqual(await redis.hgetall(key), { status: "OK", visits: 3 });
    assert.equal(await redis.hgetall(unique()), null);
  });

  it("keeps a leaderboard", async () => {
    const key = unique();
    await redis.zadd(key, { member: "red", score: 10 }, { member: "green", score: 20 }, { member: "blue", score: 30 });
    assert.equal(await redis.zincrby(key, 25.5, "red"), 35.5);

    assert.deepEqual(await redis.zrange(key, 0, 1, { rev: true, withScores: true }), ["red", 35.5, "blue", 30]);
    assert.deepEqual(await redis.zrange(key, 25, "+inf", { byScore: true, offset: 1, count: 5 }), ["red"]);
    assert.equal(await redis.zscore(key, "green"), 20);
    assert.equal(await redis.zrank(key, "red"), 2);
    assert.equal(await redis.zrevrank(key, "red"), 0);
    assert.equal(await redis.zrem(key, "green"), 1);
    assert.equal(await redis.zrank(key, "green"), null);
    assert.equal(await redis.zcard(key), 2);
  });

  it("invalidates with keys, then del", async () => {
    const stem = unique();
    const pages = await setMany(redis, `${stem}:page:`, 1200);
    await redis.set(`${stem}:user`, "kept");

    const found = await redis.keys(`${stem}:page:*`);

    assert.deepEqual(found.sort(), pages);
    assert.equal(await redis.del(...found), pages.length);
    assert.deepEqual(await redis.keys(`${stem}:*`), [`${stem}:user`]);
  });

  it("scans", async () => {
    const stem = unique();
    const keys = await setMany(redis, stem, 120);

    const found = new Set();
    let cursor = "0";
    do {
      const [next, page] = await redis.scan(cursor, { match: `${stem}*`, count: 50 });
      page.forEach((key) => found.add(key));
      cursor = next;
    } while (cursor !== "0");

    assert.deepEqual([...found].sort(), keys);
  });
}

function describeBatches(redis) {
  for (const batch of ["pipeline", "multi"]) {
    it(`runs a ${batch} in order`, async () => {
      const key = unique();

      const results = await redis[batch]().set(key, 1).incr(key).get(key).del(key).get(key).exec();

      assert.deepEqual(results, ["OK", 2, 2, 1, null]);
    });
  }

  it("fails only the bad entries of a pipeline", async () => {
    const key = unique();

    const [set, wrongType, refused, get] = await redis
      .pipeline()
      .set(key, "text")
      .hget(key, "field")
      .flushall()
      .get(key)
      .exec({ keepErrors: true });

    assert.equal(set.result, "OK");
    assert.match(wrongType.error, /WRONGTYPE/);
    assert.match(refused.error, /FLUSHALL.*allow-list/);
    assert.equal(get.result, "text");
  });

  it("runs none of a transaction that has a refused command", async () => {
    const key = unique();

    await assert.rejects(redis.multi().set(key, "value").flushall().exec(), /FLUSHALL.*allow-list/);

    assert.equal(await redis.get(key), null);
  });

  it("names the hash of a script it does not know", async () => {
    const script = "return 1";
    const hash = createHash("sha1").update(script).digest("hex");

    await assert.rejects(redis.eval(script, [], []), new RegExp(`script ${hash}`));
    await assert.rejects(redis.scriptLoad(script), new RegExp(`script ${hash}`));
    await assert.rejects(redis.evalsha(hash, [], []), new RegExp(`NOSCRIPT the script ${hash}`));
  });
}

it("keeps /redis and /cache apart", async () => {
  const key = unique();
  await onRedis().set(key, "kept");
  await onCache().set(key, "cached");

  assert.equal(await onRedis().get(key), "kept");
  assert.equal(await onCache().get(key), "cached");
});

it("works without auto-pipelining", async () => {
  const redis = onRedis({ enableAutoPipelining: false });
  const key = unique();

  assert.equal(await redis.set(key, "text"), "OK");
  assert.equal(await redis.get(key), "text");
  await assert.rejects(redis.incr(key), /not an integer/);
});

/** Sets keys that start with `stem`, and returns them sorted. */
async function setMany(redis, stem, count) {
  const keys = Array.from({ length: count }, (_, i) => stem + i);
  await Promise.all(keys.map((key) => redis.set(key, "value")));
  return keys.sort();
}
