import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import process from "node:process";
import { buffer } from "node:stream/consumers";
import { serve } from "@upstash/workflow";
import { client, runUntil } from "./runs.js";

// Without these the SDK would take any request, signed or not.
assert.ok(process.env.QSTASH_CURRENT_SIGNING_KEY && process.env.QSTASH_NEXT_SIGNING_KEY, "no signing keys are set");

/**
 * Serves a fetch handler until test `t` ends. If it gives no response, the
 * connection is closed. `requests` holds `{ method, headers, body }` of each so far.
 */
export async function startServer(t, handler, host = "127.0.0.1") {
  const path = `/${randomUUID()}`;
  const requests = [];
  const server = createServer({ keepAliveTimeout: 0 }, async (incoming, outgoing) => {
    // An earlier test may have had this port.
    if (!incoming.url.startsWith(path)) return outgoing.writeHead(404).end();

    const body = await buffer(incoming).catch(() => null);
    if (!body) return; // cut off by a cancellation, or by the test's end
    const request = { method: incoming.method, headers: incoming.headers, body: body.length > 0 ? body : undefined };
    requests.push({ ...request, body: body.toString() });
    const response = await handler(new Request(origin + incoming.url, request));
    if (!response) return outgoing.destroy();
    outgoing.writeHead(response.status, Object.fromEntries(response.headers));
    outgoing.end(Buffer.from(await response.arrayBuffer()));
  });
  await once(server.listen(0, host), "listening");
  const origin = `http://${host}:${server.address().port}`;
  t.after(() => server.close().closeAllConnections());
  return { url: origin + path, requests };
}

/** Serves a workflow. Its `trigger` starts a run, by default without retries, and returns the id. */
export async function startWorkflow(t, route, options) {
  const server = await startServer(t, serve(route, options).handler);
  const trigger = async (settings) => (await client.trigger({ url: server.url, retries: 0, ...settings })).workflowRunId;
  return { ...server, trigger };
}

/** Serves a workflow and starts one run of it, whose id it returns. */
export async function startRun(t, route, settings) {
  return (await startWorkflow(t, route)).trigger(settings);
}

/** Starts a run that sleeps for longer than any test lasts, and waits until it does. */
export async function startSleeper(t, settings) {
  const workflow = await startWorkflow(t, (context) => context.sleep("nap", "1d"));
  const id = await workflow.trigger(settings);
  await runUntil(id, "to sleep", (run) => run.steps.some(({ steps }) => steps[0].stepName === "nap"));
  return { ...workflow, id };
}
