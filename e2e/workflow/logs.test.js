import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { assertFields, pluck } from "../sdk/support/assert.js";
import { client, deadLetterOf, endsAs, findRuns, throwing } from "./support/runs.js";
import { startRun, startServer, startSleeper } from "./support/servers.js";

describe("run logs", { concurrency: true }, () => {
  it("group the steps, and end with the one that failed", async (t) => {
    const { url } = await startServer(t, () => new Response("called", { status: 201 }));
    const id = await startRun(t, async (context) => {
      await context.run("alone", () => 1);
      await Promise.all([context.run("left", () => 2), context.call("right", { url })]);
      await context.run("fail", throwing());
    });
    const groups = (await endsAs(id, "RUN_FAILED")).steps;

    assert.deepEqual(
      groups.map(({ type, steps }) => `${type}: ${pluck(steps, "stepName")}`),
      ["sequential: init", "sequential: alone", "parallel: left,right", "next: fail"],
    );
    const [, alone, , right, failed] = groups.flatMap(({ steps }) => steps);
    assertFields(alone, { stepType: "Run", state: "STEP_SUCCESS", out: "1" });
    assertFields(right, { stepType: "Call", callUrl: url, callResponseStatus: 201, callResponseBody: "called" });
    assert.equal(failed.state, "STEP_FAILED");
    assert.match(failed.errors[0].body, /out of stock/);
  });

  it("are filtered and paged", async (t) => {
    const [label, key] = [randomUUID(), randomUUID()];
    const { id: older, url: workflowUrl, trigger } = await startSleeper(t, { label });
    const newer = await trigger({ flowControl: { key, parallelism: 1 } });
    await client.cancel(newer);
    const idsFor = async (filter) => pluck(await findRuns(filter), "workflowRunId");

    assert.deepEqual(await idsFor({ label }), [older]);
    assert.deepEqual(await idsFor({ flowControlKey: key }), [newer]);
    assert.deepEqual(await idsFor({ workflowUrl, state: "RUN_STARTED" }), [older]);
    assert.deepEqual(await idsFor({ workflowUrl, state: "RUN_CANCELED" }), [newer]);
    assert.deepEqual(await idsFor({ workflowUrl, toDate: 1 }), []);

    const first = await client.logs({ filter: { workflowUrl }, count: 1 });
    const second = await client.logs({ filter: { workflowUrl }, count: 1, cursor: first.cursor });
    assert.deepEqual(pluck([...first.runs, ...second.runs], "workflowRunId"), [newer, older]);
  });

  it("hide what is redacted, as does the dead letter, though the workflow sees it", async (t) => {
    let seen;
    const route = async (context) => {
      seen = await context.run("read", () => [context.requestPayload.card, context.headers.get("x-key")]);
      await context.run("fail", throwing());
    };
    const redact = { body: true, header: true };
    const id = await startRun(t, route, { body: { card: "secret-card" }, headers: { "X-Key": "secret-key" }, redact });

    for (const shown of [await deadLetterOf(id), await findRuns({ workflowRunId: id })]) {
      assert.match(JSON.stringify(shown), /REDACTED:/);
      assert.doesNotMatch(JSON.stringify(shown), /secret-/);
    }
    assert.deepEqual(seen, ["secret-card", "secret-key"]);
  });
});
