import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook as StandardWebhook } from "standardwebhooks";
import { Webhook as SvixWebhook } from "svix";
import { waitFor } from "../../sdk/support/wait.js";
import { svix } from "./client.js";

/** Starts a customer's server that belongs to test `t`. It answers with its `status`, and the body "thanks". */
export async function startReceiver(t) {
  const path = `/${randomUUID()}`;
  const receiver = {
    status: 200,
    requests: [],
    /** Waits until `count` requests have come, and returns all so far. */
    received: (count) => waitFor(`request ${count}`, () => receiver.requests.length >= count && [...receiver.requests]),
  };
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    // An earlier test may have had this port.
    if (request.url !== path) return response.writeHead(404).end();
    const { status } = receiver;
    receiver.requests.push({ headers: request.headers, body: await text(request), id: request.headers["webhook-id"] });
    response.writeHead(status).end("thanks");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  receiver.url = `http://127.0.0.1:${server.address().port}${path}`;
  return receiver;
}

/** Starts a receiver, and makes it an endpoint of a customer. Its `id` is the endpoint's. */
export async function newEndpoint(t, customer, more) {
  const receiver = await startReceiver(t);
  receiver.id = (await svix.endpoint.create(customer, { url: receiver.url, ...more })).id;
  return receiver;
}

/** Returns a request's payload, and throws unless each set of headers verifies alone. */
export function verify({ body, headers }, secret) {
  const only = (prefix) => Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith(prefix)));
  assert.equal(headers["svix-id"], headers["webhook-id"]);
  new SvixWebhook(secret).verify(body, only("svix-"));
  return new StandardWebhook(secret).verify(body, only("webhook-"));
}

/** Waits until a message has `count` attempts, and returns them, the newest first. */
export function attemptsOf(customer, message, count, options) {
  return waitFor(`attempt ${count} of ${message}`, async () => {
    const { data } = await svix.messageAttempt.listByMsg(customer, message, options);
    return data.length >= count && data;
  });
}

/** Waits until a background task has ended, and returns it. */
export function endOf({ id }) {
  return waitFor(`the end of ${id}`, async () => {
    const task = await svix.backgroundTask.get(id);
    return task.status !== "running" && task;
  });
}
