import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, it } from "node:test";
import { button, noted, openSignedIn, visit } from "./support/browser.js";
import { startPlainServer } from "./support/plain-server.js";

describe("sources", () => {
  it("asks only for what the provider takes, adds routes and shows a refusal", async (t) => {
    const { url } = await startPlainServer(t, { status: 200 });
    const page = await openSignedIn(t);
    const named = (name) => page.locator(`[name="${name}"]`);
    await visit(page, "/new-source");

    for (const [provider, shown] of [["none", []], ["meta", ["secrets", "verify-token"]], ["hmac", ["secrets", "hmac-header"]], ["github", ["secrets"]]]) {
      await named("provider").selectOption(provider);
      for (const name of ["secrets", "verify-token", "hmac-header"]) assert.equal(await named(name).isVisible(), shown.includes(name), `${name} for ${provider}`);
    }
    await named("name").fill(randomUUID());
    await named("secrets").fill("secret");
    await named("destination-1").fill(`${url}/first`);
    await page.getByText("Add a route").filter({ visible: true }).click();
    await named("destination-2").fill(`${url}/second`);
    await button(page, "Create").click();
    await noted(page, "The source is ready");
    await page.getByText(`${url}/second`).waitFor();

    const response = await fetch(await button(page, "Copy").getAttribute("data-copy"), { method: "POST", body: "{}" });
    assert.equal(response.status, 401);
    await page.reload();
    await page.getByRole("cell", { name: "X-Hub-Signature-256" }).waitFor();
  });
});
