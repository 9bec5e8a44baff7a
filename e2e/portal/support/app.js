// The app's side of the portal: what a company's own server does.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, request } from "node:http";
import process from "node:process";
import { Svix } from "svix";
import { openPage } from "../../console/support/browser.js";

const { QSTASH_URL, QSTASH_TOKEN } = process.env;

export const svix = new Svix(QSTASH_TOKEN, { serverUrl: QSTASH_URL });

export const newCustomer = async () => (await svix.application.create({ name: randomUUID() })).id;

/** The server chose its own port, which its BASE_URL cannot know. */
export async function linkFor(customer, access = {}) {
  const { pathname, hash } = new URL((await svix.authentication.appPortalAccess(customer, access)).url);
  return QSTASH_URL + pathname + hash;
}

/** Opens a customer's portal at a path below its link. */
export async function openPortal(t, customer, { path = "", access, ...options } = {}) {
  const page = await openPage(t, options);
  await page.goto((await linkFor(customer, access)) + path);
  return page;
}

/** Makes a request that the SDK cannot. */
export async function call(method, path, body) {
  const response = await fetch(QSTASH_URL + path, { method, headers: { Authorization: `Bearer ${QSTASH_TOKEN}` }, body });
  const text = await response.text();
  assert.ok(response.ok, text);
  return JSON.parse(text);
}

export const configurePortal = (settings) => call("PUT", "/v1/portal", JSON.stringify(settings));

/** Starts a proxy that belongs to test `t`, serves duepost under `prefix` alone, and returns its address. */
export async function startProxy(t, prefix) {
  const proxy = createServer((incoming, response) => {
    const { url, method, headers } = incoming;
    if (!url.startsWith(`${prefix}/`)) return response.writeHead(404).end();
    const forwarded = request(QSTASH_URL + url.slice(prefix.length), { method, headers }, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)));
    incoming.pipe(forwarded.on("error", () => response.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}${prefix}`;
}
