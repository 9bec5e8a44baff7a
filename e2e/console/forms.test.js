import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import process from "node:process";
import { describe, it } from "node:test";
import { client } from "../sdk/support/client.js";
import { publishUntilDead } from "../sdk/support/dead-letters.js";
import { startEndpoint } from "../sdk/support/endpoint.js";
import { button, field, heading, link, noted, openSignedIn, visit } from "./support/browser.js";
import { slowLink } from "./support/slow-link.js";

async function api(path, body) {
  const headers = { Authorization: `Bearer ${process.env.QSTASH_TOKEN}` };
  const response = await fetch(process.env.QSTASH_URL + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  assert.ok(response.ok, path);
  return response.json();
}

async function openSlow(t, path) {
  const page = await openSignedIn(t, await slowLink(t));
  await visit(page, path);
  return page;
}

/**
 * Clicks twice, the second time while the first answer is on its way. The page does
 * the clicking, as Playwright would wait for that answer. A machine that stalls can
 * let the answer in first, so a form that was sent only once is sent again here.
 */
async function doubleClick(page, target) {
  await target.waitFor();
  await page.waitForLoadState();
  const posts = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request));
  const arrived = page.waitForEvent("load");
  await target.evaluate((element) => {
    element.click();
    setTimeout(() => element.click(), 50);
  });
  await arrived;
  if (posts.length < 2) await page.request.fetch(posts[0], { maxRedirects: 0 });
}

describe("forms", () => {
  it("rotates the keys once on a double click", async (t) => {
    const before = await api("/v2/keys");
    const page = await openSlow(t, "/keys");
    await button(page, "Rotate").first().click();

    await doubleClick(page, button(page, "Confirm"));

    await noted(page, "The keys are rotated.");
    assert.equal((await api("/v2/keys")).current, before.next);
  });

  it("shows the keys on a double click, and not after a reload", async (t) => {
    const { current } = await api("/v2/keys");
    const page = await openSlow(t, "/keys");

    await button(page, "Show").click();
    await page.getByText(current).waitFor();
    await page.reload();
    assert.ok(!(await page.content()).includes(current));

    await doubleClick(page, button(page, "Show"));
    await page.getByText(current).waitFor();
  });

  it("sends one test message on a double click, and another that was changed after Back", async (t) => {
    const label = randomUUID();
    const page = await openSlow(t, "/send");
    const sent = async () => new Set((await client.logs({ filter: { label } })).logs.map((event) => event.messageId));
    const send = async (body, click) => {
      for (const [name, text] of Object.entries({ Destination: "http://127.0.0.1:1/", Delay: "1d", Labels: label, Body: body })) {
        await field(page, name).fill(text);
      }
      await click(button(page, "Send"));
      await noted(page, "The message is accepted.");
    };

    await send("first", (target) => doubleClick(page, target));
    assert.deepEqual([...(await sent())], [page.url().split("/").at(-1)]);

    await page.goBack();
    await send("second", (target) => target.click());
    assert.equal((await sent()).size, 2);
  });

  it("makes one schedule on a double click", async (t) => {
    const url = `http://127.0.0.1:1/${randomUUID()}`;
    const page = await openSlow(t, "/new-schedule");
    await field(page, "Cron expression").fill("0 0 29 2 *");
    await field(page, "Destination").fill(url);

    await doubleClick(page, button(page, "Create"));

    await noted(page, "The schedule is running.");
    const made = (await client.schedules.list()).filter((schedule) => schedule.destination === url);
    assert.equal(made.length, 1);
    await heading(page, made[0].scheduleId).waitFor();
  });

  it("produces one record on a double click", async (t) => {
    const topic = randomUUID();
    await api("/kafka/produce", { topic, value: "first" });
    const page = await openSlow(t, `/topics?q=${topic}`);
    await button(page, "Produce").click();
    await field(page, "Value").fill("second");

    await doubleClick(page, button(page, "Confirm"));

    await noted(page, "The record is appended.");
    await heading(page, `${topic} 2 records`).waitFor();
  });

  it("reports a replay that was double-clicked, of one or of many", async (t) => {
    const { url } = await startEndpoint(t, Array(3).fill({ status: 503 }));
    const label = randomUUID();
    const { messageId } = await publishUntilDead({ url });
    for (const body of ["a", "b"]) await publishUntilDead({ url, body, label });
    const page = await openSlow(t, `/messages/${messageId}`);

    await doubleClick(page, button(page, "Replay"));
    await noted(page, "Replayed as a new message.");

    await visit(page, `/dead-letters?label=${label}`);
    for (const opener of [button(page, "Delete selected"), link(page, "Delete all that match")]) {
      await opener.click();
      await link(page, "Go back").click();
      await page.waitForURL(`**/dead-letters?label=${label}`);
    }
    await link(page, "Replay all that match").click();
    await doubleClick(page, button(page, "Replay 2"));
    await noted(page, "Replayed 2 dead letters.");
  });

  it("brings a refused dialog back to be corrected", async (t) => {
    const queueName = randomUUID();
    await client.queue({ queueName }).upsert({ parallelism: 1 });
    const page = await openSlow(t, `/queues?q=${queueName}`);
    await button(page, "Set parallelism").click();
    await page.keyboard.type("many\n");

    const dialog = page.getByRole("dialog");
    await dialog.getByRole("alert").waitFor();
    await dialog.getByText(queueName).waitFor();
    assert.equal(await dialog.getByRole("textbox").inputValue(), "many");
    await dialog.getByRole("textbox").fill("4");
    await button(dialog, "Confirm").click();

    await noted(page, "The parallelism is set.");
    await page.waitForURL(`**/queues?q=${queueName}`);
    assert.equal((await client.queue({ queueName }).get()).parallelism, 4);
  });
});
