import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { heldAnswer } from "../sdk/support/endpoint.js";
import { waitFor } from "../sdk/support/wait.js";
import { qstash, resultOf, waitersOf } from "./support/runs.js";
import { startRun, startSleeper, startWorkflow } from "./support/servers.js";

describe("flow control", { concurrency: true }, () => {
  it("limits the steps of all the runs with a key", async (t) => {
    const flowControl = { key: randomUUID(), parallelism: 1 };
    const { answer, release } = heldAnswer();
    const step = t.mock.fn(() => answer);
    const { trigger } = await startWorkflow(t, async (context) => {
      await context.run("first", () => {});
      return context.run("held", step);
    });
    const first = await trigger({ flowControl });
    await waitFor("the held step", () => step.mock.callCount());

    const second = await trigger({ flowControl });

    await waitFor("the second run to queue", async () => (await qstash.flowControl.get(flowControl.key)).waitListSize);
    assert.equal(step.mock.callCount(), 1);
    release(1);
    assert.deepEqual([await resultOf(first), await resultOf(second)], [1, 1]);
  });

  it("gives no slot to a run that sleeps or waits", async (t) => {
    const flowControl = { key: randomUUID(), parallelism: 1 };
    const eventId = randomUUID();
    await startSleeper(t, { flowControl });
    await startRun(t, (context) => context.waitForEvent("wait", eventId), { flowControl });
    await waitersOf(eventId);

    assert.equal(await resultOf(await startRun(t, (context) => context.run("work", () => 1), { flowControl })), 1);
  });
});
