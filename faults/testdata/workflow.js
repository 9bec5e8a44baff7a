// A ten-step workflow on the official SDK, for workflow_test.go. Each SIGUSR2 starts a wave of runs.
//
// The first run of a wave is its witness. Two of its deliveries get no answer although their
// steps were recorded, and it waits for an event in place of sleeping, so that it is still
// live when they come again.
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Client as QStashClient } from "@upstash/qstash";
import { Client, serve } from "@upstash/workflow";

const nodes = process.env.NODE_URLS.split(",");
const token = process.env.QSTASH_TOKEN;
const waves = Number(process.env.WAVES);
const waveSize = Number(process.env.WAVE_SIZE);

const unansweredSteps = ["a", "c"];
const isWitness = (run) => run % waveSize === 0;

const starts = new Map(); // how often a step's function has started, by "run step"
const recorded = new Map(); // when duepost first acknowledged a step, by "run step"
const witnessSteps = new Set(); // those whose deliveries are to get no answer, as "run step"
const unanswered = new Set(); // message ids
const nearlyDone = new Set(); // runs with nothing left but to end, or to hear their event
let held = 0;

async function tenSteps(context) {
  const { run } = context.requestPayload;
  const messageId = context.headers.get("delivery");
  const step = (name, trail) =>
    context.run(name, () => {
      const key = `${context.workflowRunId} ${name}`;
      starts.set(key, (starts.get(key) ?? 0) + 1);
      if (recorded.has(key)) {
        console.log(`repeated ${key} ${messageId} ${starts.get(key)} ${recorded.get(key)}`);
      } else if (isWitness(run) && unansweredSteps.includes(name)) {
        witnessSteps.add(key);
        unanswered.add(messageId);
      }
      return trail + name;
    });

  let trail = await step("a", run);
  trail = (await Promise.all(["b", "c", "d"].map((name) => step(name, trail)))).join("|");
  for (const name of ["e", "f", "g", "h"]) trail = await step(name, trail);
  if (isWitness(run)) {
    reachEnd(run);
    await context.waitForEvent("pause", "carry-on");
  } else {
    await context.sleep("pause", 1);
  }
  trail = await step("i", trail);
  reachEnd(run);
  return trail;
}

function reachEnd(run) {
  if (!nearlyDone.has(run) && nearlyDone.add(run).size === waves * waveSize) console.log("all but done");
}

// notingClient notes each step that duepost acknowledges.
function notingClient(baseUrl) {
  const client = new QStashClient({ baseUrl, token });
  const submit = client.batch.bind(client);
  client.batch = async (items) => {
    const keys = items.flatMap(({ headers, body }) => {
      const { stepId, stepName } = JSON.parse(body);
      return stepId > 0 ? [`${new Headers(headers).get("Upstash-Workflow-RunId")} ${stepName}`] : [];
    });
    // A step that was recorded but not acknowledged never runs again, so its delivery could not be held.
    const receipts = await (keys.some((key) => witnessSteps.has(key)) ? insist(() => submit(items)) : submit(items));
    for (const key of keys) if (!recorded.has(key)) recorded.set(key, Date.now());
    return receipts;
  };
  return client;
}

// insist repeats a call until it succeeds. A node may still be finding out that its connections to Redis are dead.
async function insist(call) {
  for (;;) {
    const result = await call().catch(console.error);
    if (result) return result;
    await sleep(100);
  }
}

const handlers = nodes.map((node) => serve(tenSteps, { qstashClient: notingClient(node) }).handler);
let requests = 0;

const server = http.createServer(async (request, response) => {
  const body = await text(request).catch(() => null);
  if (body === null) return; // the node died while sending it

  // The SDK hides its own headers from the workflow.
  const { "upstash-message-id": delivery, "upstash-workflow-runid": runId } = request.headers;
  const handler = handlers[requests++ % handlers.length];
  const answer = await handler(new Request(url, { method: "POST", headers: { ...request.headers, delivery }, body }));
  if (unanswered.delete(delivery) && answer.ok) {
    held++;
    console.log(`unanswered ${runId} ${delivery}`);
    return;
  }
  response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}/`;

let wavesUnderWay = 0;
process.on("SIGUSR2", async () => {
  const triggers = Array.from({ length: waveSize }, (_, i) => {
    const run = wavesUnderWay * waveSize + i;
    return { url, workflowRunId: String(run), body: { run }, retries: 50, retryDelay: "500" };
  });
  const halfDone = recorded.size + waveSize * 5;
  const client = new Client({ baseUrl: nodes[0], token });
  await insist(() => client.trigger(triggers));
  while (recorded.size < halfDone || held < (wavesUnderWay + 1) * unansweredSteps.length) await sleep(10);
  console.log(`wave ${wavesUnderWay++} is under way`);
});
console.log("ready");
