import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { messageInRaw } from "svix";
import { waitFor } from "../sdk/support/wait.js";
import { assertHas, assertInvalid, assertRecent, assertRefused, column, minutesFromNow, newCustomer, newEventType, svix, unique } from "./support/client.js";
import { attemptsOf, endOf, newEndpoint, verify } from "./support/receiver.js";

const withContent = { withContent: true };

describe("messages", { concurrency: true }, () => {
  test("one reaches the endpoints that match, each under its own secret", async (t) => {
    const [customer, eventType] = [await newCustomer(), await newEventType()];
    const matching = [await newEndpoint(t, customer), await newEndpoint(t, customer, { eventTypes: [eventType], channels: ["eu", "us"] })];
    for (const filter of [{ eventTypes: [await newEventType()] }, { channels: ["us"] }, { disabled: true }]) await newEndpoint(t, customer, filter);

    const sent = { eventType, eventId: "e1", channels: ["eu"], tags: ["vip"], payload: { z: "é<&>", a: 1 } };
    const message = await svix.message.create(customer, sent, withContent);
    assert.match(message.id, /^msg_[A-Za-z0-9]{27}$/);
    assertHas(message, sent);
    assertRecent(message.timestamp);

    const secrets = await Promise.all(matching.map(async ({ id }) => (await svix.endpoint.getSecret(customer, id)).key));
    for (const [i, endpoint] of matching.entries()) {
      const [request] = await endpoint.received(1);
      assertHas(request, { id: message.id, body: JSON.stringify(sent.payload) });
      assert.equal(request.headers["content-type"], "application/json");
      assert.deepEqual(Object.keys(request.headers).filter((name) => /^(upstash|duepost)-|^trace/.test(name)), []);
      assert.deepEqual(verify(request, secrets[i]), sent.payload);
      assert.throws(() => verify(request, secrets[1 - i]), /No matching signature/);
    }
    const destinations = await svix.messageAttempt.listAttemptedDestinations(customer, message.id);
    assert.deepEqual(column(destinations, "id").sort(), matching.map(({ id }) => id).sort());
    assert.deepEqual(await svix.message.get(customer, "e1", withContent), message);
    assert.deepEqual(await svix.message.get(customer, message.id), { ...message, payload: {} });
    await assertRefused(svix.message.get(await newCustomer(), message.id), 404);
  });

  test("one with no subscriber is accepted, and may create its application", async () => {
    const uid = unique("acme");
    const message = { eventType: "unregistered", payload: { a: 1 } };
    await assertRefused(svix.message.create(uid, message), 404);
    await assertInvalid(svix.message.create(uid, { ...message, application: { name: "A", uid: "other" } }), "body", "application");
    assertHas(await svix.message.create(uid, { ...message, application: { name: "A", uid } }), { payload: {} });
    assert.equal((await svix.application.get(uid)).name, "A");

    assert.deepEqual(await svix.message.precheck(uid, { eventType: "a" }), { active: false });
    await svix.endpoint.create(uid, { url: "http://127.0.0.1:1/", channels: ["eu"] });
    assert.deepEqual(await svix.message.precheck(uid, { eventType: "a", channels: ["eu"] }), { active: true });
  });

  test("a repeated key gives the first message, and a repeated eventId is a conflict", async () => {
    const customer = await newCustomer();
    const send = (idempotencyKey, n) => svix.message.create(customer, { eventType: "a", eventId: "e", payload: { n } }, { idempotencyKey, ...withContent });
    const twins = await Promise.all([send("k", 1), send("k", 1)]);
    for (const twin of [...twins, await send("k", 2)]) assert.deepEqual(twin, twins[0]);
    await assertRefused(send("other", 1), 409);
    assert.deepEqual(column(await svix.message.list(customer), "id"), [twins[0].id]);
  });

  test("a raw payload is delivered as it is", async (t) => {
    const customer = await newCustomer();
    const endpoint = await newEndpoint(t, customer);
    const { id } = await svix.message.create(customer, messageInRaw("a", "<a> b </a>\n", "application/xml"), withContent);
    const [{ body, headers }] = await endpoint.received(1);
    assert.deepEqual([body, headers["content-type"]], ["<a> b </a>\n", "application/xml"]);
    assert.equal((await svix.message.get(customer, id, withContent)).id, id);
  });

  test("deliverAt holds a message back", async (t) => {
    const [customer, deliverAt] = [await newCustomer(), minutesFromNow(30)];
    const endpoint = await newEndpoint(t, customer);
    const later = await svix.message.create(customer, { eventType: "a", payload: {}, deliverAt });
    assert.deepEqual(later.deliverAt, deliverAt);
    const [waiting] = (await svix.messageAttempt.listAttemptedMessages(customer, endpoint.id)).data;
    assertHas(waiting, { id: later.id, status: 1, statusText: "pending", nextAttempt: deliverAt });
  });

  test("a mistake names its field", async () => {
    const customer = await newCustomer();
    const mistakes = [
      { eventType: "no spaces" },
      { payload: [1] },
      { payload: undefined },
      { channels: ["a b"] },
      { tags: [..."abcdef"] },
      { deliverAt: minutesFromNow(25 * 60) },
      { payloadRetentionPeriod: 0 },
      { payloadRetentionHours: 2161 },
      { payloadRetentionHours: 1, payloadRetentionPeriod: 1 },
      { transformationsParams: { colour: "red" } },
      { transformationsParams: { headers: { "x-a": "b" } } },
    ];
    for (const mistake of mistakes) {
      await assertInvalid(svix.message.create(customer, { eventType: "a", payload: {}, ...mistake }), "body", Object.keys(mistake)[0]);
    }
    assert.deepEqual((await svix.message.list(customer)).data, []);
  });

  test("the list filters, and pages both ways", async () => {
    const customer = await newCustomer();
    const ids = [];
    for (const more of [{ eventType: "a" }, { eventType: "b", channels: ["eu"] }, { eventType: "c", tags: ["vip"] }]) {
      ids.unshift((await svix.message.create(customer, { payload: { n: 1 }, ...more })).id);
    }
    const list = (options) => svix.message.list(customer, options);
    const found = async (options) => column(await list(options), "id");
    assert.deepEqual(await found({ after: minutesFromNow(-10), before: minutesFromNow(10) }), ids);
    assert.deepEqual(await found({ before: minutesFromNow(-10) }), []);
    assert.deepEqual(await found({ eventTypes: ["a", "c"] }), [ids[0], ids[2]]);
    assert.deepEqual(await found({ channel: "eu" }), [ids[1]]);
    assert.deepEqual(await found({ tag: "vip" }), [ids[0]]);

    const first = await list({ limit: 2, ...withContent });
    assert.deepEqual([column(first, "payload"), first.done], [[{ n: 1 }, { n: 1 }], false]);
    const last = await list({ limit: 1, iterator: first.iterator });
    assert.deepEqual([column(last, "id"), last.done], [[ids[2]], true]);
    assert.deepEqual(await found({ limit: 2, iterator: last.prevIterator }), ids.slice(0, 2));
    await assertInvalid(list({ iterator: "nonsense" }), "query", "iterator");
  });

  test("content is expunged by one, by several and by application", async (t) => {
    const customer = await newCustomer();
    const endpoint = await newEndpoint(t, customer);
    const ids = [];
    for (const n of [0, 1, 2]) ids.push((await svix.message.create(customer, { eventType: "a", payload: { n } })).id);
    for (const id of ids) await attemptsOf(customer, id, 1);
    const payloads = () => Promise.all(ids.map(async (id) => (await svix.message.get(customer, id, withContent)).payload));
    const expired = { expired: true };

    await svix.message.expungeContent(customer, ids[0]);
    await assertRefused(svix.messageAttempt.resend(customer, ids[0], endpoint.id), 400);
    const { results } = await svix.message.bulkExpungeContent(customer, { ids: [ids[1], "unknown"] });
    assert.deepEqual(results, { [ids[1]]: "expunged", unknown: "not-found" });
    assert.deepEqual(await payloads(), [expired, expired, { n: 2 }]);

    assertHas(await endOf(await svix.message.expungeAllContents(customer)), { status: "finished", task: "application.purge_content" });
    await waitFor("the last payload to go", async () => (await payloads())[2].expired);
  });
});
