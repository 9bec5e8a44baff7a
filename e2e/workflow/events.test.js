import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { assertFields, pluck } from "../sdk/support/assert.js";
import { client, resultOf, waitersOf } from "./support/runs.js";
import { startRun, startWorkflow } from "./support/servers.js";

const waitingFor = (eventId, options) => (context) => context.waitForEvent("wait", eventId, options);

describe("events", { concurrency: true }, () => {
  it("wake every waiter, and are lost on those that come later", async (t) => {
    const eventId = randomUUID();
    assert.deepEqual(await client.notify({ eventId, eventData: "too early" }), []);
    const { url, trigger } = await startWorkflow(t, waitingFor(eventId));
    const ids = [await trigger(), await trigger()];
    assert.deepEqual(pluck(await waitersOf(eventId, 2), "url"), [url, url]);

    const notified = await client.notify({ eventId, eventData: { by: "Zoë ✓" } });

    assert.deepEqual(pluck(notified, "workflowRunId").toSorted(), ids.toSorted());
    for (const id of ids) assertFields(await resultOf(id), { eventData: { by: "Zoë ✓" }, timeout: false });
    assert.deepEqual(await client.getWaiters({ eventId }), []);
  });

  it("time out", async (t) => {
    const eventId = randomUUID();
    const id = await startRun(t, waitingFor(eventId, { timeout: 1 }));

    assertFields(await resultOf(id), { eventData: undefined, timeout: true });
    assert.deepEqual(await client.notify({ eventId, eventData: "too late" }), []);
  });

  it("wake only the run that they name", async (t) => {
    const eventId = randomUUID();
    const { trigger } = await startWorkflow(t, waitingFor(eventId));
    const [named, other] = [await trigger(), await trigger()];
    await waitersOf(eventId, 2);

    await client.notify({ eventId, eventData: "named", workflowRunId: named });
    await client.notify({ eventId, eventData: "anyone" });

    assertFields(await resultOf(named), { eventData: "named" });
    assertFields(await resultOf(other), { eventData: "anyone" });
  });

  it("are kept for a named run that is not waiting yet", async (t) => {
    const eventId = randomUUID();
    const id = await startRun(t, async (context) => {
      await context.run("notify", () => client.notify({ eventId, eventData: "kept", workflowRunId: context.workflowRunId }));
      return context.waitForEvent("wait", eventId);
    });

    assertFields(await resultOf(id), { eventData: "kept" });
  });

  it("pass from one run to another", async (t) => {
    const eventId = randomUUID();
    const waiter = await startRun(t, waitingFor(eventId));
    await waitersOf(eventId);

    const { notifyResponse } = await resultOf(await startRun(t, (context) => context.notify("tell", eventId, { n: 1 })));

    assert.deepEqual(pluck(notifyResponse, "workflowRunId"), [waiter]);
    assertFields(await resultOf(waiter), { eventData: { n: 1 } });
  });
});
