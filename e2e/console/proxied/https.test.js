// console_https_test.go runs this against two nodes, each behind a proxy that ends TLS and strips a path.
import assert from "node:assert/strict";
import process from "node:process";
import { describe, it } from "node:test";
import { button, heading, link, openPage } from "../support/browser.js";

const { CONSOLE_LINK, DIRECT_URL, QSTASH_TOKEN, QSTASH_URL, SECOND_URL } = process.env;
const open = (t) => openPage(t, { ignoreHTTPSErrors: true });

async function signIn(page, address) {
  await page.goto(address);
  await page.getByLabel("Token").fill(QSTASH_TOKEN);
  await button(page, "Sign in").click();
  await heading(page, "Overview").waitFor();
}

describe("behind HTTPS and a path", () => {
  it("opens the link that dev prints, with a Secure cookie, its assets and its script", async (t) => {
    const page = await open(t);
    const refused = [];
    page.on("response", (response) => response.status() >= 400 && refused.push(response.url()));

    await page.goto(CONSOLE_LINK);
    await link(page, "Schedules").click();
    await link(page, "New schedule").click();
    await page.waitForURL("**/new-schedule");
    const [preview] = await Promise.all([page.waitForResponse(/\/cron\?/), page.locator("[name=cron]").fill("0 9 * * 1")]);

    assert.ok(preview.url().startsWith(`${QSTASH_URL}/console/cron?`), preview.url());
    assert.deepEqual(refused, []);
    const { secure, httpOnly, path } = (await page.context().cookies()).find(({ name }) => name === "duepost-session");
    assert.deepEqual({ secure, httpOnly, path }, { secure: true, httpOnly: true, path: "/tools/duepost/console" });
  });

  it("has one session on both nodes, which signing out ends for a copy too", async (t) => {
    const [page, copy] = [await open(t), await open(t)];
    await signIn(page, `${QSTASH_URL}/`);
    await copy.context().addCookies(await page.context().cookies());
    await copy.goto(`${QSTASH_URL}/console`);
    await heading(copy, "Overview").waitFor();

    await page.goto(`${SECOND_URL}/console`);
    await button(page, "Sign out").click();
    await button(page, "Sign in").waitFor();

    await copy.reload();
    await button(copy, "Sign in").waitFor();
  });

  it("works without the proxy, as through a forwarded port", async (t) => {
    const page = await open(t);
    await signIn(page, DIRECT_URL);

    await link(page, "Schedules").click();
    await link(page, "New schedule").waitFor();
    assert.equal(page.url(), `${DIRECT_URL}/tools/duepost/console/schedules`);
  });
});
