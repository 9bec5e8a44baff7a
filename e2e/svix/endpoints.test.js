import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { describe, test } from "node:test";
import { assertHas, assertInvalid, assertRecent, assertRefused, column, newCustomer, newEventType, svix } from "./support/client.js";
import { newEndpoint, verify } from "./support/receiver.js";

const url = "http://127.0.0.1:1/hook";
const secretOf = (length) => `whsec_${Buffer.alloc(length, "k").toString("base64")}`;

describe("endpoints", { concurrency: true }, () => {
  test("one is created, listed, changed and deleted", async () => {
    const [customer, eventTypes] = [await newCustomer(), [await newEventType()]];
    const settings = { url, uid: "main", description: "Main", eventTypes, channels: ["eu"], throttleRate: 9, metadata: { a: "b" } };
    const created = await svix.endpoint.create(customer, settings);
    assert.match(created.id, /^ep_[A-Za-z0-9]{27}$/);
    assertHas(created, settings);
    assertRecent(created.createdAt);
    assert.deepEqual(await svix.endpoint.get(customer, "main"), created);
    await assertRefused(svix.endpoint.create(customer, { url, uid: "main" }), 409);
    await assertRefused(svix.endpoint.get(await newCustomer(), created.id), 404);

    const second = await svix.endpoint.upsert(customer, "second", { url, uid: "second" });
    assert.deepEqual(column(await svix.endpoint.list(customer), "id"), [second.id, created.id]);
    assertHas(await svix.endpoint.list(customer, { order: "ascending", limit: 2 }), { data: [created, second], done: true });

    assertHas(await svix.endpoint.patch(customer, "main", { eventTypes: null, disabled: true }), { ...settings, eventTypes: undefined, disabled: true });
    const replaced = await svix.endpoint.upsert(customer, created.id, { url });
    assertHas(replaced, { id: created.id, description: "", metadata: {}, channels: undefined, disabled: false });

    for (const { id } of [created, second]) await svix.endpoint.delete(customer, id);
    assertHas(await svix.endpoint.list(customer), { data: [], iterator: null, done: true });
  });

  test("a mistake names its field", async () => {
    const customer = await newCustomer();
    const mistakes = [
      { url: "/relative" },
      { url: "ftp://example.com/" },
      { eventTypes: [] },
      { eventTypes: ["never.registered"] },
      { channels: [] },
      { uid: "ep_mine" },
      { secret: secretOf(23) },
      { secret: secretOf(32).replace("whsec_", "whsk_") },
      { headers: { "webhook-id": "mine" } },
      { throttleRate: "many" },
    ];
    for (const mistake of mistakes) await assertInvalid(svix.endpoint.create(customer, { url, ...mistake }), "body", ...Object.keys(mistake));
    assert.deepEqual((await svix.endpoint.list(customer)).data, []);
  });

  test("an imported secret signs, and goes on signing for the grace period", async (t) => {
    const [customer, imported] = [await newCustomer(), secretOf(32)];
    const endpoint = await newEndpoint(t, customer, { secret: imported });
    const delivery = async (n) => {
      await svix.message.create(customer, { eventType: "a", payload: { n } });
      return (await endpoint.received(n)).at(-1);
    };
    assert.deepEqual(await svix.endpoint.getSecret(customer, endpoint.id), { key: imported });

    const { key: second } = await svix.endpoint.rotateSecret(customer, endpoint.id, {});
    assert.match(second, /^whsec_[A-Za-z0-9+/]{32}$/);
    const overlapping = await delivery(1);
    for (const secret of [imported, second]) assert.deepEqual(verify(overlapping, secret), { n: 1 });

    await svix.endpoint.rotateSecret(customer, endpoint.id, { key: secretOf(24), gracePeriodSeconds: 0 });
    const after = await delivery(2);
    assert.deepEqual(verify(after, secretOf(24)), { n: 2 });
    assert.throws(() => verify(after, second), /No matching signature/);
  });

  test("a rotation that is repeated happens once", async () => {
    const customer = await newCustomer();
    const { id } = await svix.endpoint.create(customer, { url });
    const rotate = () => svix.endpoint.rotateSecret(customer, id, {}, { idempotencyKey: "once" });
    assert.deepEqual(await rotate(), await rotate());
    assert.deepEqual(await rotate(), await svix.endpoint.getSecret(customer, id));
  });

  test("headers are sent, and sensitive ones are read back by name", async (t) => {
    const customer = await newCustomer();
    const endpoint = await newEndpoint(t, customer, { headers: { "x-first": "1" } });
    assert.deepEqual(await svix.endpoint.getHeaders(customer, endpoint.id), { headers: { "x-first": "1" }, sensitive: [] });

    await svix.endpoint.setHeaders(customer, endpoint.id, { headers: { authorization: "Basic abc", "x-a": "a", "x-b": "b" } });
    await svix.endpoint.patchHeaders(customer, endpoint.id, { headers: { "x-a": null, "x-c": "c" }, deleteHeaders: ["X-B"] });
    assert.deepEqual(await svix.endpoint.getHeaders(customer, endpoint.id), { headers: { "x-c": "c" }, sensitive: ["authorization"] });

    await svix.message.create(customer, { eventType: "a", payload: {} });
    const [{ headers }] = await endpoint.received(1);
    assertHas(headers, { authorization: "Basic abc", "x-c": "c", "x-a": undefined, "x-b": undefined, "x-first": undefined });
  });

  test("an example goes to one endpoint", async (t) => {
    const [customer, eventType] = [await newCustomer(), await newEventType({ schemas: { 1: { examples: [{ n: 0 }, { n: 1 }] } } })];
    const [endpoint, other] = [await newEndpoint(t, customer), await newEndpoint(t, customer)];

    const example = await svix.endpoint.sendExample(customer, endpoint.id, { eventType, exampleIndex: 1 });
    assertHas(example, { eventType, payload: { n: 1 } });
    assertHas((await endpoint.received(1))[0], { id: example.id, body: '{"n":1}' });
    assert.deepEqual(column(await svix.messageAttempt.listAttemptedDestinations(customer, example.id), "id"), [endpoint.id]);

    await svix.endpoint.sendExample(customer, other.id, { eventType: "svix.ping" });
    assert.deepEqual(JSON.parse((await other.received(1))[0].body), { success: true });
    await assertRefused(svix.endpoint.sendExample(customer, endpoint.id, { eventType: await newEventType() }), 400);
  });
});
