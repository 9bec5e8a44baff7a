import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { waitFor } from "../sdk/support/wait.js";
import { assertHas, assertInvalid, assertRefused, column, svix, unique } from "./support/client.js";
import { newEndpoint, startReceiver, verify } from "./support/receiver.js";

describe("operational webhooks", () => {
  const endpoints = svix.operationalWebhook.endpoint;

  test("the app is told of a customer's endpoint that answers 410", async (t) => {
    const receiver = await startReceiver(t);
    const created = await endpoints.create({ url: receiver.url, uid: "ops", eventTypes: ["endpoint.created"] });
    assert.deepEqual(await endpoints.get("ops"), created);
    assert.deepEqual(column(await endpoints.list(), "id"), [created.id]);
    const eventTypes = ["endpoint.disabled"];
    assertHas(await endpoints.upsert(created.id, { url: receiver.url, eventTypes }), { id: created.id, eventTypes });
    await endpoints.setHeaders(created.id, { headers: { "x-team": "ops" } });
    assert.deepEqual(await endpoints.getHeaders(created.id), { headers: { "x-team": "ops" }, sensitive: [] });
    const old = await endpoints.getSecret(created.id);
    await endpoints.rotateSecret(created.id, {});
    const { key } = await endpoints.getSecret(created.id);
    assert.notEqual(key, old.key);

    const customer = await svix.application.create({ name: "Acme", uid: unique("acme") });
    const gone = await newEndpoint(t, customer.id, { uid: "gone" });
    gone.status = 410;
    await svix.message.create(customer.id, { eventType: "a", payload: {} });

    const request = await waitFor("the event", () => receiver.requests.find(({ body }) => body.includes(gone.id)));
    const { type, data } = verify(request, key);
    assert.deepEqual([type, request.headers["x-team"]], ["endpoint.disabled", "ops"]);
    assertHas(data, { appId: customer.id, appUid: customer.uid, endpointId: gone.id, endpointUid: "gone", trigger: "automatic" });
    await assertRefused(endpoints.get(gone.id), 404);

    await endpoints.delete(created.id);
    await assertRefused(endpoints.get(created.id), 404);
  });

  test("an event that is never raised is refused", async () => {
    await assertInvalid(endpoints.create({ url: "http://127.0.0.1:1/", eventTypes: ["message.attempt.log"] }), "body", "eventTypes");
  });
});
