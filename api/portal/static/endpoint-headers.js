import { get, own, patch } from "./api.js";
import { el } from "./dom.js";
import { ask, field, input } from "./forms.js";
import { can } from "./link.js";
import { button, card, lazy, toast } from "./widgets.js";

export function headersCard({ id }) {
  const path = own("endpoint", id, "headers");
  const content = lazy(async (reload) => {
    const change = async (headers) => {
      await patch(path, { headers });
      toast("The headers were saved.");
      await reload();
    };
    const { headers, sensitive } = await get(path);
    const rows = [...Object.entries(headers), ...sensitive.map((name) => [name, "••••••••"])].map(([name, value]) => row(name, value, change));
    return el(
      "div.padded.stack",
      rows.length > 0 ? rows : el("p.hint", "None. Any that you add are sent with every webhook."),
      can("ManageEndpoint") && el("div.actions", button("Add header", () => askToAdd(change))),
    );
  });
  return card("Custom headers", [], content);
}

function row(name, value, change) {
  const askToRemove = () =>
    ask({ title: "Remove this header?", text: `Webhooks will be sent without ${name}.`, label: "Remove", kind: "danger", submit: () => change({ [name]: null }) });
  return el("div.spread", el("div.row-main", el("code", name), el("p.muted", value)), can("ManageEndpoint") && button("Remove", askToRemove, "quiet"));
}

function askToAdd(change) {
  ask({
    title: "Add a header",
    text: "It replaces any header of the same name. Credentials such as Authorization cannot be read back.",
    content: [field("Name", input("name", { required: true })), field("Value", input("value", { required: true }))],
    label: "Add header",
    submit: (values) => change({ [values.get("name").trim()]: values.get("value").trim() }),
  });
}
