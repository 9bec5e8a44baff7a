import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { client } from "../sdk/support/client.js";
import { startEndpoint } from "../sdk/support/endpoint.js";
import { button, heading, link, noted, openSignedIn, visit } from "./support/browser.js";

describe("moves", () => {
  it("refuses a past time, takes a picked one, and shows each move", async (t) => {
    const endpoint = await startEndpoint(t);
    const { messageId } = await client.publish({ url: endpoint.url, delay: "1h" });
    const page = await openSignedIn(t, { timezoneId: "UTC" });
    const picker = page.locator("input[type=datetime-local]");
    const nextYear = `${new Date().getUTCFullYear() + 1}-06-15T09:00`;
    await visit(page, `/messages/${messageId}`);

    await button(page, "Reschedule").click();
    await picker.fill("2020-06-15T09:00");
    await button(page, "Confirm").click();
    await page.getByRole("alert").filter({ hasText: "is in the past" }).waitFor();
    await picker.fill(nextYear);
    await button(page, "Confirm").click();
    await noted(page, "The message is rescheduled");
    assert.equal((await client.messages.get(messageId)).notBefore, Date.parse(`${nextYear}Z`));

    await button(page, "Run now").click();
    await heading(page, `${messageId} Delivered`).waitFor();
    await page.getByText("Attempt 1").waitFor();
    const steps = await page.locator(".timeline strong").allTextContents();
    assert.deepEqual(steps, ["Accepted", "Rescheduled", "Moved to run now", "Attempt 1"]);
  });

  it("sends a redacted message again as it really was, and links the two", async (t) => {
    const endpoint = await startEndpoint(t);
    const { messageId } = await client.publish({ url: endpoint.url, body: "secret", redact: { body: true } });
    const page = await openSignedIn(t);
    await visit(page, `/messages/${messageId}`);
    await page.getByText("cannot be copied as a command").waitFor();

    await button(page, "Send again").click();
    await button(page, "Confirm").click();

    const [, again] = await endpoint.received(2);
    assert.equal(again.body, "secret");
    await link(page, messageId).click();
    await link(page, again.messageId).click();
    await heading(page, again.messageId).waitFor();
  });
});
