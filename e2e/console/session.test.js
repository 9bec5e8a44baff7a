import assert from "node:assert/strict";
import process from "node:process";
import { describe, it } from "node:test";
import { pluck } from "../sdk/support/assert.js";
import { client } from "../sdk/support/client.js";
import { button, heading, noted, openPage, openSignedIn, visit } from "./support/browser.js";
import { startPlainServer } from "./support/plain-server.js";

const alerted = (page, text) => page.getByRole("alert").filter({ hasText: text }).waitFor();

async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await button(page, "Sign in").click();
}

describe("session", () => {
  it("begins with the right token, at the page asked for, and ends on signing out", async (t) => {
    const page = await openPage(t);
    await page.goto("/console/dead-letters");

    await signIn(page, "not the token");
    await alerted(page, "This server has no such token.");
    await signIn(page, process.env.QSTASH_TOKEN);
    await page.getByRole("heading", { name: "Dead letters", level: 1 }).waitFor();
    await page.waitForLoadState();
    assert.equal(await page.evaluate("document.cookie"), "duepost-zone=UTC", "a script can read the session");

    await button(page, "Sign out").click();
    await button(page, "Sign in").waitFor();
    await page.goto("/console/dead-letters");
    await button(page, "Sign in").waitFor();
  });

  it("begins with the link that dev prints, once", async (t) => {
    const [first, second] = [await openPage(t), await openPage(t)];

    await first.goto(process.env.CONSOLE_LINK);
    await heading(first, "Overview").waitFor();

    await second.goto(process.env.CONSOLE_LINK);
    await alerted(second, "That link has been used");
    assert.deepEqual(pluck(await second.context().cookies(), "name"), ["duepost-zone"]);
  });

  // Another port is the same site, so the browser does send the cookie.
  it("is of no use to a form on another origin", async (t) => {
    const queue = client.queue({ queueName: "guarded" });
    await queue.upsert({ parallelism: 1 });
    const elsewhere = await startPlainServer(t, {
      status: 200,
      headers: { "Content-Type": "text/html" },
      body: `<form method="post" action="${process.env.QSTASH_URL}/console/do/pause-queue">
        <button name="id" value="guarded">Pause</button>
      </form>`,
    });
    const page = await openSignedIn(t);

    await page.goto(elsewhere.url);
    const [response] = await Promise.all([page.waitForResponse("**/pause-queue"), button(page, "Pause").click()]);

    assert.match(await response.request().headerValue("cookie"), /duepost-session=/);
    assert.equal(response.status(), 403);
    await alerted(page, "This request came from another site");
    assert.ok(!(await queue.get()).paused);

    await visit(page, "/queues?q=guarded");
    await button(page, "Pause").click();
    await noted(page, "The queue is paused.");
    assert.ok((await queue.get()).paused);
  });
});
