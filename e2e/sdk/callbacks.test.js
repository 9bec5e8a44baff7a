import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertFields, pluck } from "./support/assert.js";
import { client } from "./support/client.js";
import { findDeadLetter } from "./support/dead-letters.js";
import { assertStopsAt, startEndpoint } from "./support/endpoint.js";

const FAILURE = { status: 500 };

describe("callbacks", { concurrency: true }, () => {
  it("report the message and its response", async (t) => {
    const { url } = await startEndpoint(t, [{ status: 201, body: "stored", headers: { "x-row": "7" } }]);
    const callback = await startEndpoint(t);

    const { messageId } = await client.publish({
      url,
      method: "PUT",
      body: "order 42",
      headers: { "x-shop": "north" },
      callback: callback.url,
    });

    const [request] = await callback.received(1);
    assert.equal(request.method, "POST");
    assertFields(request.headers, { "content-type": "application/json", "x-shop": undefined });
    const report = JSON.parse(request.body);
    assertFields(report, { sourceMessageId: messageId, url, method: "PUT", status: 201, retried: 0, maxRetries: 3 });
    assertFields(report, { body: btoa("stored"), sourceBody: btoa("order 42") });
    assert.deepEqual(report.header["X-Row"], ["7"]);
    assert.deepEqual(report.sourceHeader["X-Shop"], ["north"]);
  });

  it("follow every attempt, with no failure callback if one succeeds", async (t) => {
    const { url } = await startEndpoint(t, [FAILURE]);
    const callback = await startEndpoint(t);
    const failureCallback = await startEndpoint(t);

    await client.publish({ url, retryDelay: "0", callback: callback.url, failureCallback: failureCallback.url });

    const reports = (await callback.received(2)).map(({ body }) => JSON.parse(body));
    reports.sort((a, b) => a.retried - b.retried);
    assert.deepEqual(pluck(reports, "status"), [500, 200]);
    await assertStopsAt(t, failureCallback, 0);
  });

  it("report a final failure once, with its dead letter", async (t) => {
    const { url } = await startEndpoint(t, [FAILURE, { status: 503, body: "down" }]);
    const callback = await startEndpoint(t);

    const { messageId } = await client.publish({ url, retries: 1, retryDelay: "0", failureCallback: callback.url });

    await assertStopsAt(t, callback, 1);
    const { dlqId } = await findDeadLetter(messageId);
    const report = JSON.parse(callback.requests[0].body);
    assertFields(report, { sourceMessageId: messageId, dlqId, status: 503, body: btoa("down"), retried: 1 });
  });

  it("have their own method, headers and retries", async (t) => {
    const endpoint = await startEndpoint(t);
    const callback = await startEndpoint(t, [FAILURE]);

    await client.publish({
      url: endpoint.url,
      retries: 0,
      callback: callback.url,
      headers: {
        "Upstash-Callback-Method": "PUT",
        "Upstash-Callback-Forward-X-Team": "billing",
        "Upstash-Callback-Retries": "1",
        "Upstash-Callback-Retry-Delay": "0",
      },
    });

    const [first, second] = await callback.received(2);
    assertFields(second, { method: "PUT", body: first.body });
    assertFields(second.headers, { "x-team": "billing", "upstash-retried": "1" });
    assert.equal(endpoint.requests.length, 1);
    assert.equal(endpoint.requests[0].headers["x-team"], undefined);
  });
});
