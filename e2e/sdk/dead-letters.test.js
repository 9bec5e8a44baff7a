import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertFields } from "./support/assert.js";
import { assertRefused, client } from "./support/client.js";
import { findDeadLetter, listDeadLetters, publishUntilDead } from "./support/dead-letters.js";
import { HANG_UP, NEVER, startEndpoint } from "./support/endpoint.js";

const FAILURE = { status: 500 };

describe("dead letters", { concurrency: true }, () => {
  it("hold the message and its last response", async (t) => {
    const { url } = await startEndpoint(t, [
      { status: 500, body: "first failure" },
      { status: 503, body: "last failure", headers: { "x-reason": "maintenance" } },
    ]);

    const letter = await publishUntilDead({
      url,
      method: "PUT",
      body: "order 42",
      headers: { "x-shop": "north" },
      retries: 1,
      retryDelay: "0",
    });

    assertFields(letter, {
      url,
      method: "PUT",
      body: "order 42",
      maxRetries: 1,
      responseStatus: 503,
      responseBody: "last failure",
    });
    assert.deepEqual(letter.header["X-Shop"], ["north"]);
    assert.deepEqual(letter.responseHeader["X-Reason"], ["maintenance"]);
  });

  it("hold a response that is not text in base64", async (t) => {
    const { url } = await startEndpoint(t, [{ status: 500, body: Uint8Array.of(0xff, 0x00) }]);

    assertFields(await publishUntilDead({ url }), { responseBody: undefined, responseBodyBase64: "/wA=" });
  });

  for (const [cause, answer] of Object.entries({ "a timeout": NEVER, "a dropped connection": HANG_UP })) {
    it(`have status 0 after ${cause}`, async (t) => {
      const { url } = await startEndpoint(t, [answer]);

      assertFields(await publishUntilDead({ url, timeout: 2 }), { responseStatus: 0 });
    });
  }

  it("record a 302 instead of following it", async (t) => {
    const page = await startEndpoint(t);
    const { url } = await startEndpoint(t, [{ status: 302, headers: { Location: page.url } }]);

    const letter = await publishUntilDead({ url });

    assert.equal(letter.responseStatus, 302);
    assert.deepEqual(letter.responseHeader.Location, [page.url]);
    assert.deepEqual(page.requests, []);
  });

  it("are listed newest first, in pages", async (t) => {
    const ids = await makeDeadLetters(t, 5);

    const page = await client.dlq.listMessages({ count: 2 });

    assert.equal(page.messages.length, 2);
    assert.deepEqual(await remaining(ids, 2), ids.toReversed());
  });

  it("are retried as a new message with the same content", async (t) => {
    const endpoint = await startEndpoint(t, [FAILURE]);
    const { url } = endpoint;
    const letter = await publishUntilDead({ url, method: "PUT", body: "order 42", headers: { "x-shop": "north" } });

    const { responses } = await client.dlq.retry(letter.dlqId);

    assert.equal(responses.length, 1);
    const [{ messageId }] = responses;
    assert.notEqual(messageId, letter.messageId);
    const [, request] = await endpoint.received(2);
    assertFields(request, { messageId, method: "PUT", body: "order 42" });
    assertFields(request.headers, { "x-shop": "north", "upstash-retried": "0" });
    assert.equal(await findDeadLetter(letter.messageId), undefined);
  });

  it("are retried several at once", async (t) => {
    const ids = await makeDeadLetters(t, 3);

    const { responses } = await client.dlq.retry(ids.slice(1));

    assert.equal(new Set(responses.map((response) => response.messageId)).size, 2);
    assert.deepEqual(await remaining(ids), [ids[0]]);
  });

  it("are deleted one by one", async (t) => {
    const ids = await makeDeadLetters(t, 2);

    await client.dlq.delete(ids[1]);

    assert.deepEqual(await remaining(ids), [ids[0]]);
    await assertRefused(client.dlq.delete(ids[1]), 404);
    await assertRefused(client.dlq.retry(ids[1]), 404);
  });

  it("are deleted several at once, skipping those already gone", async (t) => {
    const ids = await makeDeadLetters(t, 4);
    await client.dlq.delete(ids[1]);

    const { deleted } = await client.dlq.delete(ids.slice(1));

    assert.equal(deleted, 2);
    assert.deepEqual(await remaining(ids), [ids[0]]);
  });
});

/** Returns the ids of `count` new dead letters, oldest first. */
async function makeDeadLetters(t, count) {
  const { url } = await startEndpoint(t, Array(count).fill(FAILURE));
  const ids = [];
  while (ids.length < count) ids.push((await publishUntilDead({ url })).dlqId);
  return ids;
}

/** Returns those of `ids` that are still listed, in the list's order. */
async function remaining(ids, pageSize) {
  const letters = await listDeadLetters(pageSize);
  return letters.map((letter) => letter.dlqId).filter((id) => ids.includes(id));
}
