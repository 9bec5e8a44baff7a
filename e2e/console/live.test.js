import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { client } from "../sdk/support/client.js";
import { publishUntilDead } from "../sdk/support/dead-letters.js";
import { waitFor } from "../sdk/support/wait.js";
import { button, field, heading, link, openSignedIn, visit } from "./support/browser.js";
import { startPlainServer } from "./support/plain-server.js";
import { slowLink } from "./support/slow-link.js";

/** Opens a page whose clock `shown` can put forward, so that no test waits for the next update. */
async function openLive(t, path) {
  const page = await openSignedIn(t, await slowLink(t));
  await page.clock.install();
  await visit(page, path);
  const shown = (locator) => waitFor(`${locator}`, () => page.clock.fastForward(1000).then(() => locator.isVisible()));
  return { page, shown };
}

describe("live", () => {
  it("updates a list, and leaves what is typed", async (t) => {
    const scheduleId = randomUUID();
    const { page, shown } = await openLive(t, `/schedules?q=${scheduleId}`);
    await page.getByRole("searchbox").fill("half a wo");

    await client.schedules.create({ scheduleId, destination: "http://127.0.0.1:1/", cron: "0 0 29 2 *" });

    await shown(link(page, scheduleId));
    assert.equal(await page.getByRole("searchbox").inputValue(), "half a wo");
  });

  it("updates a page while a section stays expanded", async (t) => {
    const { url } = await startPlainServer(t, { status: 500, headers: { "X-Reason": "locked" } });
    const { messageId } = await client.publish({ url, retries: 1, retryDelay: "3600000" });
    const { page, shown } = await openLive(t, `/messages/${messageId}`);
    await shown(page.getByText("Response headers"));
    await page.getByText("Response headers").click();

    await client.messages.cancel(messageId);

    await shown(heading(page, "Cancelled"));
    assert.ok(await page.getByText("locked", { exact: true }).isVisible());
  });

  it("moves no row while one is ticked or under the pointer", async (t) => {
    const { url } = await startPlainServer(t, { status: 500 });
    const { messageId } = await publishUntilDead({ url });
    const { page, shown } = await openLive(t, `/dead-letters?q=${url}`);
    const box = page.getByRole("checkbox", { name: messageId });
    await box.check();

    await publishUntilDead({ url: `${url}/newer` });

    await shown(page.getByText(/Paused while rows are ticked\. Updated .* ago/));
    assert.ok(await box.isChecked());
    await box.uncheck();
    await shown(page.getByText("Paused while the pointer is on the list."));
    assert.equal(await link(page, `${url}/newer`).count(), 0);
    await page.mouse.move(0, 0);
    await shown(link(page, `${url}/newer`));
  });

  it("says how old it is while the server is down, and recovers", async (t) => {
    const { page, shown } = await openLive(t, "/queues");

    await page.route("**/queues", (route) => route.abort());
    await shown(page.getByText(/Not updating: the server does not answer\. Updated .* ago/));

    await page.unroute("**/queues");
    await shown(page.getByText("Live.", { exact: true }));
  });

  it("offers to try a failed search again", async (t) => {
    const label = randomUUID();
    await client.publish({ url: "http://127.0.0.1:1/sought", delay: "1d", label });
    const page = await openSignedIn(t, await slowLink(t));
    // The first answer is that of a search that ran out of time.
    await page.route("**/messages?first", async (route) => {
      const html = await (await route.fetch()).text();
      const unfinished = `<tbody id="rows"></tbody></table><p id="more"><a href="?label=${label}" data-search-on>Search further</a></p></main>`;
      await route.fulfill({ contentType: "text/html", body: html.replace(/<tbody id="rows">.*<\/main>/s, unfinished) });
    });
    await page.route("**/messages?label=*", (route) => route.fulfill({ status: 502 }), { times: 1 });

    await visit(page, "/messages?first");

    await page.getByRole("alert").getByText("The search stopped: the server answers with status 502.").waitFor();
    await button(page, "Try again").click();
    await link(page, "http://127.0.0.1:1/sought").first().waitFor();
  });

  it("leaves a form alone", async (t) => {
    const page = await openSignedIn(t);
    await visit(page, "/send");
    await field(page, "Body").waitFor();
    assert.equal(await page.locator("[data-live]").count(), 0);
  });
});
