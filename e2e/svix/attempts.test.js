import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertHas, assertInvalid, assertRecent, assertRefused, column, minutesFromNow, newCustomer, svix } from "./support/client.js";
import { attemptsOf, endOf, newEndpoint } from "./support/receiver.js";

const send = async (customer, eventType = "a") => (await svix.message.create(customer, { eventType, payload: { n: 1 } })).id;
const since = minutesFromNow(-10);

describe("attempts", { concurrency: true }, () => {
  test("each is listed with its response, which can be expunged", async (t) => {
    const customer = await newCustomer();
    const [good, bad] = [await newEndpoint(t, customer), await newEndpoint(t, customer)];
    bad.status = 500;
    const id = await send(customer);

    const [success] = await attemptsOf(customer, id, 1, { endpointId: good.id, withContent: true });
    assert.match(success.id, /^atmpt_[A-Za-z0-9]{27}$/);
    assertHas(success, { msgId: id, endpointId: good.id, url: good.url, response: "thanks", responseStatusCode: 200, status: 0, statusText: "success", triggerType: 0 });
    assertRecent(success.timestamp);
    assert.ok(success.responseDurationMs >= 0);
    assert.deepEqual(await svix.messageAttempt.get(customer, id, success.id), success);

    const [failure] = await attemptsOf(customer, id, 1, { status: 2 });
    assertHas(failure, { endpointId: bad.id, response: "{}", responseStatusCode: 500, statusText: "fail" });
    assert.deepEqual(column(await svix.messageAttempt.listByMsg(customer, id, { statusCodeClass: 200 }), "id"), [success.id]);
    const [withMessage] = (await svix.messageAttempt.listByEndpoint(customer, good.id, { withMsg: true, withContent: true })).data;
    assertHas(withMessage.msg, { id, eventType: "a", payload: { n: 1 } });
    assert.deepEqual((await svix.messageAttempt.listByEndpoint(customer, good.id, { eventTypes: ["other"] })).data, []);

    const { data: destinations } = await svix.messageAttempt.listAttemptedDestinations(customer, id);
    assertHas(destinations.find((each) => each.id === good.id), { url: good.url, status: 0, nextAttempt: null });
    const retrying = destinations.find((each) => each.id === bad.id);
    assertHas(retrying, { status: 3, statusText: "sending" });
    assertRecent(retrying.nextAttempt);
    assert.deepEqual(column(await svix.messageAttempt.listAttemptedMessages(customer, bad.id, { status: 3 }), "id"), [id]);
    assert.deepEqual(await svix.endpoint.getStats(customer, good.id, { since }), { success: 1, pending: 0, sending: 0, fail: 0, canceled: 0 });
    assert.deepEqual(await svix.endpoint.getAttemptStats(customer, good.id), { success: 1, fail: 0, canceled: 0 });

    await svix.messageAttempt.expungeContent(customer, id, success.id);
    assert.equal((await svix.messageAttempt.get(customer, id, success.id)).response, "EXPUNGED");
    await assertRefused(svix.messageAttempt.listByEndpoint(await newCustomer(), good.id), 404);
  });

  test("a resend is one manual attempt under the same id, to the present URL", async (t) => {
    const customer = await newCustomer();
    const [endpoint, moved] = [await newEndpoint(t, customer), await newEndpoint(t, await newCustomer())];
    const id = await send(customer);
    await attemptsOf(customer, id, 1);

    await svix.endpoint.patch(customer, endpoint.id, { url: moved.url });
    await svix.messageAttempt.resend(customer, id, endpoint.id);

    assert.equal((await moved.received(1))[0].id, id);
    const attempts = await attemptsOf(customer, id, 2);
    assert.deepEqual(attempts.map(({ url, triggerType }) => [url, triggerType]), [[moved.url, 1], [endpoint.url, 0]]);
  });

  test("a 410 disables an endpoint, which then recovers, catches up and replays", async (t) => {
    const customer = await newCustomer();
    const endpoint = await newEndpoint(t, customer);
    endpoint.status = 410;
    const failed = await send(customer, "failed");
    await attemptsOf(customer, failed, 1);
    assert.equal((await svix.endpoint.get(customer, endpoint.id)).disabled, true);
    assert.deepEqual(column(await svix.messageAttempt.listAttemptedMessages(customer, endpoint.id), "statusText"), ["fail"]);
    const missed = await send(customer, "missed");
    endpoint.status = 200;
    await svix.endpoint.patch(customer, endpoint.id, { disabled: false });

    const recovery = await svix.endpoint.recover(customer, endpoint.id, { since });
    assert.match(recovery.id, /^qtask_[A-Za-z0-9]{27}$/);
    assertRecent(recovery.updatedAt);
    assertHas(await endOf(recovery), { task: "endpoint.recover", status: "finished", data: { messagesSent: 1 } });
    await attemptsOf(customer, failed, 2);
    assertHas(await endOf(await svix.endpoint.replayMissing(customer, endpoint.id, { since })), { task: "endpoint.replay", data: { messagesSent: 1 } });
    await attemptsOf(customer, missed, 1);
    const replay = await svix.endpoint.bulkReplay(customer, endpoint.id, { since, eventTypes: ["missed"], status: 0 });
    assertHas(await endOf(replay), { task: "endpoint.bulk-replay", data: { messagesSent: 1 } });

    assert.deepEqual((await endpoint.received(4)).map(({ id }) => id), [failed, failed, missed, missed]);
    assert.deepEqual(column(await svix.backgroundTask.list({ task: "endpoint.bulk-replay", status: "finished" }), "id"), [replay.id]);
    await assertInvalid(svix.endpoint.recover(customer, endpoint.id, { since: minutesFromNow(-15 * 24 * 60) }), "body");
  });
});
