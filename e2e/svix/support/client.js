import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import process from "node:process";
import { Svix } from "svix";

/** Without this the SDKs would call the hosted service. */
export const serverUrl = process.env.SVIX_SERVER_URL;
assert.ok(serverUrl, "SVIX_SERVER_URL is not set: run these tests with `go test ./e2e -run Svix`");

export const token = process.env.SVIX_AUTH_TOKEN;

/** Returns the current SDK's client for a token. */
export const clientOf = (secret) => new Svix(secret, { serverUrl });

export const svix = clientOf(token);

/** Returns a name that no other test has. */
export const unique = (prefix) => `${prefix}.${randomUUID()}`;

/** Creates a customer, and returns its id. */
export async function newCustomer() {
  return (await svix.application.create({ name: "Acme" })).id;
}

/** Registers an event type, and returns its name. */
export async function newEventType(more) {
  return (await svix.eventType.create({ name: unique("invoice"), description: "An invoice", ...more })).name;
}

export const minutesFromNow = (minutes) => new Date(Date.now() + minutes * 60_000);

/** Returns one field of each item on a page. */
export const column = (page, name) => page.data.map((item) => item[name]);

/** Asserts that `actual` has the fields of `expected`. */
export function assertHas(actual, expected) {
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((name) => [name, actual[name]])), expected);
}

/** Asserts that a value is a time close to now. The SDK makes an invalid Date of a missing one. */
export function assertRecent(time) {
  assert.ok(Math.abs(time - Date.now()) < 600_000, `${time} is not recent`);
}

/** Asserts that a call fails with this status and Svix's error, whose detail matches `reason`. */
export function assertRefused(call, status, reason = /\S/) {
  return assert.rejects(call, (error) => {
    assert.equal(error.code, status, error.message);
    assert.match(error.body.code, /^[a-z_]+$/);
    assert.match(error.body.detail, reason);
    return true;
  });
}

/** Asserts that a call fails with a 422 that points at `loc`. */
export function assertInvalid(call, ...loc) {
  return assert.rejects(call, (error) => {
    assert.equal(error.code, 422, error.message);
    assert.deepEqual(error.body.detail[0].loc.slice(0, loc.length), loc, error.message);
    assert.match(error.body.detail[0].msg, /\S/);
    return true;
  });
}
