import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import process from "node:process";
import { describe, it } from "node:test";
import { Client, serve } from "workflow-0.2.23";
import { heldAnswer } from "../sdk/support/endpoint.js";
import { waitFor } from "../sdk/support/wait.js";
import { deadLetterOf, endsAs, qstash, resultOf, throwing, waitersOf } from "./support/runs.js";
import { startServer, startWorkflow } from "./support/servers.js";

const client = new Client({ baseUrl: process.env.QSTASH_URL, token: process.env.QSTASH_TOKEN });

async function startOldRun(t, route, options, settings) {
  const { url } = await startServer(t, serve(route, { onError() {}, ...options }).handler);
  return (await client.trigger({ url, ...settings })).workflowRunId;
}

describe("@upstash/workflow 0.2", { concurrency: true }, () => {
  it("runs, sleeps, calls and waits, past the size at which it fetches its history", async (t) => {
    const eventId = randomUUID();
    const api = await startServer(t, () => Response.json({ name: "Zoë" }));
    const id = await startOldRun(t, async (context) => {
      const large = await context.run("large", () => "x".repeat(100_000));
      await context.sleep("nap", 0);
      const { body } = await context.call("call", { url: api.url });
      const { eventData } = await context.waitForEvent("wait", eventId);
      return [large.length, body.name, eventData];
    });

    await waitersOf(eventId);
    await client.notify({ eventId, eventData: "go" });

    assert.deepEqual(await resultOf(id), [100_000, "Zoë", "go"]);
  });

  const firstSteps = {
    run: (context) => context.run("first", () => {}),
    call: (context, { url }) => context.call("first", { url }),
    wait: (context) => context.waitForEvent("first", "never", { timeout: 1 }),
    invoke: (context) => context.invoke("first", { workflow: { workflowId: "child", options: { retries: 0 } } }),
  };
  for (const [kind, first] of Object.entries(firstSteps)) {
    it(`takes the retries and the failure function of serve() from a ${kind}`, async (t) => {
      const api = await startServer(t, () => new Response());
      const step = t.mock.fn(throwing());
      const failureFunction = t.mock.fn();
      const route = async (context) => {
        await first(context, api);
        await context.run("second", step);
      };

      await deadLetterOf(await startOldRun(t, route, { retries: 0, failureFunction }, { body: "order", headers: { tenant: "acme" } }));

      assert.equal(step.mock.callCount(), 1);
      const [{ context, failResponse }] = failureFunction.mock.calls[0].arguments;
      assert.deepEqual([failResponse, context.requestPayload, context.headers.get("tenant")], ["out of stock", "order", "acme"]);
    });
  }

  it("obeys the flow control of serve()", async (t) => {
    const flowControl = { key: randomUUID(), parallelism: 1 };
    const { answer, release } = heldAnswer();
    const step = t.mock.fn(() => answer);
    const route = (context) => Promise.all([1, 2, 3, 4, 5].map((n) => context.run(`branch ${n}`, step)));
    const id = await startOldRun(t, route, { flowControl });

    await waitFor("a branch", () => step.mock.callCount());
    await waitFor("the rest to queue", async () => (await qstash.flowControl.get(flowControl.key)).waitListSize === 4);

    assert.equal(step.mock.callCount(), 1);
    release(1);
    assert.deepEqual(await resultOf(id), [1, 1, 1, 1, 1]);
  });

  it("lets a trigger keep its own options", async (t) => {
    const step = t.mock.fn(throwing());
    const route = async (context) => {
      await context.run("first", () => {});
      await context.run("second", step);
    };

    await endsAs(await startOldRun(t, route, { retries: 0 }, { retries: 1, retryDelay: "0", keepTriggerConfig: true }), "RUN_FAILED");

    assert.equal(step.mock.callCount(), 2);
  });

  it("starts a run of a current workflow, which keeps the trigger's options", async (t) => {
    const step = t.mock.fn(throwing());
    const { url } = await startWorkflow(t, async (context) => {
      await context.run("first", () => {});
      await context.run("second", step);
    });

    await endsAs((await client.trigger({ url, retries: 0 })).workflowRunId, "RUN_FAILED");

    assert.equal(step.mock.callCount(), 1);
  });
});
