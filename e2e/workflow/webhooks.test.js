import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { waitFor } from "../sdk/support/wait.js";
import { resultOf, waitersOf } from "./support/runs.js";
import { startRun } from "./support/servers.js";

const post = async (url, body) => (await fetch(url, { method: "POST", body })).status;

describe("webhooks", { concurrency: true }, () => {
  it("bring a request to the run that waits, and exist only while it lives", async (t) => {
    let webhook, seenUrl;
    const id = await startRun(t, async (context) => {
      webhook = await context.createWebhook("create");
      const { request } = await context.waitForWebhook("wait", webhook, "1d");
      seenUrl = request.url;
      return [request.method, request.url, request.headers.get("x-event"), await request.text()];
    });
    const { eventId, webhookUrl } = await waitFor("a webhook", () => webhook);
    await waitersOf(eventId);
    assert.equal(await post(webhookUrl.replace(eventId, "unknown")), 404);
    assert.equal(await post(webhookUrl.replace(id, "wfr_unknown")), 404);

    await fetch(`${webhookUrl}?page=2`, { method: "PUT", headers: { "X-Event": "paid" }, body: "Zoë ✓" });

    const loggedUrl = webhookUrl.replace(eventId, "REDACTED");
    assert.deepEqual(await resultOf(id), ["PUT", `${loggedUrl}?page=2`, "paid", "Zoë ✓"]);
    assert.equal(seenUrl, `${webhookUrl}?page=2`);
    assert.equal(await post(webhookUrl), 404);
  });

  it("keep early requests in order, and then time out", async (t) => {
    const id = await startRun(t, async (context) => {
      const webhook = await context.createWebhook("create");
      const statuses = await context.run("send", async () => [
        await post(webhook.webhookUrl, "first"),
        await post(webhook.webhookUrl, "second"),
      ]);
      const next = async (timeout) => (await context.waitForWebhook("wait", webhook, timeout)).request?.text();
      return [statuses, await next("1d"), await next("1d"), await next("1s")];
    });

    assert.deepEqual(await resultOf(id), [[200, 200], "first", "second", null]);
  });
});
