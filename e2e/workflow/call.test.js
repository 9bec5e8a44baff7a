import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { describe, it } from "node:test";
import { assertFields } from "../sdk/support/assert.js";
import { deadLetterOf, resultOf } from "./support/runs.js";
import { startRun, startServer } from "./support/servers.js";

const calling = (settings) => (context) => context.call("call", settings);

describe("context.call", { concurrency: true }, () => {
  it("sends its own request, and none of the run's headers", async (t) => {
    const { url, requests } = await startServer(t, () => Response.json({ to: "Zoë ✓" }, { headers: { "X-Page": "2" } }));
    const route = calling({ url, method: "PUT", body: "grüß 😀", headers: { "X-Key": "call's" }, timeout: 60 });
    const result = await resultOf(await startRun(t, route, { headers: { "X-Secret": "run's" } }));

    assertFields(result, { status: 200, body: { to: "Zoë ✓" } });
    assert.deepEqual(result.header["X-Page"], ["2"]);
    assert.equal(requests.length, 1);
    assertFields(requests[0], { method: "PUT", body: "grüß 😀" });
    assert.equal(requests[0].headers["x-key"], "call's");
    assert.doesNotMatch(Object.keys(requests[0].headers).join(), /x-secret|workflow|authorization/);
  });

  it("returns every byte of a binary response", async (t) => {
    const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    const { url } = await startServer(t, () => new Response(bytes, { headers: { "Content-Type": "image/png" } }));
    const { body } = await resultOf(await startRun(t, calling({ url })));

    assert.deepEqual(Buffer.from(body, "latin1"), bytes);
  });

  it("returns the whole of a response of over 16 KiB", async (t) => {
    const text = "é".repeat(50_000);
    const { url } = await startServer(t, () => new Response(text));

    assertFields(await resultOf(await startRun(t, calling({ url }))), { body: text });
  });

  it("returns an error status, without the run's retries", async (t) => {
    const { url, requests } = await startServer(t, () => new Response("busy", { status: 503 }));

    assertFields(await resultOf(await startRun(t, calling({ url }), { retries: 2 })), { status: 503, body: "busy" });
    assert.equal(requests.length, 1);
  });

  it("has retries of its own", async (t) => {
    const statuses = [500, 503, 201];
    const { url } = await startServer(t, () => new Response("", { status: statuses.shift() }));

    assertFields(await resultOf(await startRun(t, calling({ url, retries: 2, retryDelay: "10" }))), { status: 201 });
  });

  it("returns 502 if no response comes", async (t) => {
    const { url } = await startServer(t, () => undefined);

    assertFields(await resultOf(await startRun(t, calling({ url }))), { status: 502 });
  });

  it("fails the run at once if the guard refuses the address", async (t) => {
    const { url, requests } = await startServer(t, () => new Response("private"), "127.0.0.2");
    const letter = await deadLetterOf(await startRun(t, calling({ url }), { retries: 3 }));

    assert.match(letter.responseBody, /ALLOW_DESTINATIONS/);
    assert.deepEqual(requests, []);
  });
});
