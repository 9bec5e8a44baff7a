import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { Client } from "@upstash/qstash";
import { assertFields, assertNotBefore } from "./support/assert.js";
import { client } from "./support/client.js";
import { startEndpoint } from "./support/endpoint.js";

describe("publish", { concurrency: true }, () => {
  it("delivers JSON as a signed POST", async (t) => {
    const endpoint = await startEndpoint(t);

    const { messageId } = await client.publishJSON({ url: endpoint.url, body: { order: 42 } });

    assert.match(messageId, /^msg_/);
    const [request] = await endpoint.received(1);
    assertFields(request, { url: endpoint.url, method: "POST", body: '{"order":42}', messageId });
    assertFields(request.headers, {
      "content-type": "application/json",
      "user-agent": "Upstash-QStash",
      "upstash-retried": "0",
      "upstash-caller-ip": "127.0.0.1",
    });
  });

  for (const method of ["GET", "POST", "PUT", "PATCH", "DELETE"]) {
    it(`uses the method ${method}`, async (t) => {
      const endpoint = await startEndpoint(t);

      await client.publish({ url: endpoint.url, method, body: "hello" });

      const [request] = await endpoint.received(1);
      assertFields(request, { method, body: "hello" });
    });
  }

  const bodies = {
    "an empty body": "",
    "oddly spaced JSON": ' {"b" :1.0,\r\n\t"a":[ ]}\n',
    "text beyond ASCII": "grüße, 世界 🚚",
    "a megabyte": "0123456789abcdef".repeat(65_536),
  };
  for (const [name, body] of Object.entries(bodies)) {
    it(`leaves ${name} unchanged`, async (t) => {
      const endpoint = await startEndpoint(t);

      await client.publish({ url: endpoint.url, body, headers: { "Content-Type": "application/json" } });

      const [request] = await endpoint.received(1);
      assert.equal(request.body, body);
    });
  }

  for (const ending of ["/a%2Fb+c//d?x=1%262&x=0", "/trailing/", "?b=2&a=1"]) {
    it(`delivers to, and signs, a URL ending ${ending}`, async (t) => {
      const endpoint = await startEndpoint(t);
      const url = endpoint.url + ending;

      await client.publish({ url });

      const [request] = await endpoint.received(1);
      assert.equal(request.url, url);
    });
  }

  it("forwards the caller's headers", async (t) => {
    const endpoint = await startEndpoint(t);
    const headers = { "x-trace": "a, b;  c", authorization: "Bearer theirs", "content-type": "text/csv" };

    await client.publish({ url: endpoint.url, body: "a,b", headers });

    const [request] = await endpoint.received(1);
    assertFields(request.headers, headers);
  });

  it("keeps the token and the options from the destination", async (t) => {
    const endpoint = await startEndpoint(t);

    await client.publish({ url: endpoint.url, retries: 1, timeout: 30 });

    const [request] = await endpoint.received(1);
    const leaked = Object.keys(request.headers).filter((name) =>
      /^(authorization|content-type|upstash-(method|retries|timeout|telemetry))/.test(name),
    );
    assert.deepEqual(leaked, []);
  });

  for (const [delay, milliseconds] of [[1, 1000], ["1.5s", 1500], ["700ms", 700]]) {
    it(`waits out a delay of ${delay}`, async (t) => {
      const endpoint = await startEndpoint(t);
      const due = Date.now() + milliseconds;

      await client.publish({ url: endpoint.url, delay });

      const [request] = await endpoint.received(1);
      assertNotBefore(request.arrivedAt, due);
    });
  }

  it("waits until notBefore, which outranks a delay", async (t) => {
    const endpoint = await startEndpoint(t);
    const notBefore = Math.ceil(Date.now() / 1000) + 2;

    await client.publish({ url: endpoint.url, notBefore, delay: "1d" });

    const [request] = await endpoint.received(1);
    assertNotBefore(request.arrivedAt, notBefore * 1000);
  });

  it("delivers a message whose notBefore has passed", async (t) => {
    const endpoint = await startEndpoint(t);
    const anHourAgo = Date.now() / 1000 - 3600;

    const { messageId } = await client.publish({ url: endpoint.url, notBefore: anHourAgo });

    const [request] = await endpoint.received(1);
    assert.equal(request.messageId, messageId);
  });
});

describe("Client.fromEnv", () => {
  it("makes a client whose own headers go with every message", async (t) => {
    const endpoint = await startEndpoint(t);

    await Client.fromEnv({ headers: { "x-shop": "north" } }).publish({ url: endpoint.url });

    const [{ headers }] = await endpoint.received(1);
    assert.equal(headers["x-shop"], "north");
  });
});
