import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import process from "node:process";
import { describe, it } from "node:test";
import { assertNotBefore, pluck } from "../sdk/support/assert.js";
import { waitFor } from "../sdk/support/wait.js";
import { client, endsAs, findRuns, qstash, resultOf } from "./support/runs.js";
import { startRun, startServer, startSleeper, startWorkflow } from "./support/servers.js";

const echo = (context) => context.run("echo", () => context.requestPayload);

describe("starting a run", { concurrency: true }, () => {
  it("brings the payload, headers and labels to every step", async (t) => {
    const route = async (context) => {
      const look = () => [context.requestPayload, context.headers.get("x-tenant"), context.labels];
      return [await context.run("first", look), await context.run("second", look)];
    };
    const id = await startRun(t, route, { body: { to: "Zoë ✓" }, headers: { "X-Tenant": "acme" }, label: ["red", "big"] });

    assert.deepEqual(await resultOf(id), Array(2).fill([{ to: "Zoë ✓" }, "acme", ["red", "big"]]));
  });

  it("takes a batch", async (t) => {
    const { url } = await startWorkflow(t, echo);
    const runs = await client.trigger([1, 2, 3].map((n) => ({ url, body: { n } })));

    assert.deepEqual(await Promise.all(pluck(runs, "workflowRunId").map(resultOf)), [{ n: 1 }, { n: 2 }, { n: 3 }]);
  });

  it("waits out a delay", async (t) => {
    const due = Date.now() + 1000;
    const id = await startRun(t, (context) => context.run("now", Date.now), { delay: "1s" });

    assertNotBefore(await resultOf(id), due);
  });

  it("ignores the id of a live run, and takes it again once that has ended", async (t) => {
    const workflowRunId = randomUUID();
    const { id } = await startSleeper(t, { workflowRunId });
    const other = await startWorkflow(t, echo);

    await other.trigger({ workflowRunId, body: { n: 1 } });
    assert.equal((await findRuns({ workflowRunId: id })).length, 1);

    await client.cancel(id);
    await other.trigger({ workflowRunId, body: { n: 2 } });
    assert.deepEqual(await resultOf(id), { n: 2 });
    assert.deepEqual(pluck(await findRuns({ workflowRunId: id }), "workflowState"), ["RUN_SUCCESS", "RUN_CANCELED"]);
  });

  it("takes a plain request to an endpoint that asks for no signature", async (t) => {
    const { QSTASH_URL, QSTASH_TOKEN } = process.env;
    const { url } = await startWorkflow(t, echo, { env: { QSTASH_URL, QSTASH_TOKEN } });
    const response = await fetch(url, { method: "POST", body: '{"n":1}' });

    assert.deepEqual(await resultOf((await response.json()).workflowRunId), { n: 1 });
  });

  it("starts none for a plain request to an endpoint that asks for a signature", async (t) => {
    const { url } = await startWorkflow(t, echo);
    const response = await fetch(url, { method: "POST", body: '{"n":1}' });

    assert.match(await response.text(), /Failed to verify/);
    assert.deepEqual(await findRuns({ workflowUrl: url }), []);
  });

  it("takes a schedule's message", async (t) => {
    const { url } = await startWorkflow(t, echo);
    const { scheduleId } = await qstash.schedules.create({ destination: url, cron: "* * * * * *", body: '{"n":1}' });
    const run = await waitFor("a run", async () => (await findRuns({ workflowUrl: url }))[0]);
    await qstash.schedules.delete(scheduleId);

    assert.deepEqual(await resultOf(run.workflowRunId), { n: 1 });
  });

  const headersOfTriggers = {
    "a trigger over REST": {},
    "a trigger from an unknown SDK": { "Upstash-Workflow-Unknown-Sdk": "true" },
  };
  for (const [name, headers] of Object.entries(headersOfTriggers)) {
    it(`takes ${name}`, async (t) => {
      const { url, requests } = await startWorkflow(t, echo);
      const id = await triggerOverREST(url, headers);

      assert.deepEqual(await resultOf(id), { n: 1 });
      assert.equal(requests[0].headers["upstash-workflow-unknown-sdk"], headers["Upstash-Workflow-Unknown-Sdk"]);
      assert.equal((await findRuns({ workflowUrl: url })).length, 1);
    });
  }

  const waysToTrigger = { SDK: async (url) => (await client.trigger({ url })).workflowRunId, REST: triggerOverREST };
  for (const [way, trigger] of Object.entries(waysToTrigger)) {
    it(`fails without retries if the URL given to ${way} is no workflow's`, async (t) => {
      const { url } = await startServer(t, () => new Response("welcome"));
      const { steps } = await endsAs(await trigger(url), "RUN_FAILED");

      const { errors } = steps.at(-1).steps[0];
      assert.equal(errors.length, 1);
      assert.match(errors[0].error, /not a workflow/);
    });
  }
});

async function triggerOverREST(url, headers) {
  const run = await qstash.http.request({ method: "POST", path: ["v2", "trigger", url], headers, body: '{"n":1}' });
  return run.workflowRunId;
}
