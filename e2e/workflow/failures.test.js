import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { WorkflowNonRetryableError, WorkflowRetryAfterError } from "@upstash/workflow";
import { assertFields, assertNotBefore } from "../sdk/support/assert.js";
import { startEndpoint } from "../sdk/support/endpoint.js";
import { client, deadLetterOf, resultOf, throwing } from "./support/runs.js";
import { startRun, startWorkflow } from "./support/servers.js";

const failing = (context) => context.run("fail", throwing());

describe("a step whose result is too large", () => {
  for (const [where, around] of Object.entries({ alone: () => [], "in parallel": (context) => [context.run("small", () => 1)] })) {
    it(`fails the run at once, ${where}`, async (t) => {
      const step = t.mock.fn(() => "x".repeat(11 * 2 ** 20));
      const route = (context) => Promise.all([context.run("large", step), ...around(context)]);
      const id = await startRun(t, route, { retries: 2, retryDelay: "10" });

      assert.match((await deadLetterOf(id)).responseBody, /too large.*MAX_REQUEST_BYTES/);
      assert.equal(step.mock.callCount(), 1);
    });
  }
});

describe("a step that throws", { concurrency: true }, () => {
  it("has the run's retries to itself", async (t) => {
    const route = async (context) => {
      const flaky = () => (context.retried < 2 ? throwing()() : context.retried);
      return [await context.run("first", flaky), await context.run("second", flaky)];
    };

    assert.deepEqual(await resultOf(await startRun(t, route, { retries: 2, retryDelay: "10" })), [2, 2]);
  });

  const attemptsByError = [
    [new Error("out of stock"), 3],
    [new WorkflowNonRetryableError("out of stock"), 1],
  ];
  for (const [error, attempts] of attemptsByError) {
    it(`${error.name} fails the run at attempt ${attempts}`, async (t) => {
      const step = t.mock.fn(throwing(error));
      const id = await startRun(t, (context) => context.run("fail", step), { retries: 2, retryDelay: "10" });

      assert.match((await deadLetterOf(id)).responseBody, /out of stock/);
      assert.equal(step.mock.callCount(), attempts);
    });
  }

  it("WorkflowRetryAfterError chooses when to run again", async (t) => {
    let due;
    const step = () => {
      if (due) return Date.now();
      due = Date.now() + 1000;
      throw new WorkflowRetryAfterError("busy", "1s");
    };
    const id = await startRun(t, (context) => context.run("busy", step), { retries: 1, retryDelay: "10" });

    assertNotBefore(await resultOf(id), due);
  });

  it("is reported to the failure function", async (t) => {
    const failureFunction = t.mock.fn(() => "noted");
    const workflow = await startWorkflow(t, failing, { failureFunction });
    const id = await workflow.trigger({ body: { to: "Zoë ✓" }, headers: { "X-Tenant": "acme" } });

    assert.match((await deadLetterOf(id)).failureCallbackInfo.responseBody, /noted/);
    assert.equal(failureFunction.mock.callCount(), 1);
    const [failure] = failureFunction.mock.calls[0].arguments;
    assertFields(failure, { failStatus: 500, failResponse: "out of stock" });
    assertFields(failure.context, { workflowRunId: id, requestPayload: { to: "Zoë ✓" } });
    assert.equal(failure.context.headers.get("x-tenant"), "acme");
  });

  it("is reported to the failure URL", async (t) => {
    const endpoint = await startEndpoint(t);
    const id = await startRun(t, failing, { failureUrl: endpoint.url });
    const { dlqId } = await deadLetterOf(id);

    const [{ body }] = await endpoint.received(1);
    assertFields(JSON.parse(body), { workflowRunId: id, dlqId, status: 500 });
  });

  it("is reported again on request, only if the failure function failed", async (t) => {
    const failureFunction = t.mock.fn(() => "noted", throwing(), { times: 1 });
    const id = await (await startWorkflow(t, failing, { failureFunction })).trigger();
    const { dlqId } = await deadLetterOf(id, "CALLBACK_FAIL");

    assertFields(await client.dlq.retryFailureFunction({ dlqId }), { workflowRunId: id });

    await deadLetterOf(id, "CALLBACK_SUCCESS");
    await assert.rejects(client.dlq.retryFailureFunction({ dlqId }), { status: 400 });
    assert.equal(failureFunction.mock.callCount(), 2);
  });
});
