import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createWorkflow, serveMany } from "@upstash/workflow/nextjs";
import { pluck } from "../sdk/support/assert.js";
import { client, endsAs, findRuns, resultOf, throwing } from "./support/runs.js";
import { startServer } from "./support/servers.js";

describe("context.invoke", { concurrency: true }, () => {
  it("returns each child's result, and the logs link them", async (t) => {
    const child = createWorkflow((context) =>
      context.run("greet", () => `${context.headers.get("x-greeting")} ${context.requestPayload.name}`),
    );
    const id = await startParent(t, child, (context) => {
      const greet = (name) => context.invoke(name, { workflow: child, body: { name }, headers: { "X-Greeting": "hi" } });
      return Promise.all([greet("Zoë"), greet("Al")]);
    });

    assert.deepEqual(pluck(await resultOf(id), "body"), ["hi Zoë", "hi Al"]);
    const [{ steps }] = await findRuns({ workflowRunId: id });
    const { invoker } = await endsAs(steps[1].steps[0].invokedWorkflowRunId, "RUN_SUCCESS");
    assert.equal(invoker.workflowRunId, id);
  });

  const endings = {
    failed: [(context) => context.run("fail", throwing()), { isFailed: true, isCanceled: false }],
    "was cancelled": [cancelItself, { isFailed: false, isCanceled: true }],
  };
  for (const [ending, [route, expected]] of Object.entries(endings)) {
    it(`tells of a child that ${ending}`, async (t) => {
      const child = createWorkflow(route);
      const id = await startParent(t, child, (context) => context.invoke("child", { workflow: child, retries: 0 }));

      assert.deepEqual(await resultOf(id), expected);
    });
  }
});

async function cancelItself(context) {
  await context.run("first", () => {});
  await context.cancel();
}

async function startParent(t, child, route) {
  const { url } = await startServer(t, serveMany({ parent: createWorkflow(route), child }).POST);
  return (await client.trigger({ url: `${url}/parent`, retries: 0 })).workflowRunId;
}
