import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import process from "node:process";
import { client } from "../../sdk/support/client.js";
import { publishUntilDead } from "../../sdk/support/dead-letters.js";
import { link, visit } from "./browser.js";
import { startPlainServer } from "./plain-server.js";
import { runUntilFailed } from "./runs.js";

/**
 * Stores one of everything, with `text(place)` in each place that takes a user's
 * own words. Returns every page's path, with the places that the page shows.
 */
export async function fillEveryPage(t, page, text) {
  const name = randomUUID();
  const refusal = { status: 500, headers: { "X-Reason": text("response-header") }, body: text("response") };
  const server = await startPlainServer(t, refusal);
  const url = `${server.url}/hook?q=${text("url")}`;
  const request = {
    url: encodeURIComponent(url), // or fetch would escape the markup for good
    body: text("body"),
    headers: { "X-Note": text("header") },
    label: text("label"),
    flowControl: { key: text("flow"), parallelism: 1 },
  };
  const { messageId } = await publishUntilDead(request);
  const waiting = await client.publish({ ...request, delay: "1d" });
  const { scheduleId } = await client.schedules.create({ ...request, destination: request.url, cron: "0 0 29 2 *" });
  await client.queue({ queueName: name }).upsert({ parallelism: 1 });
  await client.urlGroups.addEndpoints({ name, endpoints: [{ url }] });
  await post(`/v1/queues/${name}/push`, { body: text("pulled") });
  await post("/kafka/produce", { topic: name, value: "1" });
  await post("/api/v1/event-type", { name, description: text("event-type") });
  await post("/api/v1/app", { name: text("customer"), uid: name });
  await post(`/api/v1/app/${name}/endpoint`, { url, description: text("endpoint") });
  await post(`/api/v1/app/${name}/msg`, { eventType: name, payload: {} });
  const route = { destination: url, events: [text("pattern")], when: `body.a == \`${text("when")}\``, headers: { "Upstash-Label": text("label") } };
  await put(`/v1/sources/${name}`, { provider: "github", secrets: ["secret"], routes: [route] });
  const origin = (await startPlainServer(t, refusal)).url;
  await put(`/v1/credentials/${name}`, { origin, oauth2: { tokenUrl: url, clientId: text("client"), clientSecret: "secret" } });
  await put("/v1/alerts/every-page", { to: url, events: ["token-expiring"] });
  const run = await pageOfFailedRun(t, page, text);

  const content = ["url", "body", "header", "label", "flow"];
  const sought = (field, place) => `${field}=${encodeURIComponent(text(place))}`;
  return Object.entries({
    "": [],
    "?range=day": [],
    [`/messages?${sought("flow", "flow")}`]: ["url", "body", "label", "flow"],
    [`/messages?${sought("q", "search")}`]: ["search"],
    [`/messages?pull=${name}`]: ["pulled"],
    [`/messages/${messageId}`]: [...content, "response", "response-header"],
    [`/messages/${waiting.messageId}`]: content,
    [`/dead-letters?${sought("label", "label")}`]: ["url", "label"],
    [`/dead-letters/bulk?do=delete&${sought("flow", "flow")}`]: ["flow"],
    "/schedules": ["url"],
    [`/schedules/${scheduleId}`]: content,
    [`/schedules/${scheduleId}/edit`]: ["url", "body", "header"],
    "/new-schedule": [],
    [`/cron?${sought("cron", "cron")}`]: ["cron"],
    "/runs": [],
    [run]: ["payload", "step", "result", "failed-step", "error"],
    [`/customers?q=${name}`]: ["customer"],
    [`/customers/${name}`]: ["customer", "endpoint", "url"],
    [`/customers/${name}/portal`]: ["customer"],
    "/event-types": ["event-type"],
    "/sources": [],
    [`/sources/${name}`]: ["url", "pattern", "when", "label"],
    [`/sources/${name}/edit`]: ["url", "pattern", "when", "label"],
    "/new-source": [],
    "/credentials": [],
    [`/credentials/${name}/edit`]: ["url", "client"],
    "/new-credential": [],
    "/alerts": [],
    "/alerts/every-page/edit": [],
    "/new-alert": [],
    "/queues": [],
    "/flow-control": ["flow"],
    "/groups": ["url"],
    "/pull-queues": [],
    "/topics": [],
    "/keys": [],
    [`/send?${sought("destination", "destination")}`]: ["destination"],
    "/sign-in": [],
  });
}

async function pageOfFailedRun(t, page, text) {
  const workflow = async (context) => {
    await context.run(text("step"), () => text("result"));
    await context.run(text("failed-step"), () => assert.fail(text("error")));
  };
  const id = await runUntilFailed(t, workflow, { body: text("payload") });
  await visit(page, `/runs?q=${id}`);
  return (await link(page, id).getAttribute("href")).replace("/console", "");
}

export const post = (path, body) => send("POST", path, body);
export const put = (path, body) => send("PUT", path, body);

async function send(method, path, body) {
  const response = await fetch(process.env.QSTASH_URL + path, {
    method,
    headers: { Authorization: `Bearer ${process.env.QSTASH_TOKEN}` },
    body: JSON.stringify(body),
  });
  assert.ok(response.ok, await response.text());
}
