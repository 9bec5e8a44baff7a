import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { assertBetween, assertFields } from "./support/assert.js";
import { assertRefused, client } from "./support/client.js";
import { findDeadLetter } from "./support/dead-letters.js";
import { heldAnswer, NEVER, outwait, startEndpoint } from "./support/endpoint.js";
import { logUntil } from "./support/logs.js";

const DAY_MS = 86_400_000;

describe("messages.get", { concurrency: true }, () => {
  it("returns a waiting message as it was published", async (t) => {
    const { url } = await startEndpoint(t);
    const before = Date.now();
    const { messageId } = await client.publishJSON({
      url,
      method: "PUT",
      body: { order: 42 },
      headers: { "x-shop": "north" },
      delay: "10d",
      retries: 5,
      retryDelay: "1000 * retried",
    });
    const after = Date.now();

    const message = await client.messages.get(messageId);

    assertFields(message, {
      messageId,
      url,
      method: "PUT",
      body: '{"order":42}',
      header: { "Content-Type": ["application/json"], "X-Shop": ["north"] },
      maxRetries: 5,
      retryDelayExpression: "1000 * retried",
    });
    assertBetween(message.createdAt, before, after);
    // A due time may be rounded up to the next millisecond, so as never to be early.
    assertBetween(message.notBefore - 10 * DAY_MS, before, after + 1);
  });

  it("returns a body that is not text in base64", async (t) => {
    const { url } = await startEndpoint(t);
    const { messageId } = await client.publish({ url, body: Uint8Array.of(0xff, 0x00), delay: "1d" });

    assertFields(await client.messages.get(messageId), { body: undefined, bodyBase64: "/wA=" });
  });

  it("returns a message in flight", async (t) => {
    const endpoint = await startEndpoint(t, [NEVER]);
    const { messageId } = await client.publish({ url: endpoint.url, body: "slow" });
    await endpoint.received(1);

    assertFields(await client.messages.get(messageId), { messageId, body: "slow", method: "POST", maxRetries: 3 });
  });
});

describe("messages.cancel", { concurrency: true }, () => {
  it("stops a delayed message", async (t) => {
    const endpoint = await startEndpoint(t);
    const { messageId } = await client.publish({ url: endpoint.url, delay: "1h" });

    assert.deepEqual(await client.messages.cancel(messageId), { cancelled: 1 });

    await assert.rejects(client.messages.runNow(messageId), { status: 404 });
    assert.deepEqual(endpoint.requests, []);
  });

  it("stops a message that has a retry to come", async (t) => {
    const endpoint = await startEndpoint(t, [{ status: 500 }]);
    const { messageId } = await client.publish({ url: endpoint.url, retryDelay: "3600000" });
    await endpoint.received(1);
    await outwait(t, "100ms");

    assert.deepEqual(await client.messages.cancel(messageId), { cancelled: 1 });

    await assert.rejects(client.messages.runNow(messageId), { status: 404 });
    assert.equal(endpoint.requests.length, 1);
  });

  for (const retries of [0, 3]) {
    it(`ends a message in flight with ${retries} retries left`, async (t) => {
      const { answer, release } = heldAnswer();
      const endpoint = await startEndpoint(t, [answer]);
      const { messageId } = await client.publish({ url: endpoint.url, retries, retryDelay: "0" });
      await endpoint.received(1);

      assert.deepEqual(await client.messages.cancel(messageId), { cancelled: 1 });
      release({ status: 500 });

      await outwait(t, "1s");
      assert.equal(endpoint.requests.length, 1);
      assert.equal(await findDeadLetter(messageId), undefined);
    });
  }

  it("counts a message only once", async (t) => {
    const { url } = await startEndpoint(t);
    const { messageId } = await client.publish({ url, delay: "1d" });

    await client.messages.cancel(messageId);

    await assertRefused(client.messages.cancel(messageId), 404);
  });
});

describe("messages.runNow", { concurrency: true }, () => {
  it("ends a delay", async (t) => {
    const endpoint = await startEndpoint(t);
    const { messageId } = await client.publish({ url: endpoint.url, delay: "1d" });

    await client.messages.runNow(messageId);

    assertFields((await endpoint.received(1))[0], { messageId });
  });

  it("ends the wait for a retry", async (t) => {
    const endpoint = await startEndpoint(t, [{ status: 500 }]);
    const { messageId } = await client.publish({ url: endpoint.url, retryDelay: "3600000" });
    await logUntil(messageId, "RETRY");

    await client.messages.runNow(messageId);

    const [, { headers }] = await endpoint.received(2);
    assertFields(headers, { "upstash-message-id": messageId, "upstash-retried": "1" });
  });

  it("refuses a message that is in flight or in a queue", async (t) => {
    const endpoint = await startEndpoint(t, [NEVER]);
    const inFlight = await client.publish({ url: endpoint.url });
    await endpoint.received(1);
    const queue = client.queue({ queueName: randomUUID() });
    await queue.pause();
    const queued = await queue.enqueue({ url: endpoint.url });

    await assertRefused(client.messages.runNow(inFlight.messageId), 404);
    await assertRefused(client.messages.runNow(queued.messageId), 400, /queue/);
  });
});
