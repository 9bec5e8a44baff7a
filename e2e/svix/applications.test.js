import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertHas, assertInvalid, assertRecent, assertRefused, column, newCustomer, svix, unique } from "./support/client.js";

describe("applications", () => {
  test("one is created, found by id or uid, changed and deleted", async () => {
    const uid = unique("acme");
    const created = await svix.application.create({ name: "Acme", uid, throttleRate: 5, metadata: { plan: "gold" } });
    assert.match(created.id, /^app_[A-Za-z0-9]{27}$/);
    assertHas(created, { name: "Acme", uid, throttleRate: 5, metadata: { plan: "gold" } });
    assertRecent(created.createdAt);
    assertRecent(created.updatedAt);
    assert.deepEqual(await svix.application.get(uid), created);
    assert.deepEqual(await svix.application.get(created.id), created);

    const patched = await svix.application.patch(uid, { name: "Acme Ltd", throttleRate: null });
    assertHas(patched, { name: "Acme Ltd", uid, throttleRate: undefined, metadata: { plan: "gold" } });
    const replaced = await svix.application.upsert(created.id, { name: "Other" });
    assertHas(replaced, { id: created.id, name: "Other", uid: undefined, metadata: {}, createdAt: created.createdAt });

    await svix.application.delete(created.id);
    await assertRefused(svix.application.get(created.id), 404);
  });

  test("a taken uid is a conflict, unless the caller asks for what has it", async () => {
    const uid = unique("acme");
    const first = await svix.application.upsert(uid, { name: "First", uid });
    await assertRefused(svix.application.create({ name: "Second", uid }), 409);
    assert.deepEqual(await svix.application.getOrCreate({ name: "Second", uid }), first);
  });

  test("an idempotency key gives the first answer again, and forgets a failure", async () => {
    const options = { idempotencyKey: unique("key") };
    await assertInvalid(svix.application.create({ name: "A", uid: "not valid" }, options), "body", "uid");
    const twins = await Promise.all([1, 2, 3].map(() => svix.application.create({ name: "A" }, options)));
    twins.push(await svix.application.create({ name: "B" }, options));
    for (const twin of twins) assert.deepEqual(twin, twins[0]);
  });

  test("the list pages both ways, and filters", async () => {
    const ids = [await newCustomer(), await newCustomer(), await newCustomer()];
    const newest = await svix.application.list({ order: "descending", limit: 2 });
    assert.deepEqual(column(newest, "id"), [ids[2], ids[1]]);
    assert.equal(newest.done, false);
    const next = await svix.application.list({ order: "descending", limit: 1, iterator: newest.iterator });
    assert.deepEqual(column(next, "id"), [ids[0]]);
    const back = await svix.application.list({ order: "descending", limit: 2, iterator: next.prevIterator });
    assert.deepEqual(column(back, "id"), [ids[2], ids[1]]);
    assert.deepEqual(column(await svix.application.list({ limit: 250 }), "id").slice(-3), ids);

    await svix.endpoint.create(ids[1], { url: "http://127.0.0.1:1/" });
    const withEndpoints = await svix.application.list({ order: "descending", limit: 1, excludeAppsWithNoEndpoints: true });
    assert.deepEqual(column(withEndpoints, "id"), [ids[1]]);
    await assertInvalid(svix.application.list({ limit: 251 }), "query", "limit");
  });
});
