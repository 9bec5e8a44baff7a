import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertHas, assertInvalid, assertRecent, assertRefused, svix, unique } from "./support/client.js";

const schemas = { 1: { type: "object", properties: { total: { type: "number" } }, examples: [{ total: 5 }] } };

describe("event types", () => {
  const listed = async (name, options) => (await svix.eventType.list({ limit: 250, ...options })).data.find((type) => type.name === name);

  test("one is created, changed, archived, revived and expunged", async () => {
    const name = unique("invoice");
    const created = await svix.eventType.create({ name, description: "Paid", schemas, groupName: "billing" });
    assertHas(created, { name, description: "Paid", schemas, groupName: "billing", deprecated: false });
    assertRecent(created.createdAt);
    assert.deepEqual(await svix.eventType.get(name), created);
    assert.equal((await listed(name)).schemas, undefined);
    assert.deepEqual((await listed(name, { withContent: true })).schemas, schemas);
    await assertRefused(svix.eventType.create({ name, description: "Again" }), 409);

    assertHas(await svix.eventType.patch(name, { deprecated: true, groupName: null }), { deprecated: true, groupName: undefined, schemas });
    assertHas(await svix.eventType.upsert(name, { description: "New" }), { description: "New", deprecated: false, schemas: undefined });

    await svix.eventType.delete(name);
    assert.equal(await listed(name), undefined);
    assert.equal((await listed(name, { includeArchived: true })).archived, true);
    assert.equal((await svix.eventType.create({ name, description: "Back" })).archived, false);
    await svix.eventType.delete(name, { expunge: true });
    await assertRefused(svix.eventType.get(name), 404);
  });

  test("a bad name or schema is refused", async () => {
    await assertInvalid(svix.eventType.create({ name: "no spaces", description: "" }), "body", "name");
    await assertInvalid(svix.eventType.create({ name: unique("a"), description: "", schemas: { 1: { type: "colour" } } }), "body", "schemas");
  });
});
