import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { client } from "../sdk/support/client.js";
import { button, field, link, openSignedIn, visit } from "./support/browser.js";
import { slowLink } from "./support/slow-link.js";

async function publishDelayed(body) {
  const url = `http://127.0.0.1:1/${randomUUID()}`;
  return { url, ...(await client.publish({ url, body, delay: "1d" })) };
}

/** Opens a path in a browser in `timezoneId`, and waits for the page to follow it. */
async function openInZone(t, timezoneId, path) {
  const page = await openSignedIn(t, { ...(await slowLink(t)), timezoneId });
  await page.goto(path, { waitUntil: "commit" });
  await page.getByText(`Times are in ${timezoneId}.`).waitFor();
  return page;
}

describe("search", () => {
  it("finds text as a message's page shows it", async (t) => {
    const { url, messageId } = await publishDelayed(String.raw`{"order":4711,"name":"M\u00fcller"}`);
    const page = await openSignedIn(t, await slowLink(t));
    await visit(page, `/messages/${messageId}`);
    const copied = await page.locator("pre").first().innerText();
    assert.match(copied, /"order": 4711/);

    for (const text of [copied, "Müller"]) {
      await visit(page, "/messages");
      await field(page, "Body text").fill(text);
      await button(page, "Search").click();
      await page.waitForURL("**/messages?text=*");
      await link(page, url).waitFor();
    }
  });

  it("speaks the browser's zone, and a link means the same in another", async (t) => {
    const { url, messageId } = await publishDelayed();
    const { createdAt } = await client.messages.get(messageId);
    const minuteAt = (offsetHours) => new Date(createdAt + offsetHours * 3_600_000).toISOString().slice(0, 16);
    const tokyo = await openInZone(t, "Asia/Tokyo", `/console/messages/${messageId}`);
    await tokyo.getByText(new RegExp(`${minuteAt(9).replace("T", " ")}:\\S+ JST`)).first().waitFor();

    await visit(tokyo, `/messages?q=${url}`);
    await tokyo.locator("[name=from]").fill(minuteAt(9));
    await tokyo.locator("[name=to]").fill(minuteAt(9));
    await button(tokyo, "Search").click();
    await tokyo.waitForURL("**/messages?*from=*");
    await link(tokyo, url).waitFor();

    const { pathname, search } = new URL(tokyo.url());
    const honolulu = await openInZone(t, "Pacific/Honolulu", pathname + search);
    await link(honolulu, url).waitFor();
    assert.equal(await honolulu.locator("[name=from]").inputValue(), minuteAt(-10));
    assert.equal(await honolulu.locator("[name=to]").inputValue(), minuteAt(-10));
  });
});
