import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { sign as signGitHub } from "@octokit/webhooks-methods";
import bolt from "@slack/bolt";
import { Webhook as StandardWebhook } from "standardwebhooks";
import Stripe from "stripe";
import { Webhook as SvixWebhook } from "svix";
import twilio from "twilio";

const FORM = { "content-type": "application/x-www-form-urlencoded" };

export const hmac = (algorithm, secret, text, encoding) => createHmac(algorithm, secret).update(text).digest(encoding);

const seconds = (date) => String(Math.floor(date / 1000));

// Bolt only verifies, so it judges our signer.
export function signSlack({ secret, body, at }) {
  const headers = {
    "x-slack-request-timestamp": seconds(at),
    "x-slack-signature": `v0=${hmac("sha256", secret, `v0:${seconds(at)}:${body}`, "hex")}`,
  };
  assert.ok(bolt.isValidSlackRequest({ signingSecret: secret, body, headers, nowMilliseconds: Number(at) }));
  return headers;
}

export function signZoom({ secret, body, at }) {
  return {
    "x-zm-request-timestamp": seconds(at),
    "x-zm-signature": `v0=${hmac("sha256", secret, `v0:${seconds(at)}:${body}`, "hex")}`,
  };
}

const signHub = async ({ secret, body }) => ({ "x-hub-signature-256": await signGitHub(secret, body) });

const signStandard =
  (prefix, Webhook) =>
  ({ secret, body, at }) => ({
    [`${prefix}-id`]: "msg_1",
    [`${prefix}-timestamp`]: seconds(at),
    [`${prefix}-signature`]: new Webhook(secret).sign("msg_1", at, body),
  });

const signTwilio =
  (fields, algorithm) =>
  ({ secret, url }) => ({ "x-twilio-signature": twilio.getExpectedTwilioSignature(secret, url, fields, algorithm) });

const json = (value) => JSON.stringify({ ...value, note: "naïve ☃" }, null, 1);

/**
 * One event of each kind. `sign` returns the headers that vouch for it, `type`
 * is its type, and `hasId` and `signsTime` say which refusals to expect.
 */
export const senders = {
  Stripe: {
    provider: "stripe",
    body: json({ id: "evt_1", type: "invoice.paid" }),
    sign: ({ secret, body, at }) => ({
      "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload: body, secret, timestamp: Number(seconds(at)) }),
    }),
    type: "invoice.paid",
    hasId: true,
    signsTime: true,
  },
  GitHub: {
    provider: "github",
    body: json({ action: "opened" }),
    headers: { "x-github-delivery": "d1", "x-github-event": "issues" },
    sign: signHub,
    type: "issues",
    hasId: true,
  },
  "GitHub's form": {
    provider: "github",
    body: `payload=${encodeURIComponent(json({ action: "opened" }))}`,
    headers: { ...FORM, "x-github-delivery": "d1", "x-github-event": "issues" },
    sign: signHub,
    type: "issues",
    hasId: true,
  },
  Slack: {
    provider: "slack",
    body: json({ type: "event_callback", event_id: "Ev1", event: { type: "app_mention" } }),
    sign: signSlack,
    type: "app_mention",
    hasId: true,
    signsTime: true,
  },
  "Slack's slash command": { provider: "slack", body: "command=%2Fdeploy&text=a+b", headers: FORM, sign: signSlack, signsTime: true },
  Shopify: {
    provider: "shopify",
    body: json({ id: 1 }),
    headers: { "x-shopify-webhook-id": "w1", "x-shopify-topic": "orders/create" },
    sign: ({ secret, body }) => ({ "x-shopify-hmac-sha256": hmac("sha256", secret, body, "base64") }),
    type: "orders/create",
    hasId: true,
  },
  "Standard Webhooks": {
    provider: "standard-webhooks",
    body: json({ type: "user.created" }),
    sign: signStandard("webhook", StandardWebhook),
    type: "user.created",
    hasId: true,
    signsTime: true,
  },
  "Svix, for Clerk and Resend": {
    provider: "standard-webhooks",
    body: json({ type: "email.sent" }),
    sign: signStandard("svix", SvixWebhook),
    type: "email.sent",
    hasId: true,
    signsTime: true,
  },
  "Twilio's form": {
    provider: "twilio",
    body: "To=%2B15550100&Body=na%C3%AFve+text&Media=b&Media=a&Media=b",
    headers: { ...FORM, "i-twilio-idempotency-token": "t1" },
    sign: signTwilio({ To: "+15550100", Body: "naïve text", Media: ["b", "a", "b"] }),
    answer: "<Response/>",
    hasId: true,
  },
  "Twilio's JSON": {
    provider: "twilio",
    body: json({}),
    query: `?bodySHA256=${twilio.getExpectedBodyHash(json({}))}`,
    sign: signTwilio({}),
    answer: "<Response/>",
  },
  "Twilio's GET, with a shared key": {
    provider: "twilio",
    method: "GET",
    headers: { "x-twilio-webhooks-signature-settings": "key=webhooks_sharedkey_1,algorithm=HMAC_SHA256" },
    sign: signTwilio({}, "HMAC_SHA256"),
    answer: "<Response/>",
  },
  Zoom: { provider: "zoom", body: json({ event: "meeting.started" }), sign: signZoom, type: "meeting.started", signsTime: true },
  Meta: { provider: "meta", body: json({ object: "page", entry: [{}, {}] }), sign: signHub, type: "page" },
  Trello: {
    provider: "trello",
    body: json({ action: { id: "a1", type: "updateCard" } }),
    sign: ({ secret, body, url }) => ({ "x-trello-webhook": hmac("sha1", secret, body + url, "base64") }),
    type: "updateCard",
    hasId: true,
  },
  "any HMAC": {
    provider: "hmac",
    settings: { hmac: { header: "X-Signature", algorithm: "sha512", encoding: "base64", prefix: "HMAC " } },
    body: json({}),
    sign: ({ secret, body }) => ({ "x-signature": `HMAC ${hmac("sha512", secret, body, "base64")}` }),
  },
};
