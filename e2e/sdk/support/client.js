import assert from "node:assert/strict";
import process from "node:process";
import { Client, QstashError } from "@upstash/qstash";

// Without this variable the SDK would call the hosted service.
assert.ok(process.env.QSTASH_URL, "QSTASH_URL is not set: run these tests with `go test ./e2e`");

/** The official client, configured by the QSTASH_* variables alone. */
export const client = new Client();

/** Asserts that an SDK call fails with this status and a JSON error that matches `reason`. */
export function assertRefused(call, status, reason = /\S/) {
  return assert.rejects(call, (error) => {
    assert.ok(error instanceof QstashError, error);
    assert.equal(error.status, status, error.message);
    assert.match(JSON.parse(error.message).error, reason);
    return true;
  });
}
