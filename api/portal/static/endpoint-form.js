import { get, getAll, own, patch, post } from "./api.js";
import { el } from "./dom.js";
import { field, form, input } from "./forms.js";
import { go } from "./link.js";
import { badge, pageHead, toast } from "./widgets.js";

const FILTER_FROM_TYPES = 8;

export async function newEndpointPage() {
  const submit = async (values) => {
    const { id } = await post(own("endpoint"), settingsOf(values));
    toast("The endpoint was added.");
    go("endpoints", id);
  };
  return [
    pageHead({ back: { name: "Endpoints", path: ["endpoints"] }, title: "Add endpoint" }),
    el("div.card.padded", form({ content: await fields({}), label: "Add endpoint", submit, cancel: () => go("endpoints") })),
  ];
}

export async function editEndpointPage(id) {
  const endpoint = await get(own("endpoint", id));
  const submit = async (values) => {
    // Only what has changed, as the server refuses an event type that has been archived since.
    const changes = Object.entries(settingsOf(values)).filter(([name, value]) => !isSame(value, endpoint[name]));
    await patch(own("endpoint", id), Object.fromEntries(changes));
    toast("The endpoint was saved.");
    go("endpoints", id);
  };
  return [
    pageHead({ back: { name: "Endpoint", path: ["endpoints", id] }, title: "Edit endpoint" }),
    el("div.card.padded", form({ content: await fields(endpoint), label: "Save", submit, cancel: () => go("endpoints", id) })),
  ];
}

const isSame = (a, b) => String([a].flat().sort()) === String([b].flat().sort());

function settingsOf(values) {
  const eventTypes = values.get("subscription") === "some" ? values.getAll("eventTypes") : null;
  if (eventTypes?.length === 0) throw new Error("Choose at least one event type, or all of them.");
  const channels = values.get("channels").split(/[\s,]+/).filter(Boolean);
  return {
    url: values.get("url").trim(),
    description: values.get("description").trim(),
    eventTypes,
    channels: channels.length > 0 ? channels : null,
    throttleRate: Number(values.get("throttleRate")) || null,
  };
}

async function fields({ url, description, eventTypes, channels, throttleRate }) {
  return [
    field("URL", input("url", { value: url, inputmode: "url", required: true, placeholder: "https://example.com/webhooks" }), "Each webhook is a POST to this address."),
    field("Description", input("description", { value: description }), "Optional. What this endpoint is for."),
    eventTypePicker(await getAll("event-type"), eventTypes ?? []),
    el(
      "details.more",
      { open: Boolean(channels || throttleRate) },
      el("summary", "Channels and rate limit"),
      field("Channels", input("channels", { value: channels?.join(", ") }), "Separated by commas. With none, the endpoint gets every channel."),
      field("Rate limit", input("throttleRate", { type: "number", min: 1, value: throttleRate }), "The most webhooks to send in a second. The rest wait their turn."),
    ),
  ];
}

function eventTypePicker(catalogue, chosen) {
  const unlisted = chosen.filter((name) => !catalogue.some((type) => type.name === name));
  const types = [...catalogue, ...unlisted.map((name) => ({ name, description: "This type is not in the catalogue." }))];
  const options = types.map(({ name, description, deprecated }) =>
    el(
      "label.option",
      el("input", { type: "checkbox", name: "eventTypes", value: name, checked: chosen.includes(name) }),
      el("span", el("code", name), deprecated && badge("warning", "Deprecated"), el("span.hint", description)),
    ),
  );
  const oninput = ({ target }) => {
    for (const option of options) option.hidden = !option.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  };
  const filter = options.length >= FILTER_FROM_TYPES && input("filter", { type: "search", "aria-label": "Filter event types", placeholder: "Filter", oninput });
  const choice = (value, label, checked) => el("label.option", el("input", { type: "radio", name: "subscription", value, checked }), label);

  return el(
    "fieldset.picker",
    el("legend", "Event types"),
    choice("all", "All event types, including future ones", chosen.length === 0),
    options.length > 0 && [choice("some", "Only the ones I choose", chosen.length > 0), el("div.choices", filter, el("div.options", options))],
  );
}
