import assert from "node:assert/strict";
import { it } from "node:test";
import { client, deadLetterOf, resultOf, throwing } from "./support/runs.js";
import { startWorkflow } from "./support/servers.js";

const post = async (url, body) => (await fetch(url, { method: "POST", body })).status;

it("a run keeps its webhook and the requests kept for it, however often it is resumed", async (t) => {
  let webhookUrl;
  const mendedAtLast = t.mock.fn(() => "mended", throwing(), { times: 2 });
  const { trigger } = await startWorkflow(t, async (context) => {
    const webhook = await context.createWebhook("create");
    await context.run("send", () => post((webhookUrl = webhook.webhookUrl), "before"));
    await context.run("fail", mendedAtLast);
    const next = async () => (await context.waitForWebhook("wait", webhook, "1d")).request.text();
    return [await next(), await next()];
  });

  let id = await trigger();
  for (let failures = 0; failures < 2; failures++) {
    const { dlqId } = await deadLetterOf(id);
    assert.equal(await post(webhookUrl, "while failed"), 404);
    id = (await client.dlq.resume(dlqId)).workflowRuns[0].workflowRunId;
  }
  assert.equal(await post(webhookUrl, "after"), 200);

  assert.deepEqual(await resultOf(id), ["before", "after"]);
  assert.equal(await post(webhookUrl, "too late"), 404);
});
