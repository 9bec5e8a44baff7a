import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertInvalid, assertRefused, clientOf, column, newCustomer, newEventType, serverUrl, svix, unique } from "./support/client.js";

const url = "http://127.0.0.1:1/hook";
const portalOf = async (customer, options = {}) => clientOf((await svix.authentication.appPortalAccess(customer, options)).token);

describe("portal access", { concurrency: true }, () => {
  test("its token manages one customer's endpoints, until it logs out", async () => {
    const uid = unique("acme");
    const access = await svix.authentication.appPortalAccess(uid, { application: { name: "Acme", uid } });
    assert.ok(access.url.startsWith(`${serverUrl}/portal`), access.url);
    const portal = clientOf(access.token);

    const { id } = await portal.endpoint.create(uid, { url });
    assert.deepEqual(await portal.endpoint.getSecret(uid, id), await svix.endpoint.getSecret(uid, id));
    await assertRefused(portal.endpoint.list(await newCustomer()), 404);
    await assertRefused(portal.message.create(uid, { eventType: "a", payload: {} }), 403);

    await assertRefused(svix.authentication.logout(), 403);
    await portal.authentication.logout();
    await assertRefused(portal.application.get(uid), 401);
  });

  test("capabilities and feature flags narrow it", async () => {
    const customer = await newCustomer();
    const { id } = await svix.endpoint.create(customer, { url });
    const [shown, hidden] = [await newEventType({ featureFlags: ["beta"] }), await newEventType({ featureFlags: ["alpha"] })];

    const viewer = await portalOf(customer, { capabilities: ["ViewBase"], featureFlags: ["beta"] });
    assert.deepEqual(column(await viewer.endpoint.list(customer), "id"), [id]);
    await assertRefused(viewer.endpoint.getSecret(customer, id), 403);
    const names = column(await viewer.eventType.list({ limit: 250 }), "name");
    assert.deepEqual([names.includes(shown), names.includes(hidden)], [true, false]);
    await assertRefused((await portalOf(customer, { readOnly: true })).endpoint.delete(customer, id), 403);

    await assertInvalid(portalOf(customer, { capabilities: ["ManageEndpoint"] }), "body", "capabilities");
    await assertInvalid(portalOf(customer, { expiry: 59 }), "body", "expiry");
  });

  test("tokens are ended by session, or all together", async () => {
    const customer = await newCustomer();
    const [first, second] = [await portalOf(customer, { sessionId: "a" }), await portalOf(customer, { sessionId: "b" })];

    await svix.authentication.expireAll(customer, { sessionIds: ["a"] });
    await assertRefused(first.application.get(customer), 401);
    await svix.authentication.expireAll(customer, { expiry: 3600 });
    assert.equal((await second.application.get(customer)).id, customer);
    await svix.authentication.expireAll(customer, {});
    await assertRefused(second.application.get(customer), 401);
  });
});
