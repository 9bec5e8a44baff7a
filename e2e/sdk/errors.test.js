import assert from "node:assert/strict";
import process from "node:process";
import { describe, it } from "node:test";
import { Client, Receiver, SignatureError } from "@upstash/qstash";
import { assertRefused, client } from "./support/client.js";
import { startEndpoint } from "./support/endpoint.js";

describe("QstashError", { concurrency: true }, () => {
  it("has status 401 for an unknown token", async (t) => {
    const { url } = await startEndpoint(t);
    const stranger = new Client({ baseUrl: process.env.QSTASH_URL, token: "x".repeat(40) });

    await assertRefused(stranger.publish({ url }), 401, /token/i);
    await assertRefused(stranger.schedules.list(), 401, /token/i);
  });

  it("has status 404 for an unknown id", async () => {
    await assertRefused(client.messages.get("msg_unknown"), 404, /message/i);
    await assertRefused(client.messages.cancel("msg_unknown"), 404, /message/i);
    await assertRefused(client.schedules.get("scd_unknown"), 404, /schedule/i);
    await assertRefused(client.dlq.delete("1-0"), 404);
  });

  it("has status 413 for a body past the limit", async (t) => {
    const { url } = await startEndpoint(t);

    await assertRefused(client.publish({ url, body: "x".repeat(10 * 2 ** 20 + 1) }), 413, /MAX_REQUEST_BYTES/);
  });

  const badMessages = [
    [{ method: "TRACE" }, /method/i],
    [{ delay: "soon" }, /delay/i],
    [{ delay: "999999999999d" }, /delay/i],
    [{ timeout: "soon" }, /timeout/i],
    [{ retries: -1 }, /retries/i],
    [{ retryDelay: "1 +" }, /retry.delay/i],
    [{ retryDelay: "attempt * 2" }, /retry.delay/i],
  ];
  for (const [options, reason] of badMessages) {
    it(`has status 400 and the cause for a message with ${JSON.stringify(options)}`, async (t) => {
      const { url } = await startEndpoint(t);

      await assertRefused(client.publish({ url, ...options }), 400, reason);
    });
  }

  const badSchedules = [
    [{ cron: "every day" }, /cron/i],
    [{ cron: "CRON_TZ=UTC" }, /cron/i],
    [{ cron: "0 0 30 2 *" }, /cron/i],
    [{ cron: "CRON_TZ=Mars/Olympus 0 0 * * *" }, /Mars\/Olympus/],
    [{ cron: "0 0 * * *", scheduleId: "no spaces" }, /schedule.id/i],
  ];
  for (const [options, reason] of badSchedules) {
    it(`has status 400 and the cause for a schedule with ${JSON.stringify(options)}`, async (t) => {
      const { url } = await startEndpoint(t);

      await assertRefused(client.schedules.create({ destination: url, ...options }), 400, reason);
    });
  }
});

describe("SignatureError", () => {
  it("is thrown for a real signature with another body, URL or key", async (t) => {
    const endpoint = await startEndpoint(t);
    await client.publish({ url: endpoint.url, body: "pay 1" });
    const [{ url, body, headers }] = await endpoint.received(1);
    const genuine = { signature: headers["upstash-signature"], url, body };
    const stranger = new Receiver({ currentSigningKey: "sig_other", nextSigningKey: "sig_another" });

    await assert.rejects(new Receiver().verify({ ...genuine, body: "pay 100" }), SignatureError);
    await assert.rejects(new Receiver().verify({ ...genuine, url: `${url}/other` }), SignatureError);
    await assert.rejects(stranger.verify(genuine), SignatureError);
  });
});
