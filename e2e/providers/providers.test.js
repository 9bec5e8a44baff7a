import "./support/offline.js";
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { describe, test } from "node:test";
import { assertFields } from "../sdk/support/assert.js";
import { assertStopsAt } from "../sdk/support/endpoint.js";
import { hmac, senders, signSlack, signZoom } from "./support/senders.js";
import { startSource } from "./support/source.js";

const [oldSecret, secret, wrongSecret] = [1, 2, 3].map(() => `whsec_${randomBytes(24).toString("base64")}`);
const secrets = [oldSecret, ` ${secret}\r\n`];

describe("events", { concurrency: true }, () => {
  for (const [title, sender] of Object.entries(senders)) {
    test(title, async (t) => {
      const { method, body, query = "?shop=a%2Fb&n=1" } = sender;
      const source = await startSource(t, { provider: sender.provider, secrets, ...sender.settings });
      const signed = async (secret, at = new Date()) => {
        const headers = { ...sender.headers, ...(await sender.sign({ secret, body, at, url: source.url + query })) };
        return { method, query, body, headers };
      };

      // These come first, to show that a refusal does not use up the event's id.
      await source.send({ method, query, body, headers: sender.headers }, 401);
      await source.send(await signed(wrongSecret), 401);
      if (body) await source.send({ ...(await signed(secret)), body: `${body} ` }, 401);
      if (sender.signsTime) await source.send(await signed(secret, new Date(Date.now() - 600_000)), 401);

      const event = await signed(secret);
      assert.equal((await source.send(event)).text, sender.answer ?? "");
      const [delivery] = await source.endpoint.received(1);
      assertFields(delivery, { method: "POST", url: source.endpoint.url + query, body: body ?? "" });
      assertFields(delivery.headers, { ...event.headers, "duepost-source": source.name });
      assert.equal(delivery.headers["duepost-event-type"], sender.type);

      assert.equal((await source.send(await signed(oldSecret))).text, sender.answer ?? "");
      await assertStopsAt(t, source.endpoint, sender.hasId ? 1 : 2);
    });
  }

  test("Microsoft Graph", async (t) => {
    const source = await startSource(t, { provider: "microsoft-graph", secrets });
    const batch = (...states) => ({
      body: JSON.stringify({ value: states.map((clientState) => ({ changeType: "created", clientState })) }),
    });
    await source.send(batch(), 401);
    await source.send(batch(secret, wrongSecret), 401);
    await source.send(batch(secret, oldSecret));

    await assertStopsAt(t, source.endpoint, 1);
    assertFields(source.endpoint.requests[0], batch(secret, oldSecret));
    assert.equal(source.endpoint.requests[0].headers["duepost-event-type"], "created");
  });

  test("no provider", async (t) => {
    const source = await startSource(t, { provider: "none" });
    await source.send({ body: "anything" });
    assertFields((await source.endpoint.received(1))[0], { body: "anything" });
  });
});

describe("handshakes", { concurrency: true }, () => {
  const signedBy = (sign, secret, value) => {
    const body = JSON.stringify(value);
    return { body, headers: sign({ secret, body, at: new Date() }) };
  };
  const slack = (secret) => signedBy(signSlack, secret, { type: "url_verification", challenge: "<b>" });
  const zoom = (secret) => signedBy(signZoom, secret, { event: "endpoint.url_validation", payload: { plainToken: "abc" } });
  const meta = (token) => ({ method: "GET", query: `?hub.mode=subscribe&hub.verify_token=${token}&hub.challenge=123` });

  const handshakes = {
    slack: { request: slack(secret), type: "text/plain", answer: "<b>", refused: [slack(wrongSecret), 401] },
    zoom: {
      request: zoom(secret),
      type: "application/json",
      answer: JSON.stringify({ encryptedToken: hmac("sha256", secret, "abc", "hex"), plainToken: "abc" }),
      refused: [zoom(wrongSecret), 401],
    },
    meta: { settings: { verifyToken: "mine" }, request: meta("mine"), type: "text/plain", answer: "123", refused: [meta("other"), 403] },
    "microsoft-graph": { request: { query: "?validationToken=Validation%3a+a%2Bb" }, type: "text/plain", answer: "Validation: a+b" },
    trello: { request: { method: "HEAD" }, type: null, answer: "" },
  };

  for (const [provider, { settings, request, type, answer, refused }] of Object.entries(handshakes)) {
    test(provider, async (t) => {
      const source = await startSource(t, { provider, secrets, ...settings });
      if (refused) await source.send(...refused);

      const { headers, text } = await source.send(request);
      assert.equal(text, answer);
      assert.equal(headers.get("content-type"), type);
      assert.equal(headers.get("x-content-type-options"), "nosniff");
      await assertStopsAt(t, source.endpoint, 0);
    });
  }
});
