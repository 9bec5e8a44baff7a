import { getExact, own } from "./api.js";
import { el } from "./dom.js";
import { href } from "./link.js";
import { liveList } from "./list.js";
import { resendButton } from "./sending.js";
import { badge, block, card, chips, empty, facts, json, maskedUrl, pageHead, statusBadge, time } from "./widgets.js";

const MANUAL = 1;

export async function webhookPage(idOrEventId) {
  const { id, eventType, eventId, channels, timestamp, payload } = await getExact(own("msg", idOrEventId));
  const attempts = liveList({
    path: own("attempt", "msg", id),
    query: () => ({ with_content: true, expanded_statuses: true }),
    row: attemptRow,
    empty: () => empty("No attempts", "Each attempt appears here with your endpoint's response."),
  });
  const deliveries = liveList({
    path: own("msg", id, "endpoint"),
    query: () => ({ expanded_statuses: true }),
    row: (delivery) => deliveryRow(delivery, resendButton(id, delivery, () => Promise.all([attempts.restart(), deliveries.refresh()]))),
    empty: () => empty("Sent nowhere", "None of your endpoints was subscribed to this webhook."),
  });
  const details = facts([["Id", el("code", id)], eventId && ["Event id", el("code", eventId)], channels && ["Channels", chips(channels)], ["Created", time(timestamp)]]);

  return [
    pageHead({ back: { name: "Webhooks", path: ["webhooks"] }, title: eventType }),
    el(
      "div.columns",
      el("div.side", card("Endpoints", [], deliveries.element), card("Attempts", [], attempts.element), card("Payload", [], el("div.padded", payloadOf(payload)))),
      card("Details", [], el("div.padded", details)),
    ),
  ];
}

const payloadOf = (payload) => (JSON.stringify(payload) === '{"expired":true}' ? el("p.muted", "The payload has expired or been erased.") : json(payload));

function deliveryRow(delivery, resend) {
  return el(
    "div.row",
    el(
      "div.row-main",
      el("a.row-link", { href: href("endpoints", delivery.id) }, maskedUrl(delivery.url)),
      delivery.nextAttempt && el("p.muted", "Next attempt ", time(delivery.nextAttempt)),
    ),
    el("div.actions", statusBadge(delivery), resend),
  );
}

function attemptRow({ url, timestamp, statusText, response, responseStatusCode, responseDurationMs, triggerType }) {
  return el(
    "details",
    el(
      "summary.row",
      el("span.row-main", el("span.row-title", url), el("span.muted", time(timestamp), ` · ${responseDurationMs} ms`, triggerType === MANUAL && " · sent on request")),
      badge(statusText === "success" ? "good" : "bad", responseStatusCode ? `HTTP ${responseStatusCode}` : "No response"),
    ),
    el("div.opened", el("h3", responseStatusCode ? "Response" : "Error"), response ? block(response) : el("p.muted", "The response had no body.")),
  );
}
