import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { client } from "../sdk/support/client.js";
import { startEndpoint } from "../sdk/support/endpoint.js";
import { link, openSignedIn, visit } from "./support/browser.js";

describe("messages", () => {
  it("shows a new message in the live tail, as text and without a reload", async (t) => {
    const endpoint = await startEndpoint(t);
    const page = await openSignedIn(t);
    await visit(page, "/messages");
    await link(page, "Live tail").click();
    await page.waitForURL("**/messages?live=1");
    let loads = 0;
    page.on("request", (request) => (loads += request.isNavigationRequest()));

    const body = "<b>just in</b>";
    await client.publish({ url: endpoint.url, body });

    await page.getByRole("row").filter({ hasText: body }).getByText("Delivered").waitFor();
    assert.equal(loads, 0);
  });
});
