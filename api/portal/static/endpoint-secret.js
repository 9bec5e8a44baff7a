import { get, own, post } from "./api.js";
import { el, fill } from "./dom.js";
import { ask, field, select } from "./forms.js";
import { can } from "./link.js";
import { button, card, toast } from "./widgets.js";

const MASK = "whsec_••••••••••••••••";
const GRACE_PERIODS = [[86400, "After 24 hours"], [3600, "After 1 hour"], [604800, "After 7 days"], [0, "At once"]];

export function secretCard({ id }) {
  if (!can("ViewEndpointSecret") && !can("ManageEndpointSecret")) return null;
  const path = own("endpoint", id, "secret");
  const secret = el("code.secret", MASK);
  const toggle = button("Reveal", async () => show(copy.hidden ? (await get(path)).key : null));
  const copy = Object.assign(button("Copy", () => copyText(secret)), { hidden: true });

  function show(key) {
    fill(secret, key || MASK);
    fill(toggle, key ? "Hide" : "Reveal");
    copy.hidden = !key;
  }

  const rotate = () =>
    ask({
      title: "Rotate the signing secret?",
      text: "Webhooks are signed with both secrets until the old one ends, which gives you time to deploy the new one.",
      content: field("End the old secret", select("gracePeriodSeconds", GRACE_PERIODS), "If it has leaked, end it at once."),
      label: "Rotate",
      async submit(values) {
        const { key } = await post(`${path}/rotate`, { gracePeriodSeconds: Number(values.get("gracePeriodSeconds")) });
        show(key);
        toast("The secret was rotated.");
      },
    });

  const actions = el("div.actions", can("ViewEndpointSecret") && toggle, copy, can("ManageEndpointSecret") && button("Rotate", rotate));
  return card("Signing secret", [], el("div.padded.stack", secret, el("p.hint", "Verify each webhook with this secret and any Standard Webhooks library."), actions));
}

async function copyText(element) {
  try {
    await navigator.clipboard.writeText(element.textContent);
    toast("Copied.");
  } catch {
    // A frame has no clipboard unless its page allows that.
    getSelection().selectAllChildren(element);
    toast("The secret is selected, ready for you to copy.");
  }
}
