import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { pluck } from "../sdk/support/assert.js";
import { findDeadLetter, publishUntilDead } from "../sdk/support/dead-letters.js";
import { startEndpoint } from "../sdk/support/endpoint.js";
import { waitFor } from "../sdk/support/wait.js";
import { button, field, heading, link, noted, openSignedIn, visit } from "./support/browser.js";

const refusal = { status: 503, body: "the ledger is locked" };

/** Presses Tab until `target` has the focus, and then Enter. */
async function tabAndEnter(page, target) {
  await waitFor(`Tab to reach ${target}`, async () => {
    await page.keyboard.press("Tab");
    return target.evaluate((element) => element.matches(":focus-visible"));
  });
  await page.keyboard.press("Enter");
}

describe("dead-letters", () => {
  it("finds a failed message, shows its error and replays it", async (t) => {
    const endpoint = await startEndpoint(t, [refusal, refusal]);
    const order = randomUUID();
    const { messageId } = await publishUntilDead({ url: endpoint.url, body: `order ${order}` });
    await publishUntilDead({ url: endpoint.url, body: "another order" });
    const page = await openSignedIn(t);

    await visit(page, "/messages");
    await field(page, "Body text").fill(order);
    await page.getByRole("combobox", { name: "State" }).selectOption("Failed");
    await button(page, "Search").click();
    await page.waitForURL(`**/messages?text=${order}&*`);
    await link(page, endpoint.url).click(); // fails if the search found both

    await heading(page, messageId).waitFor();
    await page.getByText(/It is a dead letter: .*503/).waitFor();
    await page.getByText(refusal.body, { exact: true }).waitFor();

    await button(page, "Replay").click();
    await noted(page, "Replayed as a new message.");
    assert.equal((await endpoint.received(3))[2].body, `order ${order}`);
    assert.equal(await findDeadLetter(messageId), undefined);
  });

  it("replays a whole filter once the count is confirmed", async (t) => {
    const endpoint = await startEndpoint(t, Array(4).fill(refusal));
    const label = randomUUID();
    const bodies = ["a", "b", "c"];
    for (const body of bodies) await publishUntilDead({ url: endpoint.url, body, label });
    const other = await publishUntilDead({ url: endpoint.url, body: "has no label" });
    const page = await openSignedIn(t);

    await visit(page, "/dead-letters");
    await field(page, "Label").fill(label);
    await button(page, "Search").click();
    await link(page, "Replay all that match").click();
    await heading(page, "Replay 3 dead letters?").waitFor();
    assert.equal(endpoint.requests.length, 4);

    await button(page, "Replay 3").click();
    await noted(page, "Replayed 3 dead letters.");
    assert.deepEqual(pluck((await endpoint.received(7)).slice(4), "body").sort(), bodies);
    assert.ok(await findDeadLetter(other.messageId));
  });

  it("finds and deletes one by keyboard alone", async (t) => {
    const endpoint = await startEndpoint(t, [refusal]);
    const { messageId } = await publishUntilDead({ url: endpoint.url });
    const page = await openSignedIn(t);
    const { keyboard } = page;

    await visit(page, "/dead-letters");
    await keyboard.press("/");
    await keyboard.type(`${endpoint.url}\n`);
    await page.waitForURL("**/dead-letters?q=*");
    await tabAndEnter(page, link(page, "Skip to the page"));
    await tabAndEnter(page, link(page, endpoint.url));
    await page.waitForURL(`**/messages/${messageId}`);
    await tabAndEnter(page, link(page, "Skip to the page"));
    await tabAndEnter(page, button(page, "Delete"));
    await tabAndEnter(page, button(page, "Confirm"));

    await noted(page, "The dead letter is deleted.");
    assert.equal(await findDeadLetter(messageId), undefined);
  });
});
