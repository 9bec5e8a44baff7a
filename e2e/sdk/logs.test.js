import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertFields, pluck } from "./support/assert.js";
import { client } from "./support/client.js";
import { publishUntilDead } from "./support/dead-letters.js";
import { startEndpoint } from "./support/endpoint.js";
import { sendMatching } from "./support/filters.js";
import { logUntil } from "./support/logs.js";

const FAILURE = { status: 500, body: "broken" };

describe("logs", { concurrency: true }, () => {
  it("follow a message through a retry to its delivery", async (t) => {
    const { url } = await startEndpoint(t, [FAILURE]);
    const { messageId } = await client.publish({ url, body: "order 42", retryDelay: "0" });

    const log = await logUntil(messageId, "DELIVERED");

    assert.deepEqual(pluck(log, "state"), ["CREATED", "ACTIVE", "ERROR", "RETRY", "ACTIVE", "DELIVERED"]);
    assertFields(log[0], { messageId, url, body: btoa("order 42") });
    assertFields(log[2], { responseStatus: 500, responseBody: btoa("broken") });
  });

  it("follow a message to its failure, under their old name of events too", async (t) => {
    const { url } = await startEndpoint(t, [FAILURE]);
    const { messageId } = await publishUntilDead({ url });

    const { events } = await client.events({ messageIds: [messageId] });

    assert.deepEqual(pluck(events, "state"), ["FAILED", "ERROR", "ACTIVE", "CREATED"]);
  });

  it("follow a message to its cancellation", async (t) => {
    const { url } = await startEndpoint(t);
    const { messageId } = await client.publish({ url, delay: "1d" });
    await client.messages.cancel(messageId);

    const log = await logUntil(messageId, "CANCELED");

    assert.deepEqual(pluck(log, "state"), ["CREATED", "CANCEL_REQUESTED", "CANCELED"]);
  });

  for (const [name, send] of Object.entries(sendMatching)) {
    it(`are filtered by ${name} and state`, async (t) => {
      const { url } = await startEndpoint(t);
      const [wanted, other] = [await send({ url }), await send({ url })];
      await logUntil(wanted.messageId, "DELIVERED");
      await logUntil(other.messageId, "DELIVERED");

      assert.deepEqual(await idsMatching({ ...wanted.filter, state: "DELIVERED" }), [wanted.messageId]);
    });
  }

  it("are filtered by date, both ends included", async (t) => {
    const { url } = await startEndpoint(t);
    const { messageId } = await client.publish({ url, delay: "1d" });
    const [{ time }] = await logUntil(messageId, "CREATED");

    assert.deepEqual(await idsMatching({ url, fromDate: new Date(time), toDate: time }), [messageId]);
    assert.deepEqual(await idsMatching({ url, fromDate: time + 1 }), []);
    assert.deepEqual(await idsMatching({ url, toDate: time - 1 }), []);
  });

  it("show labels in order, and match any of several", async (t) => {
    const { url } = await startEndpoint(t);
    const labels = [["red", "large"], "blue", "green"];
    const [red, blue] = await client.batch(labels.map((label) => ({ url, label, delay: "1d" })));

    assert.deepEqual(await idsMatching({ url, label: ["large", "blue"] }), [blue.messageId, red.messageId]);
    const expected = { label: "red", labels: ["red", "large"] };
    assertFields((await logUntil(red.messageId, "CREATED"))[0], expected);
    assertFields(await client.messages.get(red.messageId), expected);
  });

  it("come in pages, newest first, undisturbed by new entries", async (t) => {
    const { url } = await startEndpoint(t);
    const request = { url, delay: "1d" };
    const published = await client.batch(Array(5).fill(request));

    const pages = [];
    let cursor;
    do {
      const page = await client.logs({ filter: { url }, count: 2, cursor });
      pages.push(pluck(page.logs, "messageId"));
      cursor = page.cursor;
      await client.publish(request);
    } while (cursor);

    assert.deepEqual(pluck(pages.slice(0, 3), "length"), [2, 2, 1]);
    assert.deepEqual(pages.flat(), pluck(published, "messageId").toReversed());
  });
});

async function idsMatching(filter) {
  return pluck((await client.logs({ filter })).logs, "messageId");
}
