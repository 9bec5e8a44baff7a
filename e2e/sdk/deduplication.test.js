import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { assertFields } from "./support/assert.js";
import { client } from "./support/client.js";
import { outwait, startEndpoint } from "./support/endpoint.js";

describe("deduplication", { concurrency: true }, () => {
  it("by id keeps the first message, even after its delivery", async (t) => {
    const endpoint = await startEndpoint(t);
    const request = { url: endpoint.url, deduplicationId: `order:${randomUUID()}` };

    const first = await client.publish({ ...request, body: "first" });
    await endpoint.received(1);
    const second = await client.publish({ ...request, body: "second" });

    assert.ok(!first.deduplicated);
    assertFields(second, { messageId: first.messageId, deduplicated: true });
    await outwait(t, "500ms");
    assert.deepEqual(endpoint.requests.map(({ body }) => body), ["first"]);
  });

  it("by id makes one message of 50 concurrent publishes", async (t) => {
    const endpoint = await startEndpoint(t);
    const request = { url: endpoint.url, deduplicationId: randomUUID() };

    const replies = await Promise.all(Array.from({ length: 50 }, () => client.publish(request)));

    assert.equal(new Set(replies.map((reply) => reply.messageId)).size, 1);
    assert.equal(replies.filter((reply) => !reply.deduplicated).length, 1);
    await endpoint.received(1);
    await outwait(t, "500ms");
    assert.equal(endpoint.requests.length, 1);
  });

  it("by content keeps one of two equal messages", async (t) => {
    const endpoint = await startEndpoint(t);
    const request = { url: endpoint.url, body: { order: 42 }, contentBasedDeduplication: true };

    const first = await client.publishJSON(request);
    const second = await client.publishJSON(request);

    assertFields(second, { messageId: first.messageId, deduplicated: true });
    await endpoint.received(1);
    await outwait(t, "500ms");
    assert.equal(endpoint.requests.length, 1);
  });

  const differentMessages = {
    "other ids": () => [{ deduplicationId: randomUUID() }, { deduplicationId: randomUUID() }],
    "no deduplication": () => [{}, {}],
    "other bodies": () => byContent({ body: "a" }, { body: "b" }),
    "other URLs": (url) => byContent({ url: `${url}/a` }, { url: `${url}/b` }),
    "other headers": () => byContent({ headers: { "X-Shop": "a" } }, { headers: { "X-Shop": "b" } }),
    "other content types": () => byContent({}, { headers: { "Content-Type": "text/csv" } }),
  };
  for (const [difference, requestsTo] of Object.entries(differentMessages)) {
    it(`keeps both of two messages with ${difference}`, async (t) => {
      const endpoint = await startEndpoint(t);

      for (const request of requestsTo(endpoint.url)) {
        await client.publish({ url: endpoint.url, body: "same", ...request });
      }

      const [first, second] = await endpoint.received(2);
      assert.notEqual(first.messageId, second.messageId);
    });
  }
});

function byContent(...requests) {
  return requests.map((request) => ({ ...request, contentBasedDeduplication: true }));
}
