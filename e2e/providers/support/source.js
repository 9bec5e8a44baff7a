import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import process from "node:process";
import { startEndpoint } from "../../sdk/support/endpoint.js";

/** Makes a source whose one route goes to an endpoint that verifies duepost's signature. */
export async function startSource(t, settings) {
  const endpoint = await startEndpoint(t);
  const name = `${settings.provider}-${randomUUID()}`;
  const response = await fetch(`${process.env.QSTASH_URL}/v1/sources/${name}`, {
    method: "PUT",
    headers: { authorization: `Bearer ${process.env.QSTASH_TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify({ ...settings, routes: [{ destination: endpoint.url }] }),
  });
  const answer = await response.text();
  assert.ok(response.ok, answer);
  const { url } = JSON.parse(answer);

  /** Sends a request, asserts its answer's status, and returns the answer. */
  async function send({ method = "POST", query = "", headers, body }, status = 200) {
    const response = await fetch(url + query, { method, body, headers: { "content-type": "application/json", ...headers } });
    const text = await response.text();
    assert.equal(response.status, status, text);
    return { headers: response.headers, text };
  }

  return { name, url, endpoint, send };
}
