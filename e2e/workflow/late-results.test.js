import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createWorkflow, serveMany } from "@upstash/workflow/nextjs";
import { heldAnswer } from "../sdk/support/endpoint.js";
import { waitFor } from "../sdk/support/wait.js";
import { client, deadLetterOf, resultOf, runUntil, throwing } from "./support/runs.js";
import { startServer } from "./support/servers.js";

/** Each has `work` done in its own way, and gives the result. */
const branches = {
  step: (context, { work }) => context.run("slow", work),
  call: async (context, { url }) => (await context.call("slow", { url })).body,
  child: async (context, { child }) => (await context.invoke("slow", { workflow: child })).body,
};

/** Starts a run of `flaky` beside a branch, and returns its id. */
async function startBeside(t, flaky, branch, work) {
  const { url } = await startServer(t, async () => new Response(await work()));
  const child = createWorkflow((context) => context.run("work", work));
  const parent = createWorkflow((context) => Promise.all([context.run("flaky", flaky), branch(context, { work, url, child })]));
  const server = await startServer(t, serveMany({ parent, child }).POST);
  return (await client.trigger({ url: `${server.url}/parent`, retries: 0 })).workflowRunId;
}

const hasLateResult = (run) => run.steps.some(({ steps }) => steps.some((step) => step.out?.includes("late")));

describe("a result that comes after its run has failed", { concurrency: true }, () => {
  for (const [kind, branch] of Object.entries(branches)) {
    for (const when of ["before", "after"]) {
      it(`is kept from a ${kind} that ends ${when} the resume`, async (t) => {
        const { answer, release } = heldAnswer();
        const work = t.mock.fn(() => answer.then(() => "late"));
        const underWay = () => waitFor("the slow branch to start", () => work.mock.callCount() > 0);
        const flaky = t.mock.fn(
          () => "mended",
          () => underWay().then(throwing()),
          { times: 1 },
        );
        const id = await startBeside(t, flaky, branch, work);
        const { dlqId } = await deadLetterOf(id);

        if (when === "before") {
          release();
          await runUntil(id, "to show the result", hasLateResult);
        }
        const { workflowRuns } = await client.dlq.resume(dlqId);
        release();

        assert.deepEqual(await resultOf(workflowRuns[0].workflowRunId), ["mended", "late"]);
        assert.equal(work.mock.callCount(), 1);
      });
    }
  }
});
