import { get, own, patch, remove } from "./api.js";
import { el } from "./dom.js";
import { headersCard } from "./endpoint-headers.js";
import { secretCard } from "./endpoint-secret.js";
import { ask, select } from "./forms.js";
import { can, go, href } from "./link.js";
import { liveList } from "./list.js";
import { recoverButton, resendButton, sendExampleButton } from "./sending.js";
import { webhookRow } from "./webhooks.js";
import { button, card, chips, empty, endpointBadge, facts, maskedUrl, pageHead, statusBadge, time, toast } from "./widgets.js";

const STATUS_FILTERS = [["", "Any status"], [0, "Delivered"], [2, "Failed"], [3, "Retrying"], [1, "Waiting"]];

export async function endpointPage(id, reload) {
  const endpoint = await get(own("endpoint", id));
  return [
    pageHead({
      back: { name: "Endpoints", path: ["endpoints"] },
      title: maskedUrl(endpoint.url),
      about: endpoint.description || null,
      actions: can("ManageEndpoint") && controls(endpoint, reload),
    }),
    endpoint.disabled &&
      el("p.notice.warning", `This endpoint gets nothing: ${endpoint.disabledReason ?? "it is disabled"}. Once it is enabled, what it missed can be recovered.`),
    el("div.columns", deliveriesCard(endpoint), el("div.side", detailsCard(endpoint), secretCard(endpoint), headersCard(endpoint))),
  ];
}

function controls({ id, url, disabled }, reload) {
  const setDisabled = async (value) => {
    await patch(own("endpoint", id), { disabled: value });
    toast(value ? "The endpoint was disabled." : "The endpoint was enabled.");
    await reload();
  };
  const disable = () =>
    ask({ title: "Disable this endpoint?", text: `Nothing is sent to ${maskedUrl(url)} until you enable it again.`, label: "Disable", submit: () => setDisabled(true) });
  const submitDeletion = async () => {
    await remove(own("endpoint", id));
    toast("The endpoint was deleted.");
    go("endpoints");
  };
  const askToDelete = () =>
    ask({ title: "Delete this endpoint?", text: `Nothing more is sent to ${maskedUrl(url)}. This cannot be undone.`, label: "Delete", kind: "danger", submit: submitDeletion });

  return [
    el("a.button.plain", { href: href("endpoints", id, "edit") }, "Edit"),
    disabled ? button("Enable", () => setDisabled(false), "primary") : button("Disable", disable),
    button("Delete", askToDelete),
  ];
}

function detailsCard(endpoint) {
  const { eventTypes, channels, throttleRate, createdAt } = endpoint;
  const details = facts([
    ["Event types", eventTypes ? chips(eventTypes) : "All"],
    channels && ["Channels", chips(channels)],
    throttleRate && ["Rate limit", `${throttleRate} a second`],
    ["Added", time(createdAt)],
  ]);
  return card("Details", [endpointBadge(endpoint)], el("div.padded", details));
}

function deliveriesCard(endpoint) {
  const status = select("status", STATUS_FILTERS, { "aria-label": "Status", onchange: () => list.restart() });
  const list = liveList({
    path: own("endpoint", endpoint.id, "msg"),
    query: () => ({ status: status.value, with_content: false, expanded_statuses: true }),
    row: (webhook) => webhookRow(webhook, statusBadge(webhook), resendButton(webhook.id, endpoint, list.refresh)),
    empty: () => (status.value ? empty("No matches", "No webhook has this status.") : empty("Nothing sent yet", "Webhooks to this endpoint will appear here.")),
  });
  const canSend = can("CreateAttempts") && !endpoint.disabled;
  return card("Deliveries", [status, canSend && sendExampleButton(endpoint, list.restart), canSend && recoverButton(endpoint, list.restart)], list.element);
}
