import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { Webhook } from "standardwebhooks";
import { button, field, heading, link, noted, openPage } from "../console/support/browser.js";
import { startPlainServer } from "../console/support/plain-server.js";
import { waitFor } from "../sdk/support/wait.js";
import { call, configurePortal, linkFor, newCustomer, openPortal, startProxy, svix } from "./support/app.js";

const EXAMPLE = { invoice: "in_1", total: 4200 };
// Markup, in a word too long for a phone.
const hostile = (place) => `<img/src=x/onerror=alert(1)>${place.padEnd(100, "w")}`;

const region = (page, name) => page.getByRole("region", { name, exact: true });
const confirm = async (page, label) => {
  await button(page.getByRole("dialog"), label).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
};
const arrival = (server, count) => waitFor(`request ${count}`, () => server.requests[count - 1]);

before(async () => {
  await svix.eventType.create({ name: "invoice.paid", description: "An invoice was paid.", schemas: { 1: { type: "object", examples: [EXAMPLE] } } });
  await svix.eventType.create({ name: "invoice.voided", description: hostile("type"), groupName: "Others", schemas: { 1: { title: hostile("schema") } } });
  await svix.eventType.create({ name: "beta.started", description: "Behind a flag.", featureFlags: ["beta"] });
});

describe("a customer", { concurrency: true }, () => {
  it("adds an endpoint, verifies an example with its secret, and edits and deletes it", async (t) => {
    const [server, customer] = [await startPlainServer(t), await newCustomer()];
    const page = await openPortal(t, customer);
    await page.getByText("No endpoints yet").waitFor();

    await link(page, "Add endpoint").click();
    await field(page, "URL").fill("example.com/hook");
    await page.getByRole("radio", { name: "Only the ones I choose" }).check();
    await page.getByRole("checkbox", { name: "invoice.paid" }).check();
    assert.equal(await page.getByRole("checkbox").count(), 2, "the flagged type is hidden");
    await field(page, "URL").press("Enter");
    await page.getByRole("alert").filter({ hasText: "URL:" }).waitFor();
    await page.keyboard.press("ControlOrMeta+a"); // the field at fault has the focus
    await page.keyboard.insertText(` ${server.url}/hook `);
    await page.keyboard.press("Enter");
    await heading(page, `${server.url}/hook`).waitFor();
    const [{ id, eventTypes }] = (await svix.endpoint.list(customer)).data;
    assert.deepEqual(eventTypes, ["invoice.paid"]);

    const secret = page.getByText(/^whsec_[\w+/=]+$/);
    await button(page, "Reveal").click();
    const first = await secret.textContent();
    await button(page, "Rotate").click();
    await page.getByLabel("End the old secret").selectOption("At once");
    await confirm(page, "Rotate");
    const second = await secret.textContent();

    await button(page, "Add header").click();
    await field(page, "Name").fill("Authorization");
    await field(page, "Value").fill("Bearer hunter2");
    await confirm(page, "Add header");
    await region(page, "Custom headers").getByText(/^authorization$/i).waitFor();

    await button(page, "Send example").click();
    await confirm(page, "Send");
    const { body, headers } = await arrival(server, 1);
    assert.deepEqual(new Webhook(second).verify(body, headers), EXAMPLE);
    assert.throws(() => new Webhook(first).verify(body, headers));
    assert.equal(headers.authorization, "Bearer hunter2");
    await region(page, "Deliveries").getByRole("listitem").getByText("Delivered").waitFor();

    await link(page, "Edit").click();
    await field(page, "Description").fill("Billing");
    await page.getByRole("radio", { name: "All event types" }).check();
    await button(page, "Save").click();
    await noted(page, "was saved");
    const edited = await svix.endpoint.get(customer, id);
    assert.deepEqual([edited.description, edited.eventTypes ?? null], ["Billing", null]);

    await button(page, "Delete").click();
    await confirm(page, "Delete");
    await page.getByText("No endpoints yet").waitFor();
  });

  it("reads a failed attempt's response, enables the endpoint, recovers and resends", async (t) => {
    const answer = { status: 410, body: "moved house" };
    const [server, customer] = [await startPlainServer(t, answer), await newCustomer()];
    const endpoint = await svix.endpoint.create(customer, { url: server.url });
    const payload = '{"total":9007199254740993}'; // more digits than a double has
    const { id } = await call("POST", `/api/v1/app/${customer}/msg`, `{"eventType": "invoice.paid", "payload": ${payload}}`);
    await waitFor("the 410", async () => (await svix.endpoint.get(customer, endpoint.id)).disabled);

    const page = await openPortal(t, customer, { path: "/webhooks" });
    await link(page, "invoice.paid").click();
    await page.getByText("HTTP 410").click();
    await page.getByText("moved house").waitFor();
    assert.equal((await region(page, "Payload").locator("pre").textContent()).replace(/\s/g, ""), payload);

    answer.status = 200;
    await link(page, endpoint.url).click();
    await page.getByText("This endpoint gets nothing: it answered 410 Gone.").waitFor();
    await button(page, "Enable").click();
    await button(page, "Recover").click();
    await confirm(page, "Recover");
    assert.equal((await arrival(server, 2)).headers["webhook-id"], id);
    await region(page, "Deliveries").getByRole("listitem").getByText("Delivered").waitFor();
    await button(page, "Resend").click();
    assert.equal((await arrival(server, 3)).headers["webhook-id"], id);
  });

  it("sees a URL's password only in the form that edits it", async (t) => {
    const [server, customer] = [await startPlainServer(t), await newCustomer()];
    const [url, masked, key, maskedKey] = ["ann:hunter2", "ann:REDACTED", "hunter2", "REDACTED"].map((user) => `${server.url.replace("//", `//${user}@`)}/a:b@c`);
    await svix.endpoint.create(customer, { url });
    await svix.endpoint.create(customer, { url: key });
    const { id } = await svix.message.create(customer, { eventType: "invoice.paid", payload: {} });
    const page = await openPage(t);
    const start = await linkFor(customer);

    for (const path of ["", `/webhooks/${id}`]) {
      await page.goto("about:blank");
      await page.goto(start + path);
      await link(page, maskedKey).waitFor();
      assert.doesNotMatch(await page.content(), /hunter2/, path);
      await link(page, masked).click();
    }
    await button(page, "Disable").click();
    await page.getByRole("dialog").getByText(masked).waitFor();
    assert.doesNotMatch(await page.content(), /hunter2/);
    await confirm(page, "Disable");
    await page.getByText("it was disabled by hand").waitFor();
    await link(page, "Edit").click();
    assert.equal(await field(page, "URL").inputValue(), url);
  });

  it("sees no control that its link lacks the capability for", async (t) => {
    const [server, customer] = [await startPlainServer(t), await newCustomer()];
    const { id } = await svix.endpoint.create(customer, { url: server.url, headers: { "x-team": "billing" } });
    await svix.message.create(customer, { eventType: "invoice.paid", payload: {} });
    const page = await openPage(t);

    for (const [capability, controls] of Object.entries({
      ViewBase: [],
      ViewEndpointSecret: ["Reveal"],
      ManageEndpointSecret: ["Rotate"],
      ManageEndpoint: ["Edit", "Disable", "Delete", "Remove", "Add header"],
      CreateAttempts: ["Send example", "Recover", "Resend"],
    })) {
      await page.goto("about:blank");
      await page.goto(`${await linkFor(customer, { capabilities: ["ViewBase", capability] })}/endpoints/${id}`);
      await link(page, "invoice.paid").waitFor();
      await page.getByText("x-team").waitFor();
      assert.deepEqual(await page.locator(".button:visible").allTextContents(), controls, capability);
    }
  });

  it("pages through its webhooks, behind a proxy that adds a path", async (t) => {
    const customer = await newCustomer();
    await svix.message.create(customer, { eventType: "invoice.voided", payload: {} });
    await Promise.all(Array.from({ length: 20 }, () => svix.message.create(customer, { eventType: "invoice.paid", payload: {} })));
    const { pathname, hash } = new URL(await linkFor(customer));
    const page = await openPage(t);
    await page.goto(`${await startProxy(t, "/hooks")}${pathname}${hash}/webhooks`);

    await button(page, "Older").click();
    await link(page, "invoice.voided").waitFor();
    await button(page, "Newer").click();
    await link(page, "invoice.paid").nth(19).waitFor();
    await page.getByLabel("Event type").selectOption("invoice.voided");
    await link(page, "invoice.voided").waitFor();
  });

  it("is told of a failure, a missing page and an expired link, and a new link works", async (t) => {
    const customer = await newCustomer();
    const page = await openPortal(t, customer, { path: "/webhooks/msg_gone" });
    await page.getByText("Not found").waitFor();

    await page.route("**/api/v1/**", (route) => route.fulfill({ status: 502, body: "Bad Gateway" }));
    await link(page, "Endpoints").click();
    await page.getByText("This could not be loaded").waitFor();
    await page.unrouteAll();
    await button(page, "Try again").click();
    await page.getByText("No endpoints yet").waitFor();

    await svix.authentication.expireAll(customer, {});
    await page.getByText("This link has expired").waitFor();
    assert.equal(await page.getByRole("link").count(), 0);

    await page.goto(await linkFor(customer)); // only the fragment differs
    await page.getByText("No endpoints yet").waitFor();
    await page.goto("/portal");
    await page.getByText("This link is incomplete").waitFor();
  });
});

// These change the app's settings, so they run in turn.
describe("the portal", () => {
  it("shows markup as text, and scrolls no page of a phone sideways", async (t) => {
    await configurePortal({ displayName: hostile("name").slice(0, 100) });
    const [server, customer] = [await startPlainServer(t, { status: 500, body: hostile("response") }), await newCustomer()];
    const url = `${server.url}/${"w".repeat(100)}`;
    const endpoint = await svix.endpoint.create(customer, { url, description: hostile("description"), eventTypes: ["invoice.voided"], headers: { "x-note": hostile("header") } });
    const webhook = await svix.message.create(customer, { eventType: "invoice.voided", payload: { note: hostile("payload") } });
    const page = await openPage(t, { viewport: { width: 320, height: 640 }, hasTouch: true, isMobile: true });
    const start = await linkFor(customer);

    for (const [path, places] of Object.entries({
      "": ["description"],
      [`/endpoints/${endpoint.id}`]: ["description", "header"],
      [`/endpoints/${endpoint.id}/edit`]: ["type"],
      "/webhooks": [],
      [`/webhooks/${webhook.id}`]: ["payload", "response"],
      "/event-types": ["type", "schema"],
    })) {
      await page.goto("about:blank");
      await page.goto(start + path);
      await page.getByRole("heading", { level: 1 }).waitFor();
      await page.getByText("Loading…").first().waitFor({ state: "detached" });
      for (const place of places) await page.getByText(hostile(place)).first().waitFor({ state: "attached" });
      await page.locator("details").evaluateAll((all) => all.forEach((details) => (details.open = true)));

      assert.equal(await page.getByRole("banner").locator("p").textContent(), hostile("name").slice(0, 100));
      assert.equal(await page.locator("img").count(), 0, path);
      const tooWide = await page.locator("body *").evaluateAll((all) => all.filter((part) => part.getBoundingClientRect().right > 320).map((part) => part.outerHTML));
      assert.deepEqual(tooWide, [], path);
    }
  });

  it("works in the frame of a listed origin, and of no other", async (t) => {
    const customer = await newCustomer();
    await svix.endpoint.create(customer, { url: "http://127.0.0.1:1/hook" });
    const site = { status: 200, headers: { "Content-Type": "text/html" }, body: `<iframe src="${await linkFor(customer)}" width="700" height="550"></iframe>` };
    const [listed, other] = [await startPlainServer(t, site), await startPlainServer(t, site)];
    const crossSite = (server) => server.url.replace("127.0.0.1", "localhost");
    const page = await openPage(t);
    const assertRefused = async (server) => {
      const tab = await page.context().newPage(); // where a breach of the policy is no fault
      const refusal = tab.waitForEvent("console", (line) => line.text().includes("frame-ancestors"));
      await Promise.all([refusal, tab.goto(crossSite(server))]);
    };

    await configurePortal({});
    await assertRefused(listed);
    await configurePortal({ frameOrigins: [crossSite(listed)] });
    await assertRefused(other);

    await page.goto(crossSite(listed));
    const frame = page.frameLocator("iframe");
    await link(frame, "http://127.0.0.1:1/hook").click();
    await button(frame, "Delete").click();
    await confirm(frame, "Delete");
    await frame.getByText("No endpoints yet").waitFor();
  });
});
