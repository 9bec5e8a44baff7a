// The controls that cause a delivery. Each calls `done` once the server has accepted it.

import { getAll, own, post } from "./api.js";
import { examplesOf } from "./catalogue.js";
import { ask, field, select } from "./forms.js";
import { can } from "./link.js";
import { button, toast } from "./widgets.js";

const HOUR_MS = 3_600_000;
const PING = "svix.ping";
// The server recovers up to 14 days, by a clock that may differ from this one.
const PERIODS = [[24, "The last 24 hours"], [1, "The last hour"], [72, "The last 3 days"], [168, "The last 7 days"], [335, "The last 2 weeks"]];
const RECOVERIES = [["recover", "Those that failed"], ["replay-missing", "Those never sent here, as while it was disabled"]];

export function resendButton(webhookId, endpoint, done) {
  const resend = async () => {
    await post(own("msg", webhookId, "endpoint", endpoint.id, "resend"));
    toast("The webhook is being sent again.");
    await done();
  };
  return can("CreateAttempts") && !endpoint.disabled && button("Resend", resend, "quiet");
}

export function sendExampleButton(endpoint, done) {
  return button("Send example", async () => {
    const catalogue = await getAll("event-type", { with_content: true });
    const types = catalogue.filter((type) => examplesOf(type).length > 0).map(({ name }) => [name, name]);
    ask({
      title: "Send an example",
      text: "It goes to this endpoint alone, signed like any other webhook.",
      content: field("Event type", select("eventType", [...types, [PING, "A simple ping"]])),
      label: "Send",
      async submit(values) {
        await post(own("endpoint", endpoint.id, "send-example"), { eventType: values.get("eventType") });
        toast("The example is on its way.");
        await done();
      },
    });
  });
}

export function recoverButton(endpoint, done) {
  return button("Recover", () =>
    ask({
      title: "Recover webhooks",
      text: "Each is sent once more with its original id, so that your endpoint can tell a repeat.",
      content: [field("Webhooks", select("kind", RECOVERIES)), field("From", select("since", PERIODS))],
      label: "Recover",
      async submit(values) {
        await post(own("endpoint", endpoint.id, values.get("kind")), { since: new Date(Date.now() - values.get("since") * HOUR_MS) });
        toast("Recovery has started. It goes on if you close this page.");
        await done();
      },
    }),
  );
}
