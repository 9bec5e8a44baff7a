import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Receiver } from "@upstash/qstash";
import { client } from "./client.js";
import { logUntil } from "./logs.js";
import { waitFor } from "./wait.js";

const receiver = new Receiver();

/** An answer that closes the connection without a response. */
export const HANG_UP = Symbol("hang up");

/** An answer that never comes. */
export const NEVER = new Promise(() => {});

/** Returns an answer that is held back until `release` is given the real one. */
export function heldAnswer() {
  let release;
  const answer = new Promise((resolve) => (release = resolve));
  return { answer, release };
}

/**
 * Starts a destination that belongs to test `t`. The SDK's Receiver verifies
 * each request, URL included, and one that it rejects fails the test.
 *
 * Requests get `answers` in turn, and 200 once those run out. An answer is
 * `{ status, headers, body }`, HANG_UP, or a promise of either.
 */
export async function startEndpoint(t, answers = []) {
  const endpoint = new Endpoint(answers);
  await endpoint.listen();
  t.after(() => endpoint.close());
  return endpoint;
}

/**
 * Returns once duepost has delivered a message that fell due after `delay`.
 * Whatever was due earlier has had its turn by then, so a test can assert that
 * it never came. The message itself has ended, so no later test can count it.
 */
export async function outwait(t, delay) {
  const endpoint = await startEndpoint(t);
  const { messageId } = await client.publish({ url: endpoint.url, delay });
  await logUntil(messageId, "DELIVERED");
}

/** Asserts that `endpoint` has had `count` requests, and that no other is about to come. */
export async function assertStopsAt(t, endpoint, count) {
  await endpoint.received(count);
  await outwait(t, "300ms");
  assert.equal(endpoint.requests.length, count);
}

class Endpoint {
  /** Where to publish. Anything may be appended. */
  url;
  /** The verified requests so far: `{ url, method, headers, body, messageId, arrivedAt }`. */
  requests = [];

  #server = createServer({ keepAliveTimeout: 0 }, (request, response) => this.#handle(request, response));
  #path = `/${randomUUID()}`;
  #answers;
  #failure;

  constructor(answers) {
    this.#answers = [...answers];
  }

  async listen() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}${this.#path}`;
  }

  /** Waits until `count` requests have come, and returns all so far. */
  received(count) {
    return waitFor(`request ${count} to ${this.url}`, () => {
      assert.ifError(this.#failure);
      return this.requests.length >= count && [...this.requests];
    });
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
    assert.ifError(this.#failure);
  }

  async #handle(request, response) {
    // An earlier test may have had this port.
    if (!request.url.startsWith(this.#path)) return response.writeHead(404).end();

    try {
      this.requests.push(await verify(request));
    } catch (error) {
      if (request.readableAborted) return; // its sender gave up on it
      this.#failure ??= error;
      return response.writeHead(401).end();
    }
    const answer = (await this.#answers.shift()) ?? { status: 200 };
    if (answer === HANG_UP) return response.destroy();
    response.writeHead(answer.status, answer.headers).end(answer.body);
  }
}

async function verify(request) {
  const arrivedAt = Date.now();
  const { method, headers } = request;
  const url = `http://${headers.host}${request.url}`;
  const body = await text(request);
  await receiver.verify({ signature: headers["upstash-signature"], body, url });
  return { url, method, headers, body, messageId: headers["upstash-message-id"], arrivedAt };
}
