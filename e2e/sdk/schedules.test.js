import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { assertBetween, assertFields, assertNotBefore, pluck } from "./support/assert.js";
import { assertRefused, client } from "./support/client.js";
import { outwait, startEndpoint } from "./support/endpoint.js";
import { startGroup } from "./support/groups.js";
import { waitFor } from "./support/wait.js";

const EVERY_SECOND = "* * * * * *";
const ON_LEAP_DAYS = "0 0 29 2 *";
const DAY_MS = 86_400_000;

describe("schedules", { concurrency: true }, () => {
  it("are read back as they were created", async (t) => {
    const before = Date.now();
    const { scheduleId, endpoint } = await createSchedule(t, {
      cron: ON_LEAP_DAYS,
      method: "PUT",
      body: '{"report":"leap"}',
      headers: { "x-shop": "north" },
      retries: 5,
      retryDelay: "1000 * retried",
      delay: 90,
    });

    const schedule = await client.schedules.get(scheduleId);

    assert.match(scheduleId, /^scd_/);
    assertFields(schedule, {
      scheduleId,
      destination: endpoint.url,
      cron: ON_LEAP_DAYS,
      method: "PUT",
      body: '{"report":"leap"}',
      header: { "Content-Type": ["application/json"], "X-Shop": ["north"] },
      retries: 5,
      retryDelayExpression: "1000 * retried",
      delay: 90,
      isPaused: false,
    });
    assertBetween(schedule.createdAt, before, Date.now());
    assert.deepEqual(await listed(scheduleId), [schedule]);
  });

  it("deliver a signed message of its own at each tick", async (t) => {
    const { scheduleId, endpoint } = await createSchedule(t, {
      cron: EVERY_SECOND,
      method: "PUT",
      body: "tick",
      headers: { "x-shop": "north" },
    });

    const [first, second] = await endpoint.received(2);

    assert.notEqual(first.messageId, second.messageId);
    for (const request of [first, second]) {
      assertFields(request, { method: "PUT", body: "tick" });
      assertFields(request.headers, { "upstash-schedule-id": scheduleId, "x-shop": "north" });
    }
    const { createdAt, lastScheduleTime } = await client.schedules.get(scheduleId);
    assertBetween(lastScheduleTime, createdAt, Date.now());
  });

  it("apply their delay to each message", async (t) => {
    const due = Date.now() + 2000;
    const { endpoint } = await createSchedule(t, { cron: EVERY_SECOND, delay: 2 });

    const [request] = await endpoint.received(1);

    assertNotBefore(request.arrivedAt, due);
  });

  it("feed a queue", async (t) => {
    const queueName = randomUUID();
    const queue = client.queue({ queueName });
    await queue.pause();
    const { scheduleId, endpoint } = await createSchedule(t, { cron: EVERY_SECOND, queueName });

    await waitFor("two ticks in the queue", async () => (await queue.get()).lag >= 2);
    assert.deepEqual(endpoint.requests, []);
    await queue.resume();

    const [{ messageId }] = await endpoint.received(2);
    const { logs } = await client.logs({ filter: { scheduleId, state: "CREATED" } });
    assertFields(logs.at(-1), { messageId, scheduleId, queueName });
    assertFields(await client.schedules.get(scheduleId), { queueName });
  });

  it("feed each endpoint that a group has at the tick", async (t) => {
    const { name, north, south } = await startGroup(t);
    const { scheduleId, endpoint } = await createSchedule(t, { cron: EVERY_SECOND, destination: name, body: "tick" });
    await north.received(1);

    await client.urlGroups.addEndpoints({ name, endpoints: [{ url: endpoint.url }] });

    for (const member of [north, south, endpoint]) {
      const [{ body, headers }] = await member.received(1);
      assert.equal(body, "tick");
      assertFields(headers, { "upstash-schedule-id": scheduleId, "upstash-topic-name": name });
    }
  });

  it("give each message their labels, flow control and callback", async (t) => {
    const callback = await startEndpoint(t);
    const flowControl = { key: randomUUID(), rate: 10, period: "1m" };
    const options = { cron: EVERY_SECOND, label: ["report", "daily"], flowControl, callback: callback.url };
    const { scheduleId } = await createSchedule(t, options);

    const [{ body }] = await callback.received(1);

    const report = JSON.parse(body);
    assertFields(report, { scheduleId, status: 200 });
    const { logs } = await client.logs({ messageIds: [report.sourceMessageId] });
    const expected = { labels: options.label, flowControlKey: flowControl.key, rate: 10, period: 60 };
    assertFields(logs[0], expected);
    assertFields(await client.schedules.get(scheduleId), expected);
  });

  it("are replaced whole when an id is used again", async (t) => {
    const scheduleId = `report-${randomUUID()}`;
    await createSchedule(t, { scheduleId, cron: ON_LEAP_DAYS, body: "old", retries: 5 });

    const replacement = await createSchedule(t, { scheduleId, cron: EVERY_SECOND });

    assert.equal(replacement.scheduleId, scheduleId);
    const [schedule, ...others] = await listed(scheduleId);
    assertFields(schedule, { cron: EVERY_SECOND, destination: replacement.endpoint.url, body: undefined, retries: 3 });
    assert.deepEqual(others, []);
    const [request] = await replacement.endpoint.received(1);
    assert.equal(request.body, "");
  });

  it("are silent from pause until resume", async (t) => {
    const { scheduleId, endpoint } = await createSchedule(t, { cron: EVERY_SECOND });
    await endpoint.received(1);

    await client.schedules.pause({ schedule: scheduleId });
    assert.equal((await client.schedules.get(scheduleId)).isPaused, true);
    await assertFallsSilent(t, scheduleId, endpoint);

    const resumedAt = Date.now();
    await client.schedules.resume({ schedule: scheduleId });
    assert.equal((await client.schedules.get(scheduleId)).isPaused, false);
    await waitFor("a tick after resuming", () => endpoint.requests.at(-1).arrivedAt >= resumedAt);
  });

  it("are gone once deleted", async (t) => {
    const { scheduleId, endpoint } = await createSchedule(t, { cron: EVERY_SECOND });
    await endpoint.received(1);

    await client.schedules.delete(scheduleId);

    await assertRefused(client.schedules.get(scheduleId), 404);
    assert.deepEqual(await listed(scheduleId), []);
    await assertFallsSilent(t, scheduleId, endpoint);
    await assert.doesNotReject(client.schedules.delete(scheduleId));
  });

  for (const timeZone of [undefined, "America/New_York", "Asia/Kathmandu"]) {
    it(`keep the time of ${timeZone ?? "UTC by default"}`, async (t) => {
      const cron = timeZone ? `CRON_TZ=${timeZone} 30 9 * * *` : "30 9 * * *";
      const { scheduleId } = await createSchedule(t, { cron });

      const schedule = await client.schedules.get(scheduleId);

      assert.equal(schedule.cron, cron);
      const next = new Date(schedule.nextScheduleTime);
      assert.equal(next.toLocaleTimeString("en-GB", { timeZone: timeZone ?? "UTC" }), "09:30:00");
      assertBetween(schedule.nextScheduleTime, schedule.createdAt, Date.now() + 1.1 * DAY_MS);
    });
  }
});

/** Creates a schedule with an endpoint of its own. Both end with the test. */
async function createSchedule(t, options) {
  const scheduleIds = [];
  // Hooks run in order, and the ticks should stop before the endpoint does.
  t.after(() => Promise.all(scheduleIds.map((id) => client.schedules.delete(id))));
  const endpoint = await startEndpoint(t);
  const { scheduleId } = await client.schedules.create({ destination: endpoint.url, ...options });
  scheduleIds.push(scheduleId);
  return { scheduleId, endpoint };
}

async function listed(scheduleId) {
  return (await client.schedules.list()).filter((schedule) => schedule.scheduleId === scheduleId);
}

/** Asserts that the ticks which have fired so far arrive, and that the next two do not. */
async function assertFallsSilent(t, scheduleId, endpoint) {
  const { logs: fired } = await client.logs({ filter: { scheduleId, state: "CREATED" } });
  await endpoint.received(fired.length);
  await outwait(t, "2s");
  assert.deepEqual(pluck(endpoint.requests, "messageId").sort(), pluck(fired, "messageId").sort());
}
