import { getAll } from "./api.js";
import { el } from "./dom.js";
import { badge, card, empty, json, pageHead } from "./widgets.js";

export const examplesOf = (type) => type.schemas?.["1"]?.examples ?? [];

export async function cataloguePage() {
  const types = await getAll("event-type", { with_content: true });
  const groups = Map.groupBy(types, ({ groupName }) => groupName || "Events");
  return [
    pageHead({ title: "Event types", about: "What an endpoint can subscribe to." }),
    types.length === 0 && el("div.card", empty("No event types are listed", "An endpoint gets every webhook all the same.")),
    el("div.side", [...groups].map(([name, members]) => card(name, [], el("ul.rows", members.map(row))))),
  ];
}

function row(type) {
  const summary = [el("span.row-main", el("span.row-title", type.name), el("span.muted", type.description)), type.deprecated && badge("warning", "Deprecated")];
  if (!type.schemas?.["1"]) return el("li", el("div.row", summary));

  const schema = { ...type.schemas["1"], examples: undefined };
  const examples = examplesOf(type).flatMap((example) => [el("h3", "Example"), json(example)]);
  return el("li", el("details", el("summary.row", summary), el("div.opened", examples, el("h3", "Schema"), json(schema))));
}
