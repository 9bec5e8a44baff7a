import { own } from "./api.js";
import { el } from "./dom.js";
import { can, href } from "./link.js";
import { liveList } from "./list.js";
import { empty, endpointBadge, maskedUrl, pageHead } from "./widgets.js";

export function endpointsPage() {
  const add = can("ManageEndpoint") && el("a.button.primary", { href: href("endpoints", "new") }, "Add endpoint");
  const list = liveList({
    path: own("endpoint"),
    row,
    empty: () => empty("No endpoints yet", add ? "Add the URL at which you want to receive webhooks." : "Endpoints will be listed here once they are added."),
  });
  return [pageHead({ title: "Endpoints", about: "The URLs to which your webhooks are sent.", actions: [add] }), el("div.card", list.element)];
}

function row(endpoint) {
  const count = endpoint.eventTypes?.length;
  const subscription = count > 1 ? `${count} event types` : (endpoint.eventTypes?.[0] ?? "All event types");
  return el(
    "div.row",
    el(
      "div.row-main",
      el("a.row-link", { href: href("endpoints", endpoint.id) }, maskedUrl(endpoint.url)),
      el("p.muted", [endpoint.description, subscription].filter(Boolean).join(" · ")),
    ),
    endpointBadge(endpoint),
  );
}
