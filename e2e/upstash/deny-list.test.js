import assert from "node:assert/strict";
import process from "node:process";
import { it } from "node:test";
import * as newest from "@upstash/ratelimit";
import * as oldest from "ratelimit-1.2.1";
import { assertFields } from "../sdk/support/assert.js";
import { newLimiter } from "./support/limiters.js";
import { onRedis, unique } from "./support/redis.js";

// The library downloads a public list of addresses. It gets this one, and nothing leaves the machine.
const publicList = { addresses: [], downloads: 0 };
const realFetch = globalThis.fetch;
globalThis.fetch = async (url, options) => {
  if (String(url).startsWith(process.env.UPSTASH_REDIS_REST_URL)) return realFetch(url, options);
  publicList.downloads++;
  return new Response(publicList.addresses.join("\n"));
};

const addresses = (from, to) => Array.from({ length: to - from }, (_, i) => `2001:db8::${(from + i).toString(16)}`);

for (const [release, { Ratelimit }] of Object.entries({ "1.2.1": oldest, "2.2.3": newest })) {
  it(`${release} denies what the app lists, and downloads the public list once`, async () => {
    const [redis, prefix] = [onRedis(), unique()];
    const limiter = newLimiter(Ratelimit, "fixedWindow", { redis, prefix, limit: 100, enableProtection: true });
    Object.assign(publicList, { addresses: ["192.0.2.1", "192.0.2.2"], downloads: 0 });
    await redis.sadd(`${prefix}:denyList:all`, "banned", "crawler", "XX");

    const first = await Promise.all([limiter.limit("a"), limiter.limit("b"), limiter.limit("c")]);
    await Promise.all(first.map(({ pending }) => pending));

    assert.equal(publicList.downloads, 1);
    assert.equal(await redis.get(`${prefix}:ipDenyListStatus`), "valid");
    assertFields(await limiter.limit("banned"), { success: false, reason: "denyList" });
    for (const request of [{ ip: "192.0.2.2" }, { userAgent: "crawler" }, { country: "XX" }]) {
      assertFields(await limiter.limit("a", request), { success: false, deniedValue: Object.values(request)[0] });
    }
    assertFields(await limiter.limit("a", { ip: "192.0.2.3", userAgent: "x".repeat(8000), country: "NZ" }), { success: true });
  });
}

it("replaces a long public list, and turns it off, keeping the app's own entries", async () => {
  const [redis, prefix] = [onRedis(), unique()];
  const all = `${prefix}:denyList:all`;
  const update = (list) => {
    publicList.addresses = list;
    return newest.IpDenyList.updateIpDenyList(redis, prefix, 3);
  };
  const [own, dropped, kept, added] = [0, 1, 6000, 13_999].map((n) => addresses(n, n + 1)[0]);
  await redis.sadd(all, "banned", own);

  assert.deepEqual(await update(addresses(0, 12_000)), [2, 0, 12_000, 11_999, 12_001, "OK"]);
  assert.deepEqual(await update(addresses(3000, 14_000)), [2, 1, 11_000, 11_000, 11_002, "OK"]);
  assert.deepEqual(await redis.smismember(all, [own, dropped, kept, added]), [1, 0, 1, 1]);

  assert.deepEqual(await newest.IpDenyList.disableIpDenyList(redis, prefix), [2, 1, "OK"]);
  assert.deepEqual((await redis.smembers(all)).sort(), [own, "banned"]);
  assert.equal(await redis.ttl(`${prefix}:ipDenyListStatus`), -1);
});

it("leaves the status unset when an update fails", async () => {
  const [redis, prefix] = [onRedis(), unique()];
  publicList.addresses = ["192.0.2.1"];
  await redis.set(`${prefix}:denyList:all`, "not a set");

  await assert.rejects(newest.IpDenyList.updateIpDenyList(redis, prefix, 3), /WRONGTYPE/);

  assert.equal(await redis.exists(`${prefix}:ipDenyListStatus`), 0);
});
