import assert from "node:assert/strict";
import { describe, test } from "node:test";
import early from "svix-1.20.0";
import late from "svix-1.99.1";
import { waitFor } from "../sdk/support/wait.js";
import { assertHas, assertInvalid, assertRecent, assertRefused, column, minutesFromNow, serverUrl, token, unique } from "./support/client.js";
import { startReceiver, verify } from "./support/receiver.js";

describe("older SDKs", { concurrency: true }, () => {
  for (const [version, { Svix, Webhook }] of Object.entries({ "1.20.0": early, "1.99.1": late })) {
    test(`${version} goes from a new customer to a resend`, async (t) => {
      const svix = new Svix(token, { serverUrl });
      const [uid, name, receiver] = [unique("acme"), unique("invoice"), await startReceiver(t)];

      assertHas(await svix.application.getOrCreate({ name: "Acme", uid, rateLimit: 50 }), { uid, rateLimit: 50 });
      assertHas(await svix.application.update(uid, { name: "Acme Ltd", uid }), { name: "Acme Ltd" });
      assertHas(await svix.eventType.create({ name, description: "Paid", featureFlag: "beta" }), { name, featureFlag: "beta" });
      const settings = { url: receiver.url, filterTypes: [name], rateLimit: 20, version: 1 };
      const endpoint = await svix.endpoint.create(uid, settings);
      assertHas(endpoint, settings);
      assertHas(await svix.endpoint.update(uid, endpoint.id, { ...settings, description: "Main" }), { ...settings, description: "Main" });
      assertHas(await svix.endpoint.patch(uid, endpoint.id, { rateLimit: 30 }), { ...settings, rateLimit: 30 });
      await svix.endpoint.updateHeaders(uid, endpoint.id, { headers: { "x-a": "b" } });
      await svix.endpoint.rotateSecret(uid, endpoint.id, {});
      const { key } = await svix.endpoint.getSecret(uid, endpoint.id);

      const payload = { total: 5 };
      const message = await svix.message.create(uid, { eventType: name, payload });
      assertHas(message, { payload });
      assertRecent(message.timestamp);
      const [request] = await receiver.received(1);
      assert.deepEqual(verify(request, key), payload);
      assert.deepEqual(new Webhook(key).verify(request.body, request.headers), payload);
      assert.equal(request.headers["x-a"], "b");
      assertHas(await svix.message.get(uid, message.id), { payload });
      assert.deepEqual(column(await svix.message.list(uid, { eventTypes: [name, "other"], after: minutesFromNow(-10) }), "payload"), [payload]);

      await svix.messageAttempt.resend(uid, message.id, endpoint.id);
      const attempts = await waitFor("both attempts", async () => {
        const page = await svix.messageAttempt.listByMsg(uid, message.id);
        return page.data.length === 2 && page;
      });
      assert.deepEqual(column(attempts, "response"), ["thanks", "thanks"]);
      if (version === "1.20.0") {
        assert.deepEqual(column(await svix.messageAttempt.list(uid, message.id), "id"), column(attempts, "id"));
        assert.deepEqual(column(await svix.messageAttempt.listAttemptsForEndpoint(uid, message.id, endpoint.id), "id"), column(attempts, "id"));
      }
      assertHas((await svix.messageAttempt.listAttemptedDestinations(uid, message.id)).data[0], { filterTypes: [name], status: 0 });
      await svix.endpoint.recover(uid, endpoint.id, { since: minutesFromNow(-10) });

      const portal = new Svix((await svix.authentication.dashboardAccess(uid)).token, { serverUrl });
      assert.deepEqual(column(await portal.endpoint.list(uid), "id"), [endpoint.id]);
      await portal.authentication.logout();

      await assertInvalid(svix.endpoint.create(uid, { url: receiver.url, filterTypes: ["never.registered"] }), "body", "filterTypes");
      await svix.application.delete(uid);
      await assertRefused(svix.application.get(uid), 404);
    });
  }
});
