import assert from "node:assert/strict";
import process from "node:process";
import { Client } from "@upstash/workflow";
import { client as qstash } from "../../sdk/support/client.js";
import { waitFor } from "../../sdk/support/wait.js";

export { qstash };

/** The official client. Importing `qstash` has made sure that it has a URL of ours. */
export const client = new Client({ baseUrl: process.env.QSTASH_URL, token: process.env.QSTASH_TOKEN });

/** Returns the logs of the runs that match a filter, newest first. */
export async function findRuns(filter) {
  return (await client.logs({ filter })).runs;
}

/** Waits until the log of the latest run with this id passes `check`, and returns it. */
export function runUntil(workflowRunId, what, check) {
  return waitFor(`${workflowRunId} ${what}`, async () => {
    const [run] = await findRuns({ workflowRunId });
    return run && check(run) && run;
  });
}

/** Waits for a run to end, asserts that it did so in `state`, and returns its log. */
export async function endsAs(id, state) {
  const run = await runUntil(id, "to end", ({ workflowState }) => workflowState !== "RUN_STARTED");
  assert.equal(run.workflowState, state, JSON.stringify(run.steps.at(-1)));
  return run;
}

/** Waits for a run to succeed, and returns what its function returned. */
export async function resultOf(id) {
  const { workflowRunResponse } = await endsAs(id, "RUN_SUCCESS");
  return workflowRunResponse && JSON.parse(workflowRunResponse);
}

/** Waits for a run to fail, and returns its dead letter once the failure callback is in `callbackState`. */
export async function deadLetterOf(workflowRunId, callbackState = "CALLBACK_SUCCESS") {
  await endsAs(workflowRunId, "RUN_FAILED");
  return waitFor(`the failure callback of ${workflowRunId} to be ${callbackState}`, async () => {
    const { messages } = await client.dlq.list({ filter: { workflowRunId } });
    return messages.find((letter) => letter.failureCallbackInfo.state === callbackState);
  });
}

/** Waits until an event has `count` waiters, and returns them. */
export function waitersOf(eventId, count = 1) {
  return waitFor(`${count} waiting for ${eventId}`, async () => {
    const waiters = await client.getWaiters({ eventId });
    return waiters.length === count && waiters;
  });
}

/** Returns a step's function that throws. */
export function throwing(error = new Error("out of stock")) {
  return () => {
    throw error;
  };
}
