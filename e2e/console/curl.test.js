import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { describe, it } from "node:test";
import { promisify } from "node:util";
import { assertFields } from "../sdk/support/assert.js";
import { client } from "../sdk/support/client.js";
import { startEndpoint } from "../sdk/support/endpoint.js";
import { waitFor } from "../sdk/support/wait.js";
import { button, openSignedIn, visit } from "./support/browser.js";
import { startPlainServer } from "./support/plain-server.js";

const awkward = `it's "$PATH", $(echo run), \`echo run\` and a \\n`;
const query = "?who=o'neil&cost=$5&list[0]={a,b}";
const headers = { "content-type": "text/x-note", "x-note": awkward };
const request = { method: "PUT", headers, body: `@${awkward}\nzoë\n` };

const click = (target) => target.click();

/** Holds the button down while the page would have redrawn itself. */
async function clickSlowly(target) {
  const page = target.page();
  await target.hover();
  await page.mouse.down();
  for (let refreshes = 0; refreshes < 2; refreshes++) await page.waitForResponse(page.url());
  await page.mouse.up();
}

/** Presses a button on a message's page, and runs what it copied. */
async function copyAndRun(t, messageId, name, press) {
  const page = await openSignedIn(t, { permissions: ["clipboard-read", "clipboard-write"] });
  await visit(page, `/messages/${messageId}`);
  await page.evaluate("navigator.clipboard.writeText('')");
  await press(button(page, name));
  const command = await waitFor("the copied command", () => page.evaluate("navigator.clipboard.readText()"));
  await promisify(execFile)("sh", ["-c", command]);
}

describe("curl", () => {
  it("publishes the same request again", async (t) => {
    const endpoint = await startEndpoint(t);
    const { messageId } = await client.publish({ ...request, url: endpoint.url + query });
    await endpoint.received(1);

    await copyAndRun(t, messageId, "Copy as curl", click);

    const [first, again] = await endpoint.received(2);
    assertFields(again, { url: first.url, method: "PUT", body: request.body });
    assertFields(again.headers, headers);
    assert.notEqual(again.messageId, messageId);
  });

  it("makes the same request directly, from a page that keeps itself fresh", async (t) => {
    const server = await startPlainServer(t);
    const url = encodeURIComponent(`${server.url}/hook${query}`); // or fetch would escape the quote for good
    const { messageId } = await client.publish({ ...request, url, delay: "1d" });

    await copyAndRun(t, messageId, "Copy as direct curl", clickSlowly);

    assertFields(server.requests[0], { url: `/hook${query}`, method: "PUT", body: request.body });
    assertFields(server.requests[0].headers, headers);
  });
});
