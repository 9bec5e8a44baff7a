import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { assertFields } from "../sdk/support/assert.js";
import { outwait } from "../sdk/support/endpoint.js";
import { client, endsAs, waitersOf } from "./support/runs.js";
import { startRun, startSleeper } from "./support/servers.js";

describe("cancelling", { concurrency: true }, () => {
  const selections = {
    id: ({ id }) => id,
    label: ({ label }) => ({ filter: { label } }),
    URL: ({ url }) => ({ filter: { workflowUrl: url } }),
    "start of its URL": ({ url }) => ({ filter: { workflowUrlStartingWith: url.slice(0, -4) } }),
  };
  for (const [name, select] of Object.entries(selections)) {
    it(`takes a run by the ${name}, once, and leaves no dead letter`, async (t) => {
      const label = randomUUID();
      const [unwanted, kept] = await Promise.all([startSleeper(t, { label }), startSleeper(t)]);

      assert.deepEqual(await client.cancel(select({ ...unwanted, label })), { cancelled: 1 });

      assertFields(await endsAs(unwanted.id, "RUN_CANCELED"), { dlqId: undefined, failureFunction: undefined });
      assert.deepEqual(await client.cancel([unwanted.id, kept.id]), { cancelled: 1 });
    });
  }

  it("drops the run's waiters", async (t) => {
    const eventId = randomUUID();
    const id = await startRun(t, (context) => context.waitForEvent("wait", eventId));
    await waitersOf(eventId);

    await client.cancel(id);

    assert.deepEqual(await client.getWaiters({ eventId }), []);
  });

  const waysFromInside = {
    "context.cancel": (context) => context.cancel(),
    "a client, in the middle of a step": (context) => context.run("cancel", () => client.cancel(context.workflowRunId)),
  };
  for (const [way, cancel] of Object.entries(waysFromInside)) {
    it(`by ${way} stops the steps that follow`, async (t) => {
      const ran = [];
      const id = await startRun(t, async (context) => {
        await context.run("before", () => ran.push("before"));
        await cancel(context);
        await context.run("after", () => ran.push("after"));
      });

      await endsAs(id, "RUN_CANCELED");
      await outwait(t, "300ms");
      assert.deepEqual(ran, ["before"]);
    });
  }
});
