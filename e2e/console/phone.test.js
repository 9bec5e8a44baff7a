import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { openSignedIn, visit } from "./support/browser.js";
import { fillEveryPage } from "./support/pages.js";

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
});
