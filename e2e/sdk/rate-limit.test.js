import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { QstashRatelimitError } from "@upstash/qstash";
import { assertBetween, assertFields, pluck } from "./support/assert.js";
import { client } from "./support/client.js";
import { startEndpoint } from "./support/endpoint.js";
import { waitFor } from "./support/wait.js";

// sdk_test.go gives this file's server an API_RATE_LIMIT of 5.
describe("QstashRatelimitError", () => {
  it("is thrown past the limit, for messages that are then not sent", async (t) => {
    const endpoint = await startEndpoint(t);
    const publish = () => client.publish({ url: endpoint.url });
    const start = Date.now();

    const results = await Promise.allSettled(Array.from({ length: 50 }, publish));

    const errors = pluck(results, "reason").filter(Boolean);
    assertBetween(errors.length, 1, 45);
    for (const error of errors) {
      assert.ok(error instanceof QstashRatelimitError, error);
      assertFields(error, { status: 429, limit: "5", remaining: "0" });
      assertBetween(Number(error.reset) * 1000, start, Date.now() + 2000);
    }

    const { messageId } = await waitFor("the limit to lift", () => publish().catch(() => false));
    const accepted = [...pluck(pluck(results, "value").filter(Boolean), "messageId"), messageId];
    assert.deepEqual(pluck(await endpoint.received(accepted.length), "messageId").sort(), accepted.sort());
  });
});
