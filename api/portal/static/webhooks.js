import { getAll, own } from "./api.js";
import { el } from "./dom.js";
import { input, select } from "./forms.js";
import { go, href } from "./link.js";
import { liveList } from "./list.js";
import { empty, pageHead, time } from "./widgets.js";

export async function webhooksPage() {
  const types = (await getAll("event-type")).map(({ name }) => [name, name]);
  const type = select("eventType", [["", "Any event type"], ...types], { "aria-label": "Event type", onchange: () => list.restart() });
  const list = liveList({
    path: own("msg"),
    query: () => ({ event_types: type.value, with_content: false }),
    row: (webhook) => webhookRow(webhook),
    empty: () => (type.value ? empty("No matches", "No webhook has this event type.") : empty("No webhooks yet", "They will appear here as they are sent.")),
  });
  return [
    pageHead({ title: "Webhooks", about: "Everything that was sent to you, newest first.", actions: [searchForm(), type] }),
    el("div.card", list.element),
  ];
}

function searchForm() {
  const id = input("id", { type: "search", required: true, "aria-label": "Find by id", placeholder: "Find by id" });
  const onsubmit = (event) => {
    event.preventDefault();
    go("webhooks", id.value.trim());
  };
  return el("form", { role: "search", onsubmit }, id);
}

export function webhookRow({ id, eventType, timestamp, nextAttempt }, ...trailing) {
  return el(
    "div.row",
    el(
      "div.row-main",
      el("a.row-link", { href: href("webhooks", id) }, eventType),
      el("p.muted", time(timestamp), " · ", nextAttempt ? ["next attempt ", time(nextAttempt)] : el("code.id", id)),
    ),
    el("div.actions", trailing),
  );
}
