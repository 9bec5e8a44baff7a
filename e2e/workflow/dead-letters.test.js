import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { assertFields, pluck } from "../sdk/support/assert.js";
import { heldAnswer } from "../sdk/support/endpoint.js";
import { client, deadLetterOf, resultOf, runUntil, throwing, waitersOf } from "./support/runs.js";
import { startRun, startWorkflow } from "./support/servers.js";

describe("a failed run", { concurrency: true }, () => {
  it("is listed until it is deleted", async (t) => {
    const label = randomUUID();
    const { url, trigger } = await startWorkflow(t, (context) => context.run("fail", throwing()));
    const id = await trigger({ label, body: { n: 1 } });
    const [letter, other] = [await deadLetterOf(id), await deadLetterOf(await trigger())];
    const listed = async (filter) => pluck((await client.dlq.list({ filter })).messages, "dlqId");

    assertFields(letter, { workflowRunId: id, workflowUrl: url, responseStatus: 500, body: '{"n":1}' });
    assert.deepEqual(await listed({ label }), [letter.dlqId]);

    assertFields(await client.dlq.delete({ filter: { label } }), { deleted: 1 });
    assert.deepEqual(await listed({ workflowUrl: url }), [other.dlqId]);
    assertFields(await client.dlq.delete(other.dlqId), { deleted: 1 });
    assert.deepEqual(await listed({ workflowUrl: url }), []);
  });

  for (const [action, runsOfFirstStep] of Object.entries({ resume: 1, restart: 2 })) {
    it(`is replaced, once, by ${action}`, async (t) => {
      const first = t.mock.fn(() => "first");
      const second = t.mock.fn(() => "second", throwing(), { times: 2 });
      const route = async (context) => [
        context.requestPayload,
        await context.run("first", first),
        await context.run("second", second),
      ];
      const { dlqId } = await deadLetterOf(await startRun(t, route, { body: { n: 1 }, retryDelay: "10" }));

      const { workflowRuns } = await client.dlq[action](dlqId, { retries: 1 });

      assert.deepEqual(await resultOf(workflowRuns[0].workflowRunId), [{ n: 1 }, "first", "second"]);
      assert.equal(first.mock.callCount(), runsOfFirstStep);
      await assert.rejects(client.dlq[action](dlqId), { status: 404 });
    });
  }

  it("resumes a parallel group's failed and unfinished branches, and no other", async (t) => {
    const [eventId, label] = [randomUUID(), randomUUID()];
    const { answer: othersAreUnderWay, release } = heldAnswer();
    const finished = t.mock.fn(() => "finished");
    const flaky = t.mock.fn(
      () => "mended",
      () => othersAreUnderWay.then(throwing()),
      { times: 1 },
    );
    const route = (context) =>
      Promise.all([context.run("finished", finished), context.run("flaky", flaky), context.waitForEvent("wait", eventId)]);
    const id = await startRun(t, route, { label });
    await waitersOf(eventId);
    await runUntil(id, "to finish a branch", (run) => run.steps[1].steps.some((step) => step.out === '"finished"'));
    release();
    await deadLetterOf(id);

    const { workflowRuns } = await client.dlq.resume({ filter: { label } });
    await waitersOf(eventId);
    await client.notify({ eventId, eventData: "woken" });

    assert.deepEqual(await resultOf(workflowRuns[0].workflowRunId), ["finished", "mended", { eventData: "woken", timeout: false }]);
    assert.equal(finished.mock.callCount(), 1);
  });
});
