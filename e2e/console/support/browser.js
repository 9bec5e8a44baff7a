import assert from "node:assert/strict";
import process from "node:process";
import { after } from "node:test";
import { chromium } from "playwright-core";

const PATIENCE_MS = 120_000;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  // Nothing may leave this machine.
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
  ],
});
after(() => browser.close());

/**
 * Opens a page with no cookies, which belongs to test `t`. A script error, a
 * dialog or a breach of the content security policy fails the test.
 */
export async function openPage(t, options) {
  // In any other zone, the first page loads itself again.
  const context = await browser.newContext({ baseURL: process.env.QSTASH_URL, timezoneId: "UTC", ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();

  const faults = [];
  const report = (fault) => faults.push(`${page.url()}: ${fault}`);
  page.on("pageerror", report);
  page.on("dialog", (dialog) => {
    report(`a dialog said ${dialog.message()}`);
    return dialog.dismiss();
  });
  page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && report(line.text()));

  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

/** Like openPage, but signed in. */
export async function openSignedIn(t, options) {
  const page = await openPage(t, options);
  await page.request.post("/console/sign-in", { form: { token: process.env.QSTASH_TOKEN }, maxRedirects: 0 });
  return page;
}

/** Opens a path under /console, and asserts that it is neither an error nor a redirect. */
export async function visit(page, path) {
  const response = await page.goto(`/console${path}`);
  assert.equal(response.status(), 200, path);
  assert.equal(response.request().redirectedFrom(), null, path);
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const link = (scope, name) => scope.getByRole("link", { name, exact: true });
export const field = (scope, name) => scope.getByRole("textbox", { name, exact: true });
export const heading = (scope, name) => scope.getByRole("heading", { name });

/** Waits for the note that says how an action went. */
export const noted = (page, text) => page.getByRole("status").filter({ hasText: text }).waitFor();
