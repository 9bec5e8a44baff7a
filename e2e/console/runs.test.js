import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { button, heading, link, noted, openSignedIn, visit } from "./support/browser.js";
import { runUntilFailed } from "./support/runs.js";

describe("runs", () => {
  it("shows where a run failed, and resumes it from there", async (t) => {
    let charges = 0;
    let inStock = false;
    const id = await runUntilFailed(t, async (context) => {
      await context.run("charge", () => `receipt ${++charges}`);
      await context.run("ship", () => assert.ok(inStock, "out of stock"));
    });
    const page = await openSignedIn(t);
    const steps = page.locator(".run-step strong");

    await visit(page, "/runs?state=failed");
    await link(page, id).click();
    await heading(page, `${id} Failed`).waitFor();
    assert.deepEqual(await steps.allTextContents(), ["init", "charge", "ship"]);
    await page.getByText("The run failed: out of stock").waitFor();
    await steps.getByText("charge").click();
    await page.getByText("receipt 1").waitFor();

    inStock = true;
    await button(page, "Resume").click();
    await noted(page, "Resumed as a new run");
    await link(page, /^wfr_/).click();
    await heading(page, "Succeeded").waitFor();
    assert.deepEqual(await steps.allTextContents(), ["init", "charge", "ship"]);
    assert.equal(charges, 1);
  });
});
