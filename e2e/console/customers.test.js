import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { openSignedIn, visit } from "./support/browser.js";
import { post } from "./support/pages.js";
import { startPlainServer } from "./support/plain-server.js";

describe("customers", () => {
  it("pads the first card, and shows all of why an endpoint fails", async (t) => {
    const [uid, { url }] = [randomUUID(), await startPlainServer(t, { status: 500 })];
    await post("/api/v1/app", { name: "Acme", uid });
    await post(`/api/v1/app/${uid}/endpoint`, { url });
    await post(`/api/v1/app/${uid}/msg`, { eventType: "invoice.paid", payload: {} });
    const page = await openSignedIn(t, { viewport: { width: 1100, height: 700 } });
    await visit(page, `/customers/${uid}`);

    const reason = page.locator(".line", { hasText: "answered 500" });
    assert.equal(await reason.evaluate((line) => line.scrollWidth - line.clientWidth), 0);
    const gap = await page.locator(".card").first().evaluate((card) => card.querySelector("dt").getBoundingClientRect().top - card.getBoundingClientRect().top);
    assert.ok(gap >= 12, `${gap}px`);
  });
});
