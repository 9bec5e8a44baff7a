import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import process from "node:process";
import { describe, it } from "node:test";
import { button, field, heading, link, noted, openPage } from "./support/browser.js";
import { slowLink } from "./support/slow-link.js";

async function statusWith(token) {
  const response = await fetch(`${process.env.QSTASH_URL}/v2/schedules`, { headers: { Authorization: `Bearer ${token}` } });
  await response.arrayBuffer();
  return response.status;
}

const assertFits = async (page) => assert.equal(await page.locator("html").evaluate((html) => html.scrollWidth - html.clientWidth), 0, page.url());

describe("admin", () => {
  it("takes an app and its token from creation to deletion, on a phone", async (t) => {
    const app = randomUUID().replaceAll("-", "").padEnd(64, "w");
    const page = await openPage(t, { ...(await slowLink(t)), viewport: { width: 360, height: 740 } });
    const dialog = page.locator(":popover-open, [role=dialog]");
    await page.goto("/console");
    await page.getByLabel("Token").fill(`ADMIN_TOKEN=${process.env.ADMIN_TOKEN}`);
    await button(page, "Sign in").click();

    await button(page, "New app").click();
    await field(dialog, "Name").fill(app);
    await field(dialog, "Size in the store").fill("64 mib");
    await button(dialog, "Confirm").click();
    await noted(page, "The app is ready.");

    await link(page, "New token").click();
    await field(page, "Name").fill("deploys");
    await assertFits(page);
    await button(page, "Create").dblclick({ delay: 20 });
    const secret = await page.locator("pre").textContent();
    await assertFits(page);
    assert.equal(await statusWith(secret), 200);
    await page.reload();
    await heading(page, "The secret is not shown again").waitFor();
    assert.ok(!(await page.content()).includes(secret));

    await page.getByRole("link", { name: app }).click();
    await page.getByText("of 64 MiB").waitFor();
    await assertFits(page);
    assert.equal(await button(page, "Revoke").count(), 1);
    await button(page, "Revoke").click();
    await button(dialog, "Confirm").click();
    await noted(page, "The token is revoked.");
    assert.equal(await statusWith(secret), 401);

    await button(page, "Delete").click();
    await field(dialog, "The app's name").fill("another");
    await button(dialog, "Confirm").click();
    await page.getByRole("alert").filter({ hasText: "nothing was deleted" }).waitFor();
    await field(dialog, "The app's name").fill(app);
    await button(dialog, "Confirm").click();
    await noted(page, "The app is being deleted.");
    await assertFits(page);
  });
});
