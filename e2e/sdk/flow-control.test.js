import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { assertFields, assertNotBefore, pluck } from "./support/assert.js";
import { client } from "./support/client.js";
import { assertStopsAt, heldAnswer, NEVER, startEndpoint } from "./support/endpoint.js";
import { waitFor } from "./support/wait.js";

const OK = { status: 200 };

// First and alone, as it counts every open request.
describe("global parallelism", () => {
  it("counts the requests that are open", async (t) => {
    const { answer, release } = heldAnswer();
    const endpoint = await startEndpoint(t, [answer, answer]);
    await client.batch([{ url: endpoint.url }, { url: endpoint.url }]);
    await endpoint.received(2);

    const { parallelismCount, parallelismMax } = await client.flowControl.getGlobalParallelism();

    assert.equal(parallelismCount, 2);
    assert.ok(parallelismMax > 2, `parallelismMax is ${parallelismMax}`);
    release(OK);
    await waitFor("none open", async () => (await client.flowControl.getGlobalParallelism()).parallelismCount === 0);
  });
});

describe("flow control", { concurrency: true }, () => {
  it("caps the requests open under one key, across URLs", async (t) => {
    const { answer, release } = heldAnswer();
    const first = await startEndpoint(t, [answer, NEVER]);
    const second = await startEndpoint(t, [NEVER]);
    const flowControl = { key: randomUUID(), parallelism: 2 };
    await publishMany(2, first, flowControl);
    await first.received(2);

    await publishMany(2, second, flowControl);

    await assertStopsAt(t, second, 0);
    assertFields(await client.flowControl.get(flowControl.key), {
      flowControlKey: flowControl.key,
      parallelismMax: 2,
      parallelismCount: 2,
      waitListSize: 2,
    });
    release(OK);
    await assertStopsAt(t, second, 1);
  });

  it("spreads messages over periods", async (t) => {
    const endpoint = await startEndpoint(t);
    const start = Date.now();

    await publishMany(5, endpoint, { key: randomUUID(), rate: 2, period: 1 });

    const arrivals = pluck(await endpoint.received(5), "arrivedAt").sort((a, b) => a - b);
    assertNotBefore(arrivals[2], start + 1000);
    assertNotBefore(arrivals[4], start + 2000);
  });

  it("starts a new period on resetRate", async (t) => {
    const endpoint = await startEndpoint(t);
    const key = randomUUID();
    await publishMany(5, endpoint, { key, rate: 2, period: "1h" });
    await assertStopsAt(t, endpoint, 2);
    assertFields(await client.flowControl.get(key), { rateMax: 2, rateCount: 2, ratePeriod: 3600, waitListSize: 3 });

    await client.flowControl.resetRate(key);

    await assertStopsAt(t, endpoint, 4);
  });

  it("holds messages from pause until resume", async (t) => {
    const endpoint = await startEndpoint(t);
    const key = randomUUID();

    await client.flowControl.pause(key);
    await publishMany(2, endpoint, { key, parallelism: 5 });

    await assertStopsAt(t, endpoint, 0);
    assertFields(await client.flowControl.get(key), { isPaused: true, waitListSize: 2 });
    await client.flowControl.resume(key);
    await endpoint.received(2);
    assertFields(await client.flowControl.get(key), { isPaused: false, waitListSize: 0 });
  });

  it("ignores the parallelism of messages from pin until unpin", async (t) => {
    const endpoint = await startEndpoint(t, Array(4).fill(NEVER));
    const key = randomUUID();

    await client.flowControl.pin(key, { parallelism: 1 });
    await publishMany(3, endpoint, { key, parallelism: 10 });

    await assertStopsAt(t, endpoint, 1);
    assertFields(await client.flowControl.get(key), { isPinnedParallelism: true, isPinnedRate: false });
    await client.flowControl.unpin(key, { parallelism: true });
    assertFields(await client.flowControl.get(key), { isPinnedParallelism: false, parallelismMax: 1 });
    await publishMany(1, endpoint, { key, parallelism: 3 });
    await assertStopsAt(t, endpoint, 3);
  });

  it("ignores the rate of messages from pin until unpin", async (t) => {
    const endpoint = await startEndpoint(t);
    const key = randomUUID();

    await client.flowControl.pin(key, { rate: 1, period: 3600 });
    await publishMany(3, endpoint, { key, rate: 100 });

    await assertStopsAt(t, endpoint, 1);
    assertFields(await client.flowControl.get(key), { isPinnedRate: true, rateMax: 1, ratePeriod: 3600 });
    await client.flowControl.unpin(key, { rate: true });
    await publishMany(1, endpoint, { key, rate: 100 });
    await endpoint.received(4);
    assertFields(await client.flowControl.get(key), { isPinnedRate: false, rateMax: 100, ratePeriod: 1 });
  });

  it("applies to a queue's messages, which keep their order", async (t) => {
    const endpoint = await startEndpoint(t);
    const queue = client.queue({ queueName: randomUUID() });
    const flowControl = { key: randomUUID(), rate: 2, period: "1h" };

    for (const body of "abcd") await queue.enqueue({ url: endpoint.url, body, flowControl });

    await assertStopsAt(t, endpoint, 2);
    await client.flowControl.resetRate(flowControl.key);
    assert.deepEqual(pluck(await endpoint.received(4), "body"), [..."abcd"]);
  });
});

function publishMany(count, { url }, flowControl) {
  return client.batch(Array(count).fill({ url, flowControl }));
}
