import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { pluck } from "./support/assert.js";
import { assertRefused, client } from "./support/client.js";
import { assertStopsAt, startEndpoint } from "./support/endpoint.js";
import { sendMatching } from "./support/filters.js";
import { logUntil } from "./support/logs.js";

// One at a time, as some of these cancel everything.
describe("cancelling in bulk", () => {
  const waysToCancelAll = {
    cancel: async () => (await client.messages.cancel({ all: true })).cancelled,
    deleteAll: () => client.messages.deleteAll(),
  };
  for (const [way, cancelAll] of Object.entries(waysToCancelAll)) {
    it(`takes everything with ${way}, past the count of 100 that the SDK sends`, async (t) => {
      const endpoint = await startHolding(t);
      await client.batch(Array(150).fill(endpoint.request));

      assert.equal(await cancelAll(), 150);

      await endpoint.assertOnlyLeft([]);
    });
  }

  it("takes ids, and counts each message once", async (t) => {
    const endpoint = await startHolding(t);
    const [a, b, c, d, kept] = pluck(await client.batch(Array(5).fill(endpoint.request)), "messageId");

    await client.messages.delete(a);
    assert.deepEqual(await client.messages.cancel([a, b, c, "msg_unknown"]), { cancelled: 2 });
    assert.equal(await client.messages.deleteMany([c, d]), 1);

    await endpoint.assertOnlyLeft([kept]);
  });

  for (const [name, send] of Object.entries(sendMatching)) {
    it(`takes what matches a ${name}`, async (t) => {
      const { url } = await startEndpoint(t);
      const [unwanted, kept] = [await send({ url, delay: "1d" }), await send({ url, delay: "1d" })];

      assert.deepEqual(await client.messages.cancel({ filter: unwanted.filter }), { cancelled: 1 });

      await logUntil(unwanted.messageId, "CANCELED");
      assert.deepEqual(await client.messages.cancel(kept.messageId), { cancelled: 1 });
    });
  }

  it("takes what matches both a host and a path", async (t) => {
    const endpoint = await startHolding(t);
    const unwanted = new URL(`${endpoint.request.url}/unwanted`);
    const [, kept] = await client.batch([{ ...endpoint.request, url: unwanted.href }, endpoint.request]);
    const path = unwanted.pathname;

    assert.deepEqual(await client.messages.cancel({ filter: { host: "localhost", path } }), { cancelled: 0 });
    assert.deepEqual(await client.messages.cancel({ filter: { host: unwanted.host, path } }), { cancelled: 1 });

    await endpoint.assertOnlyLeft([kept.messageId]);
  });

  it("takes nothing for a misspelt or empty filter", async (t) => {
    const endpoint = await startHolding(t);
    const { messageId } = await client.publish(endpoint.request);

    await assertRefused(client.messages.cancel({ filter: { lable: "old" } }), 400, /lable/);
    await assertRefused(client.messages.cancel({ filter: { label: "" } }), 400, /label/);

    await endpoint.assertOnlyLeft([messageId]);
  });
});

/** Starts an endpoint behind a paused flow control key, which `assertOnlyLeft` resumes. */
async function startHolding(t) {
  const endpoint = await startEndpoint(t);
  const key = randomUUID();
  await client.flowControl.pause(key);
  return {
    request: { url: endpoint.url, flowControl: { key, parallelism: 1 } },
    async assertOnlyLeft(messageIds) {
      await client.flowControl.resume(key);
      await assertStopsAt(t, endpoint, messageIds.length);
      assert.deepEqual(pluck(endpoint.requests, "messageId"), messageIds);
      for (const messageId of messageIds) await logUntil(messageId, "DELIVERED");
    },
  };
}
