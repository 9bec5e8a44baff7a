import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { assertFields } from "./support/assert.js";
import { assertRefused, client } from "./support/client.js";
import { assertStopsAt, startEndpoint } from "./support/endpoint.js";
import { startGroup } from "./support/groups.js";
import { logUntil } from "./support/logs.js";

describe("batches", { concurrency: true }, () => {
  it("mix URLs, groups and queues, and reply in order", async (t) => {
    const direct = await startEndpoint(t);
    const queued = await startEndpoint(t);
    const { name, north, south } = await startGroup(t);
    const queueName = randomUUID();

    const [toURL, [toNorth, toSouth], toQueue] = await client.batch([
      { url: direct.url, body: "direct", method: "PUT" },
      { urlGroup: name, body: "group" },
      { url: queued.url, body: "queued", queueName },
    ]);

    assertFields((await direct.received(1))[0], { messageId: toURL.messageId, body: "direct", method: "PUT" });
    assertFields((await north.received(1))[0], { messageId: toNorth.messageId, body: "group" });
    assertFields((await south.received(1))[0], { messageId: toSouth.messageId, body: "group" });
    assertFields((await queued.received(1))[0], { messageId: toQueue.messageId, body: "queued" });
    assertFields((await logUntil(toQueue.messageId, "DELIVERED"))[0], { queueName });
  });

  it("fill a queue with JSON in their order", async (t) => {
    const endpoint = await startEndpoint(t);
    const bodies = Array.from({ length: 20 }, (_, order) => ({ order }));
    const shared = { url: endpoint.url, queueName: randomUUID(), headers: { "x-shop": "north" } };

    await client.batchJSON(bodies.map((body) => ({ ...shared, body })));

    const requests = await endpoint.received(bodies.length);
    const received = requests.map(({ body }) => JSON.parse(body));
    assert.deepEqual(received, bodies);
    assertFields(requests[0].headers, { "content-type": "application/json", "x-shop": "north" });
  });

  it("drop a duplicate of an earlier item", async (t) => {
    const endpoint = await startEndpoint(t);
    const item = { url: endpoint.url, deduplicationId: randomUUID() };

    const [first, second] = await client.batch([item, item]);

    assertFields(second, { messageId: first.messageId, deduplicated: true });
    await assertStopsAt(t, endpoint, 1);
  });

  it("are refused whole, naming the bad item", async (t) => {
    const endpoint = await startEndpoint(t);
    const { url } = endpoint;

    await assertRefused(client.batch([{ url }, { url, delay: "soon" }]), 400, /^item 1:.*delay/i);

    await assertStopsAt(t, endpoint, 0);
  });
});
