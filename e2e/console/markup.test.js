import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { openSignedIn, visit } from "./support/browser.js";
import { fillEveryPage } from "./support/pages.js";

// It would break out of an attribute or a text area. A URL may hold no space.
const markup = (place) => `"'></textarea><img/src=x/onerror=alert(1)><x-${place}>`;

/** Runs in the page. Returns its text and its fields' values, and the tags that markup would have made. */
function readPage(body) {
  const values = [...body.querySelectorAll("input:not([type=hidden]), textarea")].map((field) => field.value);
  const tags = [...body.querySelectorAll("*")].map((element) => element.localName);
  return { text: [body.textContent, ...values].join("\n"), injected: tags.filter((tag) => tag.startsWith("x-")) };
}

describe("markup", () => {
  it("stays text on every page", async (t) => {
    const page = await openSignedIn(t);

    for (const [path, places] of await fillEveryPage(t, page, markup)) {
      await visit(page, path);

      const { text, injected } = await page.locator("body").evaluate(readPage);
      assert.deepEqual(injected, [], path);
      assert.deepEqual(places.filter((place) => !text.includes(markup(place))), [], `not shown as written on ${path}`);
    }
  });
});
