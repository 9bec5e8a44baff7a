import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertFields, assertNotBefore } from "./support/assert.js";
import { client } from "./support/client.js";
import { publishUntilDead } from "./support/dead-letters.js";
import { HANG_UP, NEVER, outwait, startEndpoint } from "./support/endpoint.js";
import { logUntil } from "./support/logs.js";

const FAILURE = { status: 500 };

describe("retries", { concurrency: true }, () => {
  it("repeat a message, signed afresh, until it succeeds", async (t) => {
    const endpoint = await startEndpoint(t, [FAILURE, { status: 404 }, { status: 204 }]);

    const { messageId } = await client.publish({ url: endpoint.url, body: "again", retries: 5, retryDelay: "0" });

    await endpoint.received(3);
    await outwait(t, "1s");
    const header = (name) => endpoint.requests.map((request) => request.headers[name]);
    assert.deepEqual(header("upstash-retried"), ["0", "1", "2"]);
    assert.equal(new Set(header("upstash-signature")).size, 3);
    for (const request of endpoint.requests) assertFields(request, { messageId, body: "again" });
  });

  for (const [retries, attempts] of [[0, 1], [2, 3], [undefined, 4]]) {
    it(`end after attempt ${attempts} when retries is ${retries}`, async (t) => {
      const endpoint = await startEndpoint(t, Array(10).fill(FAILURE));

      await publishUntilDead({ url: endpoint.url, retries, retryDelay: "0" });

      assert.equal(endpoint.requests.length, attempts);
    });
  }

  it("wait as long as the retryDelay expression says", async (t) => {
    const endpoint = await startEndpoint(t, [FAILURE, FAILURE]);

    await client.publish({ url: endpoint.url, retryDelay: "pow(3, retried) * 400" });

    const [first, second, third] = await endpoint.received(3);
    assertNotBefore(second.arrivedAt, first.arrivedAt + 400);
    assertNotBefore(third.arrivedAt, second.arrivedAt + 1200);
  });

  it("count `retried` from 0", async (t) => {
    const endpoint = await startEndpoint(t, [FAILURE, FAILURE]);

    await client.publish({ url: endpoint.url, retryDelay: "retried * 3600000" });

    await endpoint.received(2);
    await outwait(t, "1s");
    assert.equal(endpoint.requests.length, 2);
  });

  it("wait as long as Retry-After says, which outranks retryDelay", async (t) => {
    const endpoint = await startEndpoint(t, [{ status: 429, headers: { "Retry-After": "1" } }]);

    await client.publish({ url: endpoint.url, retryDelay: "3600000" });

    const [first, second] = await endpoint.received(2);
    assertNotBefore(second.arrivedAt, first.arrivedAt + 1000);
  });

  it("follow an attempt that outlasts its timeout", async (t) => {
    const endpoint = await startEndpoint(t, [NEVER]);
    const due = Date.now() + 2000;

    const { messageId } = await client.publish({ url: endpoint.url, timeout: 2, retries: 20, retryDelay: "0" });

    // On a slow machine a retry may time out too, so the log says which one got through.
    const retries = (await logUntil(messageId, "DELIVERED")).filter(({ state }) => state === "RETRY").length;
    assert.ok(retries > 0);
    const last = endpoint.requests.find(({ headers }) => headers["upstash-retried"] === String(retries));
    assertNotBefore(last.arrivedAt, due);
  });

  it("follow a dropped connection", async (t) => {
    const endpoint = await startEndpoint(t, [HANG_UP]);

    await client.publish({ url: endpoint.url, retryDelay: "0" });

    const [, second] = await endpoint.received(2);
    assert.equal(second.headers["upstash-retried"], "1");
  });

  it("end at once on a non-retryable error", async (t) => {
    const endpoint = await startEndpoint(t, [{ status: 489, headers: { "Upstash-NonRetryable-Error": "true" } }]);

    const letter = await publishUntilDead({ url: endpoint.url, retries: 3, retryDelay: "0" });

    assert.equal(letter.responseStatus, 489);
    assert.equal(endpoint.requests.length, 1);
  });
});
