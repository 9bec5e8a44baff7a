import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { assertFields } from "../sdk/support/assert.js";
import { client } from "../sdk/support/client.js";
import { startEndpoint } from "../sdk/support/endpoint.js";
import { button, field, heading, link, noted, openSignedIn, visit } from "./support/browser.js";

describe("schedules", () => {
  it("previews a cron expression as it is typed, creates the schedule and pauses it", async (t) => {
    const { url } = await startEndpoint(t);
    const cron = "CRON_TZ=Asia/Tokyo 45 6 29 2 *";
    const page = await openSignedIn(t);
    await visit(page, "/schedules");
    await link(page, "New schedule").click();
    await page.waitForURL("**/new-schedule");

    await field(page, "Cron expression").fill("61 * * * *");
    await page.getByText(/minute.*61|61.*minute/).waitFor();
    await field(page, "Cron expression").fill(cron);
    await page.getByRole("listitem").filter({ hasText: /29 Feb \d{4}, 06:45:00 JST/ }).first().waitFor();

    await field(page, "Id").fill("leap-day");
    await field(page, "Destination").fill(url);
    await field(page, "Body").fill("two\nlines");
    await button(page, "Create").click();
    await heading(page, "leap-day Running").waitFor();
    const created = await client.schedules.get("leap-day");
    assertFields(created, { cron, destination: url, body: "two\nlines" });
    assert.ok(!created.isPaused);

    await button(page, "Pause").click();
    await noted(page, "The schedule is paused.");
    await heading(page, "leap-day Paused").waitFor();
    assert.ok((await client.schedules.get("leap-day")).isPaused);
  });

  it("shows the second of two tabs what the first saved, and keeps both edits", async (t) => {
    const { url } = await startEndpoint(t);
    await client.schedules.create({ scheduleId: "shared", destination: url, cron: "0 0 29 2 *", body: "before" });
    const first = await openSignedIn(t);
    const second = await first.context().newPage();
    for (const tab of [first, second]) await visit(tab, "/schedules/shared/edit");

    await field(first, "Cron expression").fill("0 6 29 2 *");
    await button(first, "Save").click();
    await noted(first, "The schedule is saved.");
    await second.locator("[name=body]").fill("after");
    await button(second, "Save").click();

    await heading(second, "Changed since you opened this form").waitFor();
    await second.getByText("Saved as 0 6 29 2 *").waitFor();
    assert.equal(await second.locator("[name=body]").inputValue(), "after");
    assertFields(await client.schedules.get("shared"), { cron: "0 6 29 2 *", body: "before" });

    await button(second, "Save").click();
    await noted(second, "The schedule is saved.");
    assertFields(await client.schedules.get("shared"), { cron: "0 6 29 2 *", body: "after" });
  });
});
