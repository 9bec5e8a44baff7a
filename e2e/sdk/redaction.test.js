import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { describe, it } from "node:test";
import { assertFields } from "./support/assert.js";
import { client } from "./support/client.js";
import { publishUntilDead } from "./support/dead-letters.js";
import { startEndpoint } from "./support/endpoint.js";
import { logUntil } from "./support/logs.js";

const SECRETS = { body: "card 4242", headers: { "x-key": "open sesame", "x-shop": "north" } };
const redact = { body: true, header: ["x-key"] };

describe("redaction", { concurrency: true }, () => {
  it("hides a waiting message's chosen values, but delivers them", async (t) => {
    const endpoint = await startEndpoint(t);
    const { messageId } = await client.publish({ url: endpoint.url, ...SECRETS, redact, delay: "1d" });

    assertRedacted(await client.messages.get(messageId));

    await client.messages.runNow(messageId);
    assertIntact((await endpoint.received(1))[0]);
  });

  it("hides them in logs and dead letters, but retries with them", async (t) => {
    const endpoint = await startEndpoint(t, [{ status: 500 }]);
    const letter = await publishUntilDead({ url: endpoint.url, ...SECRETS, redact });

    const { responses } = await client.dlq.retry(letter.dlqId);

    assertRedacted(letter);
    assertIntact((await endpoint.received(2))[1]);
    const failed = await logUntil(letter.messageId, "FAILED");
    const retried = await logUntil(responses[0].messageId, "DELIVERED");
    for (const entry of [...failed, ...retried]) assertRedacted({ ...entry, body: atob(entry.body) });
  });

  it("hides them in a schedule and its messages, but delivers them", async (t) => {
    const endpoint = await startEndpoint(t);
    const schedule = { destination: endpoint.url, cron: "* * * * * *", ...SECRETS, redact };
    const { scheduleId } = await client.schedules.create(schedule);
    t.after(() => client.schedules.delete(scheduleId));

    const [request] = await endpoint.received(1);

    assertIntact(request);
    assertRedacted(await client.schedules.get(scheduleId));
    assertRedacted((await client.schedules.list())[0]);
    const [entry] = await logUntil(request.messageId, "CREATED");
    assertRedacted({ ...entry, body: atob(entry.body) });
  });

  it("hides the body of a callback, which quotes them", async (t) => {
    const { url } = await startEndpoint(t);
    const callback = await startEndpoint(t);
    await client.publish({ url, ...SECRETS, redact: { header: ["x-key"] }, callback: callback.url });

    const [{ messageId, body }] = await callback.received(1);

    const [entry] = await logUntil(messageId, "CREATED");
    assertStandIn(atob(entry.body), body);
  });

  it("hides every header when none is named", async (t) => {
    const { url } = await startEndpoint(t);
    const { messageId } = await client.publish({ url, ...SECRETS, redact: { header: true }, delay: "1d" });

    const { body, header } = await client.messages.get(messageId);

    assert.equal(body, SECRETS.body);
    assertStandIn(header["X-Key"][0], "open sesame");
    assertStandIn(header["X-Shop"][0], "north");
  });
});

function assertStandIn(shown, value) {
  assert.match(shown, /^REDACTED:[0-9a-f]{64}$/);
  assert.notEqual(shown, `REDACTED:${createHash("sha256").update(value).digest("hex")}`);
}

function assertRedacted({ body, header }) {
  assertStandIn(body, SECRETS.body);
  assertStandIn(header["X-Key"][0], "open sesame");
  assertFields(header, { "X-Shop": ["north"] });
}

function assertIntact({ body, headers }) {
  assert.equal(body, SECRETS.body);
  assertFields(headers, SECRETS.headers);
}
