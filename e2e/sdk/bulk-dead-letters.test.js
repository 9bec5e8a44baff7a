import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertFields, pluck } from "./support/assert.js";
import { assertRefused, client } from "./support/client.js";
import { listDeadLetters, publishUntilDead } from "./support/dead-letters.js";
import { startEndpoint } from "./support/endpoint.js";
import { sendMatching } from "./support/filters.js";
import { waitFor } from "./support/wait.js";

const FAILURE = { status: 500 };

// One at a time, as some of these act on every dead letter.
describe("dead letters in bulk", () => {
  for (const [name, send] of Object.entries(sendMatching)) {
    it(`are listed, retried and deleted by ${name}`, async (t) => {
      const endpoint = await startEndpoint(t, Array(3).fill(FAILURE));
      const sendOne = (body) => send({ url: endpoint.url, body, retries: 0 });
      const [retried, deleted, kept] = await Promise.all(["retried", "deleted", "kept"].map(sendOne));
      await awaitDeadLetters(t, 3);

      assert.deepEqual(await idsMatching(kept.filter), [kept.messageId]);
      assertFields(await client.dlq.delete({ filter: deleted.filter }), { deleted: 1 });
      const { responses } = await client.dlq.retry({ filter: retried.filter });

      assert.equal(responses.length, 1);
      assertFields((await endpoint.received(4))[3], { messageId: responses[0].messageId, body: "retried" });
      assert.deepEqual(pluck(await listDeadLetters(), "messageId"), [kept.messageId]);
    });
  }

  it("are found by status, date and id, and deleted by id", async (t) => {
    const { url } = await startEndpoint(t, [{ status: 404 }, { status: 503 }]);
    const missing = await publishUntilDead({ url });
    const down = await publishUntilDead({ url });
    await awaitDeadLetters(t, 2);

    assert.deepEqual(await idsMatching({ responseStatus: [500, 503] }), [down.messageId]);
    assert.deepEqual(await idsMatching({ messageId: missing.messageId }), [missing.messageId]);
    assert.deepEqual(await idsMatching({ fromDate: missing.createdAt }), [down.messageId, missing.messageId]);
    assert.deepEqual(await idsMatching({ toDate: missing.createdAt - 1 }), []);
    assert.deepEqual((await client.dlq.listMessages({ dlqIds: [down.dlqId] })).messages, [down]);
    assert.deepEqual(await client.dlq.deleteMany({ dlqIds: [down.dlqId] }), { deleted: 1 });
    assert.deepEqual(await listDeadLetters(), [missing]);
  });

  it("are all retried a page at a time, oldest first, in their queue", async (t) => {
    const bodies = [..."abcde"];
    const endpoint = await startEndpoint(t, Array(5).fill(FAILURE));
    await client.batch(bodies.map((body) => ({ url: endpoint.url, body, retries: 0, queueName: "orders" })));
    await awaitDeadLetters(t, 5);

    const pages = await everyPage((cursor) => client.dlq.retry({ all: true, count: 2, cursor }));

    assert.deepEqual(pluck(pluck(pages, "responses"), "length"), [2, 2, 1]);
    assert.deepEqual(pluck(await endpoint.received(10), "body"), [...bodies, ...bodies]);
    assert.deepEqual(await listDeadLetters(), []);
  });

  it("are all deleted a page at a time", async (t) => {
    const { url } = await startEndpoint(t, Array(5).fill(FAILURE));
    await client.batch(Array(5).fill({ url, retries: 0 }));
    await awaitDeadLetters(t, 5);

    const pages = await everyPage((cursor) => client.dlq.delete({ all: true, count: 2, cursor }));

    assert.deepEqual(pluck(pages, "deleted"), [2, 2, 1]);
    assert.deepEqual(await listDeadLetters(), []);
  });

  it("are left alone by a misspelt filter", async (t) => {
    const { url } = await startEndpoint(t, [FAILURE]);
    await client.publish({ url, retries: 0 });
    const letters = await awaitDeadLetters(t, 1);

    await assertRefused(client.dlq.delete({ filter: { lable: "old" } }), 400, /lable/);
    await assertRefused(client.dlq.retry({ filter: { lable: "old" } }), 400, /lable/);

    assert.deepEqual(await listDeadLetters(), letters);
  });
});

/** Waits until there are `count` dead letters, and clears them away when the test ends. */
function awaitDeadLetters(t, count) {
  t.after(() => client.dlq.delete({ all: true }));
  return waitFor(`${count} dead letters`, async () => {
    const letters = await listDeadLetters();
    return letters.length === count && letters;
  });
}

async function idsMatching(filter) {
  return pluck((await client.dlq.listMessages({ filter })).messages, "messageId");
}

async function everyPage(call) {
  const pages = [await call()];
  while (pages.at(-1).cursor) pages.push(await call(pages.at(-1).cursor));
  return pages;
}
