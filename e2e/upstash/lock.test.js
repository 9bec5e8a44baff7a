import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { Lock } from "@upstash/lock";
import { assertBetween } from "../sdk/support/assert.js";
import { waitFor } from "../sdk/support/wait.js";
import { onRedis, unique } from "./support/redis.js";

const LEASE_MS = 600_000;

const redis = onRedis();
const newLock = (id, lease = LEASE_MS) => new Lock({ id, redis, lease, retry: { attempts: 1, delay: 0 } });

describe("Lock", () => {
  it("has one holder at a time", async () => {
    const id = unique();
    const locks = Array.from({ length: 20 }, () => newLock(id));

    const acquired = await Promise.all(locks.map((lock) => lock.acquire()));

    const holders = locks.filter((_, i) => acquired[i]);
    assert.equal(holders.length, 1);
    assert.equal(await holders[0].getStatus(), "ACQUIRED");
    assert.equal(await holders[0].release(), true);
    assert.equal(await holders[0].getStatus(), "FREE");
    assert.equal(await newLock(id).acquire(), true);
  });

  it("cannot be released or extended by a holder that was too slow", async () => {
    const id = unique();
    const [slow, next] = [newLock(id, 50), newLock(id)];
    assert.equal(await slow.acquire(), true);
    await waitFor("the lease to end", () => next.acquire());

    assert.equal(await slow.release(), false);
    assert.equal(await slow.extend(LEASE_MS), false);

    assert.equal(await next.getStatus(), "ACQUIRED");
    assertBetween(await redis.pttl(id), 1, LEASE_MS);
  });

  it("adds an extension to what is left, even one that is not whole seconds", async () => {
    const lock = newLock(unique());
    await lock.acquire();

    assert.equal(await lock.extend(LEASE_MS + 500), true);

    assertBetween(await redis.pttl(lock.id), 1.5 * LEASE_MS, 2 * LEASE_MS + 500);
    assert.equal(await lock.release(), true);
  });

  it("is not brought back by an extension", async () => {
    const lock = newLock(unique());
    await lock.acquire();
    await lock.release();

    assert.equal(await lock.extend(LEASE_MS), false);

    assert.equal(await redis.exists(lock.id), 0);
  });
});
