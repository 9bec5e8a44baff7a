import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { WorkflowNonRetryableError } from "@upstash/workflow";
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
    const stepsUnder = async (title) => {
      await heading(page, title).waitFor();
      await page.waitForLoadState(); // the heading shows before the rest is parsed
      return steps.allTextContents();
    };

    await visit(page, "/runs?state=failed");
    await link(page, id).click();
    assert.deepEqual(await stepsUnder(`${id} Failed`), ["init", "charge", "ship"]);
    await page.getByText("The run failed: out of stock").waitFor();
    await steps.getByText("charge").click();
    await page.getByText("receipt 1").waitFor();

    inStock = true;
    await button(page, "Resume").click();
    await noted(page, "Resumed as a new run");
    assert.deepEqual(await stepsUnder("Succeeded"), ["init", "charge", "ship"]);
    assert.equal(charges, 1);

    await link(page, id).click();
    await page.getByText("It was resumed as").getByRole("link").click();
    await heading(page, "Succeeded").waitFor();
  });

  it("shows a step that threw a non-retryable error", async (t) => {
    const id = await runUntilFailed(t, async (context) => {
      await context.run("charge", () => "receipt");
      await context.run("ship", () => Promise.reject(new WorkflowNonRetryableError("no address")));
    });
    const page = await openSignedIn(t);

    await visit(page, `/runs?q=${id}`);
    await link(page, id).click();

    await page.locator(".run-step", { hasText: "The step after charge" }).getByText("Threw a non-retryable error").waitFor();
  });
});
