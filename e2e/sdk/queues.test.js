import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { assertFields, pluck } from "./support/assert.js";
import { assertRefused, client } from "./support/client.js";
import { assertStopsAt, heldAnswer, NEVER, startEndpoint } from "./support/endpoint.js";
import { logUntil } from "./support/logs.js";
import { waitFor } from "./support/wait.js";

const OK = { status: 200 };
const FAILURE = { status: 500 };

describe("queues", { concurrency: true }, () => {
  it("are created by the first message, and deliver in order", async (t) => {
    const endpoint = await startEndpoint(t);
    const queue = newQueue();
    const bodies = [..."abcdefghij"];

    await enqueueEach(queue, bodies, { url: endpoint.url });

    assert.deepEqual(pluck(await endpoint.received(bodies.length), "body"), bodies);
    assertFields(await queue.get(), { name: queue.queueName, parallelism: 1, paused: false });
  });

  it("take JSON", async (t) => {
    const endpoint = await startEndpoint(t);

    const { messageId } = await newQueue().enqueueJSON({ url: endpoint.url, body: { order: 42 } });

    const [request] = await endpoint.received(1);
    assertFields(request, { messageId, body: '{"order":42}' });
    assert.equal(request.headers["content-type"], "application/json");
  });

  it("keep their order across retries and a final failure", async (t) => {
    const endpoint = await startEndpoint(t, [FAILURE, OK, FAILURE, FAILURE]);

    await enqueueEach(newQueue(), ["a", "b", "c"], { url: endpoint.url, retries: 1, retryDelay: "200" });

    assert.deepEqual(pluck(await endpoint.received(5), "body"), ["a", "a", "b", "b", "c"]);
  });

  for (const [option, outcome] of Object.entries({ callback: OK, failureCallback: FAILURE })) {
    it(`wait for a message's ${option}`, async (t) => {
      const { answer, release } = heldAnswer();
      const callback = await startEndpoint(t, [answer]);
      const endpoint = await startEndpoint(t, [outcome]);

      await enqueueEach(newQueue(), ["a", "b"], { url: endpoint.url, retries: 0, [option]: callback.url });

      await callback.received(1);
      await assertStopsAt(t, endpoint, 1);
      release(OK);
      assert.deepEqual(pluck(await endpoint.received(2), "body"), ["a", "b"]);
    });
  }

  it("are not held up by a delayed message, which counts as lag", async (t) => {
    const endpoint = await startEndpoint(t);
    const queue = newQueue();

    await queue.enqueue({ url: endpoint.url, body: "tomorrow", delay: "1d" });
    const { messageId } = await queue.enqueue({ url: endpoint.url, body: "now" });

    await logUntil(messageId, "DELIVERED");
    assert.deepEqual(pluck(endpoint.requests, "body"), ["now"]);
    assertFields(await queue.get(), { lag: 1 });
  });

  it("open as many requests as their parallelism", async (t) => {
    const { answer, release } = heldAnswer();
    const endpoint = await startEndpoint(t, [answer, NEVER, NEVER, NEVER, NEVER]);
    const queue = newQueue();
    await queue.upsert({ parallelism: 2 });

    await enqueueEach(queue, [..."abcde"], { url: endpoint.url });

    await assertStopsAt(t, endpoint, 2);
    assertFields(await queue.get(), { parallelism: 2, lag: 5 });
    release(OK);
    await assertStopsAt(t, endpoint, 3);
    await queue.upsert({ parallelism: 3 });
    await assertStopsAt(t, endpoint, 4);
  });

  const waysToPause = { pause: (queue) => queue.pause(), upsert: (queue) => queue.upsert({ paused: true }) };
  for (const [way, pause] of Object.entries(waysToPause)) {
    it(`gather messages from ${way} until resume`, async (t) => {
      const endpoint = await startEndpoint(t);
      const queue = newQueue();

      await pause(queue);
      await enqueueEach(queue, ["a", "b", "c"], { url: endpoint.url });

      await assertStopsAt(t, endpoint, 0);
      assertFields(await queue.get(), { paused: true, lag: 3 });
      await queue.resume();
      assert.deepEqual(pluck(await endpoint.received(3), "body"), ["a", "b", "c"]);
      await waitFor("the lag to clear", async () => (await queue.get()).lag === 0);
    });
  }

  it("are listed until deleted, which cancels their messages", async (t) => {
    const endpoint = await startEndpoint(t);
    const queue = newQueue();
    const listed = async () => (await client.queue().list()).filter(({ name }) => name === queue.queueName);
    await queue.pause();
    const { messageId } = await queue.enqueue({ url: endpoint.url });
    assert.deepEqual(await listed(), [await queue.get()]);

    await queue.delete();

    assert.deepEqual(await listed(), []);
    await assertRefused(queue.get(), 404, /queue/);
    await logUntil(messageId, "CANCELED");
    await assertStopsAt(t, endpoint, 0);
  });
});

function newQueue() {
  return client.queue({ queueName: randomUUID() });
}

async function enqueueEach(queue, bodies, request) {
  for (const body of bodies) await queue.enqueue({ ...request, body });
}
