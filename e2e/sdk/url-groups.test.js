import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { assertFields, pluck } from "./support/assert.js";
import { assertRefused, client } from "./support/client.js";
import { assertStopsAt } from "./support/endpoint.js";
import { startGroup } from "./support/groups.js";

describe("URL groups", { concurrency: true }, () => {
  it("give each endpoint a message of its own", async (t) => {
    const { name, north, south } = await startGroup(t);

    const replies = await client.publishJSON({ urlGroup: name, body: { order: 42 } });

    assert.deepEqual(pluck(replies, "url"), [north.url, south.url]);
    assert.notEqual(replies[0].messageId, replies[1].messageId);
    for (const [index, endpoint] of [north, south].entries()) {
      const [request] = await endpoint.received(1);
      assertFields(request, { messageId: replies[index].messageId, body: '{"order":42}' });
      assert.equal(request.headers["upstash-topic-name"], name);
    }
  });

  it("retry only the endpoint that failed", async (t) => {
    const { name, north, south } = await startGroup(t, [{ status: 500 }]);

    await client.publish({ urlGroup: name, retryDelay: "0" });

    await north.received(2);
    await assertStopsAt(t, south, 1);
  });

  it("fan out through a queue", async (t) => {
    const { name, north, south } = await startGroup(t);
    const queue = client.queue({ queueName: randomUUID() });
    await queue.pause();

    const [, { messageId }] = await queue.enqueue({ urlGroup: name, body: "a" });
    await queue.enqueue({ urlGroup: name, body: "b" });

    assertFields(await client.messages.get(messageId), { urlGroup: name, endpointName: "south" });
    assertFields(await queue.get(), { lag: 4 });
    await queue.resume();
    for (const endpoint of [north, south]) assert.deepEqual(pluck(await endpoint.received(2), "body"), ["a", "b"]);
  });

  it("are read back, under their old name of topics too", async (t) => {
    const { name, endpoints } = await startGroup(t);

    const group = await client.urlGroups.get(name);

    assertFields(group, { name, endpoints });
    const listed = (await client.topics.list()).filter((other) => other.name === name);
    assert.deepEqual(listed, [group]);
  });

  for (const field of ["name", "url"]) {
    it(`lose an endpoint by its ${field}`, async (t) => {
      const { name, endpoints, north, south } = await startGroup(t);

      await client.urlGroups.removeEndpoints({ name, endpoints: [{ [field]: endpoints[0][field] }] });

      await client.publish({ urlGroup: name });
      await south.received(1);
      await assertStopsAt(t, north, 0);
    });
  }

  it("leave their messages alone when deleted", async (t) => {
    const { name, north } = await startGroup(t);
    const [{ messageId }] = await client.publish({ urlGroup: name, delay: "1d" });

    await client.urlGroups.delete(name);

    await assertRefused(client.urlGroups.get(name), 404);
    await assertRefused(client.publish({ urlGroup: name }), 404, /not found/);
    await client.messages.runNow(messageId);
    assertFields((await north.received(1))[0], { messageId });
  });
});
