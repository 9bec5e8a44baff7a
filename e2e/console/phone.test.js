import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { client } from "../sdk/support/client.js";
import { publishUntilDead } from "../sdk/support/dead-letters.js";
import { openSignedIn, visit } from "./support/browser.js";
import { fillEveryPage } from "./support/pages.js";
import { startPlainServer } from "./support/plain-server.js";

const longWord = (place) => place.padEnd(120, "w");

describe("phone", () => {
  it("scrolls no page sideways", async (t) => {
    const page = await openSignedIn(t, { viewport: { width: 360, height: 740 } });
    const tooWide = [];

    for (const [path] of await fillEveryPage(t, page, longWord)) {
      await visit(page, path);
      const excess = await page.locator("html").evaluate((html) => html.scrollWidth - html.clientWidth);
      if (excess > 0) tooWide.push(`${path} by ${excess}px`);
    }

    assert.deepEqual(tooWide, []);
  });

  it("shows all of a row", async (t) => {
    const server = await startPlainServer(t, { status: 503 });
    const url = `${server.url}/webhooks/billing/invoices/payment-failed`;
    await publishUntilDead({ url });
    await client.publish({ url, delay: "1d" });
    const { scheduleId } = await client.schedules.create({ destination: url, cron: "0 0 29 2 *" });
    const page = await openSignedIn(t, { viewport: { width: 360, height: 740 } });

    for (const [path, texts] of Object.entries({
      [`/messages?q=${url}`]: [url, /503/, /due in/],
      [`/dead-letters?q=${url}`]: [url, /503/, "Replay these"],
      [`/schedules?q=${scheduleId}`]: [url, "Not yet"],
    })) {
      await visit(page, path);
      for (const text of texts) assert.ok(await page.locator("tbody").getByText(text).filter({ visible: true }).count(), `${text} on ${path}`);
      const cut = await page.locator("td .line:not(.code)").evaluateAll((lines) => lines.filter((line) => line.scrollWidth > line.clientWidth).length);
      assert.equal(cut, 0, path);
    }
  });
});
